// YAML 1.2's core scalars. Mappings are Maps, which keep their order and have no keys of their own.
// A number that JavaScript would spell otherwise, such as 1.10 or a long id, is a boxed String of its digits.
const FRACTION = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;
const isWhole = (number) => /^([-+]?\d{1,300}|0o[0-7]{1,64}|0x[\da-fA-F]{1,64})$/.test(number);
const isMap = (value) => value instanceof Map;
const isText = (value) => typeof value === "string";
const isNumber = (value) => typeof value === "number" || value instanceof String;
const isCollection = (value) => isMap(value) || Array.isArray(value);
const listOf = (value) => (value == null ? [] : Array.isArray(value) ? value : [value]);

function plainValue(text) {
  if (/^(~|null|Null|NULL|)$/.test(text)) return null;
  if (/^(true|True|TRUE|false|False|FALSE)$/.test(text)) return /^t/i.test(text);
  if (!isWhole(text) && !(FRACTION.test(text) && Number.isFinite(Number(text)))) return text;
  return String(Number(text)) === text ? Number(text) : new String(text);
}

const YAML_ESCAPES = new Map(
  [...'0abt\tnvfre "/\\N_LP'].map((letter, index) => [
    letter,
    '\0\x07\b\t\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029'[index],
  ]),
);

const foldedBreaks = (gap) => "\n".repeat(gap.split("\n").length - 2) || " ";
const foldedBlanks = (gap) => (gap.includes("\n") ? foldedBreaks(gap) : gap);

const singleQuoted = (inside) => inside.replace(/[ \t\n]+/g, foldedBlanks).replaceAll("''", "'");

function doubleQuoted(inside, fail) {
  const parts = /\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|\n[ \t\n]*|.)|[ \t\n]+/gs;
  return inside.replace(parts, (part, escape) => {
    if (escape === undefined) return foldedBlanks(part);
    if (escape.startsWith("\n")) return foldedBreaks(escape).replace(" ", "");
    const code = escape.length > 1 ? parseInt(escape.slice(1), 16) : NaN;
    if (code <= 0x10ffff) return String.fromCodePoint(code);
    return YAML_ESCAPES.get(escape) ?? fail(`${part} is no escape. Write \\\\, or use single quotes.`);
  });
}

// `lines` have lost their indent. `ending` is the line breaks after the last of them.
function blockScalar(lines, ending, { folds, chomping }) {
  let text = "";
  let previous = null;
  let blanks = 0;
  for (const line of lines) {
    if (line === "") {
      blanks += 1;
      continue;
    }
    const joins = folds && previous !== null && !/^[ \t]/.test(previous) && !/^[ \t]/.test(line);
    text += joins ? "\n".repeat(blanks) || " " : "\n".repeat(blanks + (previous === null ? 0 : 1));
    text += line;
    [previous, blanks] = [line, 0];
  }
  return text + (chomping === "+" ? ending : chomping === "-" || !text ? "" : ending.slice(0, 1));
}

// Writes YAML. Text that an older reader would take for something else, such as no, is quoted too.
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\ufeff\ufffe\uffff]/u;
const ONE_LINE_KEYS = new Set(["when", "model"]);

const writeYaml = (map) => (map.size ? `${mapLines(map).join("\n")}\n` : "");

function mapLines(map) {
  return [...map].flatMap(([key, value]) => {
    const head = `${yamlText(key, false)}:`;
    if (isText(value) && suitsBlock(value)) return blockLines(head, value);
    const short = `${head} ${flowYaml(value, false)}`;
    if (!isCollection(value) || suitsOneLine(key, value, short)) return [short];
    return [head, ...indented(isMap(value) ? mapLines(value) : listLines(value))];
  });
}

function listLines(list) {
  return list.flatMap((item) => {
    if (!isMap(item) || !item.size) return [`- ${flowYaml(item, false)}`];
    const [first, ...rest] = mapLines(item);
    return [`- ${first}`, ...indented(rest)];
  });
}

const indented = (lines, by = "  ") => lines.map((line) => line && by + line);

function suitsOneLine(key, value, line) {
  if (!isMap(value)) return !value.length || (line.length <= 80 && !value.some(isCollection));
  return (
    !value.size || (line.length <= 80 && (ONE_LINE_KEYS.has(key) || (value.size === 1 && value.has("value"))))
  );
}

function suitsBlock(text) {
  const isTidy = !/^\s|[ \t](\n|$)|\n\n$/.test(text) && !UNPRINTABLE.test(text.replaceAll("\n", ""));
  return text.includes("\n") && isTidy;
}

function blockLines(head, text) {
  return [`${head} ${text.endsWith("\n") ? "|" : "|-"}`, ...indented(text.replace(/\n$/, "").split("\n"))];
}

function flowYaml(value, inFlow = true) {
  if (isMap(value))
    return `{${[...value].map(([key, item]) => `${flowYaml(key)}: ${flowYaml(item)}`).join(", ")}}`;
  if (Array.isArray(value)) return `[${value.map((item) => flowYaml(item)).join(", ")}]`;
  if (isText(value)) return yamlText(value, inFlow);
  return String(value ?? null);
}

function yamlText(text, inFlow) {
  const isPlain =
    /^[\p{L}_/$(]/u.test(text) &&
    !/: |:$| #|\s$|^(y|n|yes|no|on|off|true|false|null)$/i.test(text) &&
    !(inFlow && /[,[\]{}?:]/.test(text)) &&
    !UNPRINTABLE.test(text);
  return isPlain ? text : quotedText(text);
}

// As JSON, YAML and Python all read it.
function quotedText(text) {
  const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(new RegExp(UNPRINTABLE, "gu"), escaped);
}

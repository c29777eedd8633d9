// Python expressions, laid out as `ruff format` leaves them at any line length from 88 to 100.
// An expression is source text, {text} for a string, {head, value} for a named item, or a bracketed list.
const [NARROW, WIDE] = [88, 100];

const bracketed = (open, items, close) => ({ open, items, close });
const pyList = (items) => bracketed("[", items, "]");
const pyDict = (pairs) =>
  bracketed(
    "{",
    pairs.map(([key, value]) => ({ head: `${pyString(key)}: `, value })),
    "}",
  );

function pyCall(name, positional = [], named = {}) {
  const given = Object.entries(named).filter(([, value]) => value !== undefined);
  return bracketed(
    `${name}(`,
    [...positional, ...given.map(([key, value]) => ({ head: `${key}=`, value }))],
    ")",
  );
}

function pyString(text, quote = text.split('"').length > text.split("'").length ? "'" : '"') {
  const unseen = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const inside = quotedText(text)
    .slice(1, -1)
    .replace(/[\xa0\xad\u2000-\u200f\u202a-\u202f\u2060-\u2069]/g, unseen);
  return quote === '"'
    ? `"${inside}"`
    : `'${inside.replace(/\\.|'/g, (part) => ({ '\\"': '"', "'": "\\'" })[part] ?? part)}'`;
}

function pyNumber(number) {
  if (isWhole(number)) return String(BigInt(String(number)));
  return String(Number(number))
    .replace("e+", "e")
    .replace(/^-?\d+$/, "$&.0");
}

// East Asian letters and emoji take two columns.
const columns = (line) => [...line].reduce((sum, letter) => sum + (letter >= "\u2e80" ? 2 : 1), 0);

function pyFlat(expression) {
  if (isText(expression)) return expression;
  if ("text" in expression) return pyString(expression.text);
  if ("head" in expression) return expression.head + pyFlat(expression.value);
  return expression.open + expression.items.map(pyFlat).join(", ") + expression.close;
}

// The lines of `head`, the expression and `tail`. What is too long is split after each comma.
function pyLines(head, expression, tail = "") {
  if (expression.head) return pyLines(head + expression.head, expression.value, tail);
  const flat = head + pyFlat(expression) + tail;
  if (isText(expression) || expression.items?.length === 0) return [flat];
  if (columns(flat) <= (expression.items ? NARROW : WIDE)) return [flat];
  const margin = head.match(/^ */)[0];
  const inner = `${margin}    `;
  if (expression.items) {
    const items = expression.items.flatMap((item) => pyLines(inner, item, ","));
    return [head + expression.open, ...items, margin + expression.close + tail];
  }
  return [`${head}(`, ...stringPieces(expression.text, inner), `${margin})${tail}`];
}

// Breaks after each newline, and else between words.
function stringPieces(text, margin) {
  const whole = margin + pyString(text);
  if (columns(whole) <= WIDE) return [whole];
  const pieces = [""];
  for (const word of text.match(/[^ \n]{1,12}[ \n]?(?:(?<![ \n])[!-[\]-~]{1,40}[ \n]?)?|[ \n]/gu)) {
    const isFull = columns(margin + pyString(pieces.at(-1) + word)) > NARROW;
    if (pieces.at(-1) && (isFull || (pieces.at(-1).endsWith("\n") && word !== "\n"))) pieces.push("");
    pieces.push(pieces.pop() + word);
  }
  return pieces.map((piece) => margin + pyString(piece));
}

function pyDocstring(paragraphs) {
  const wrapped = paragraphs.map((paragraph) => {
    const line = paragraph.replace(new RegExp(`(?:\\s|${UNPRINTABLE.source})+`, "gu"), " ").trim();
    const most = columns(line) > line.length ? 40 : 76;
    const lines = line.match(new RegExp(`\\S.{0,${most}}(?= |$)|\\S{1,${most}}`, "gu")) ?? [];
    return lines
      .join("\n")
      .replaceAll("\\", "\\\\")
      .replaceAll('""', '"\\"')
      .replace(/(?<=\\")"/g, '\\"');
  });
  return `"""${wrapped.filter(Boolean).join("\n\n")}\n"""`;
}

// Markdown's blocks, built as elements. Raw HTML stays text. A line is read once for each level
// of nesting, and the levels are few, so the time is linear.
const MOST_NESTING = 8;
const FENCE = /^( *)(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6}) +/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;

const isRule = (line) => /^(-{3,}|\*{3,}|_{3,})$/.test(line.replaceAll(" ", ""));
const indentOf = (line) => line.search(/[^ ]|$/);
const outdent = (line, most) => line.slice(Math.min(most, indentOf(line)));
const cellsOf = (line) => line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);

function markdown(text) {
  return new BlockReader(text.split(/\r\n?|\n/), 0).readInto(el("div", { class: "prose" }));
}

class BlockReader {
  constructor(lines, depth) {
    Object.assign(this, { lines, depth, at: 0 });
  }

  get line() {
    return this.lines[this.at];
  }

  readInto(parent) {
    while (this.at < this.lines.length) {
      if (this.line.trim()) parent.append((this.blockHere() ?? this.paragraph).call(this));
      else this.at++;
    }
    return parent;
  }

  blockHere() {
    if (FENCE.test(this.line)) return this.code;
    if (HEADING.test(this.line)) return this.heading;
    if (isRule(this.line)) return this.rule;
    if (this.depth < MOST_NESTING && QUOTE.test(this.line)) return this.quote;
    if (this.depth < MOST_NESTING && ITEM.test(this.line)) return this.list;
    const next = this.lines[this.at + 1];
    const underlined = next?.includes("|") && cellsOf(next).every((cell) => /^:?-+:?$/.test(cell.trim()));
    return underlined && this.line.includes("|") ? this.table : null;
  }

  takeWhile(belongs) {
    const from = this.at;
    while (this.at < this.lines.length && belongs(this.line)) this.at++;
    return this.lines.slice(from, this.at);
  }

  nested(tag, lines) {
    return new BlockReader(lines, this.depth + 1).readInto(el(tag));
  }

  paragraph() {
    const lines = this.takeWhile((line) => line.trim() && !this.blockHere());
    // `dir` comes last, or the browser would work it out again for each child.
    return Object.assign(inline("p", lines.map((line) => line.trim()).join("\n")), { dir: "auto" });
  }

  code() {
    const [, indent, fence] = FENCE.exec(this.lines[this.at++]);
    const closes = (line) => line.startsWith(fence) && !line.replaceAll(fence[0], "");
    const lines = this.takeWhile((line) => !closes(line.trim()));
    this.at++;
    return el("pre", {}, el("code", {}, lines.map((line) => outdent(line, indent.length)).join("\n")));
  }

  // Below the page's own headings.
  heading() {
    const [mark, hashes] = HEADING.exec(this.line);
    return inline(`h${Math.min(hashes.length + 2, 6)}`, this.lines[this.at++].slice(mark.length));
  }

  rule() {
    this.at++;
    return el("hr");
  }

  quote() {
    const lines = this.takeWhile((line) => QUOTE.test(line));
    return this.nested("blockquote", lines.map((line) => line.replace(QUOTE, "")));
  }

  list() {
    const start = ITEM.exec(this.line)[2];
    const list = el(start ? "ol" : "ul", { start });
    for (let item; (item = ITEM.exec(this.line ?? "")) && !item[2] === !start && !isRule(this.line); ) {
      const [mark, indent] = item;
      const first = this.lines[this.at++].slice(mark.length);
      const rest = this.takeWhile((line) => !line.trim() || indentOf(line) >= indent.length + 2);
      list.append(this.nested("li", [first, ...rest.map((line) => outdent(line, mark.length))]));
    }
    return list;
  }

  table() {
    const [head, rules] = [this.lines[this.at++], this.lines[this.at++]];
    const sides = cellsOf(rules).map((cell) => cell.trim())
      .map((cell) => cell.endsWith(":") && (cell.startsWith(":") ? "centre" : "number"));
    const row = (tag, line) => {
      const cells = el("tr");
      for (const [index, cell] of cellsOf(line).entries()) {
        cells.append(inline(tag, cell.trim().replaceAll("\\|", "|"), { class: sides[index] }));
      }
      return cells;
    };
    const body = el("tbody");
    for (const line of this.takeWhile((line) => line.includes("|"))) body.append(row("td", line));
    return el("div", { class: "wide" }, el("table", {}, el("thead", {}, row("th", head)), body));
  }
}

// Markdown within a block: code, emphasis and links. One pass, with no search that can start over.
const INLINE_MARK = /\\[!-/:-@[-`{-~]|`+|\*+|_+|~+|!?\[|\]|<?https?:\/\/[^\s<>[\]`]+>?/g;
const LINK_TARGET = /\(([^\s()]*(?:\([^\s()]*\)[^\s()]*)*)(?: "[^"\n]*")?\)/y;
const EMPHASIS = new Map([["*", ["em"]], ["**", ["strong"]], ["***", ["em", "strong"]], ["~~", ["del"]]]);
const MOST_OPEN_MARKS = 16;

function webLink(address) {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return null;
  const href = new URL(address).href;
  return el("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" });
}

class InlineReader {
  constructor(text) {
    this.text = text;
    this.at = 0;
    this.pieces = [];
    this.open = []; // Marks that wait for their other half, each with its place in `pieces`.
    this.ticks = new Map(); // For each length of a run of backticks, where they are, last first.
    for (const run of [...text.matchAll(/`+/g)].reverse()) {
      if (!this.ticks.has(run[0].length)) this.ticks.set(run[0].length, []);
      this.ticks.get(run[0].length).push(run.index);
    }
  }

  readInto(parent) {
    for (;;) {
      INLINE_MARK.lastIndex = this.at;
      const found = INLINE_MARK.exec(this.text);
      this.pieces.push(this.text.slice(this.at, found?.index));
      if (!found) return this.gather(parent, 0);
      const mark = found[0];
      this.at = found.index + mark.length;
      if (mark[0] === "\\") this.pieces.push(mark[1]);
      else if (mark[0] === "`") this.code(mark);
      else if ("*_~".includes(mark[0])) this.emphasis(mark, this.text[found.index - 1] ?? " ");
      else if (mark === "]") this.link();
      else if (mark.endsWith("[")) this.begin("[", mark);
      else this.address(mark);
    }
  }

  gather(parent, from) {
    let text = "";
    for (const piece of this.pieces.splice(from)) {
      if (typeof piece === "string") text += piece;
      else {
        parent.append(text, piece);
        text = "";
      }
    }
    parent.append(text);
    return parent;
  }

  begin(mark, shown = mark) {
    if (this.open.length < MOST_OPEN_MARKS) this.open.push({ mark, place: this.pieces.length });
    this.pieces.push(shown);
  }

  // Moves all since the open mark at `index` into `inner`, and puts `outer` in the mark's place.
  end(index, inner, outer = inner) {
    const [{ place }] = this.open.splice(index);
    this.gather(inner, place + 1);
    this.pieces[place] = outer;
  }

  code(mark) {
    const places = this.ticks.get(mark.length) ?? [];
    while (places.at(-1) < this.at) places.pop();
    if (!places.length) return void this.pieces.push(mark);
    this.pieces.push(el("code", {}, this.text.slice(this.at, places.at(-1))));
    this.at = places.at(-1) + mark.length;
  }

  emphasis(mark, before) {
    const after = this.text[this.at] ?? " ";
    const tags = EMPHASIS.get(mark.replaceAll("_", "*"));
    const inWord = /[\p{L}\p{N}]/u;
    const isName = (neighbour) => mark[0] === "_" && inWord.test(neighbour);
    const isProduct = /\d/.test(before) && /\d/.test(after);
    const closes = /\S/.test(before) && !isName(after);
    const index = this.open.findLastIndex((open) => open.mark === mark);
    if (!tags || isProduct) this.pieces.push(mark);
    else if (closes && index >= 0) {
      const inner = el(tags[0]);
      this.end(index, inner, tags[1] ? el(tags[1], {}, inner) : inner);
    } else if (closes && mark.length === 3 && this.open.at(-1)?.mark[0] === mark[0]) {
      // As in **bold *and italic***, where one run ends two marks.
      const last = this.open.at(-1).mark;
      this.emphasis(last, before);
      this.emphasis(mark.slice(last.length), before);
    } else if (/\S/.test(after) && !isName(before)) this.begin(mark);
    else this.pieces.push(mark);
  }

  // A picture becomes a link too: loading it would tell its host whatever the model put in the address.
  link() {
    const index = this.open.findLastIndex((open) => open.mark === "[");
    LINK_TARGET.lastIndex = this.at;
    const target = index >= 0 && LINK_TARGET.exec(this.text);
    const link = target && webLink(target[1]);
    if (!link) {
      if (index >= 0) this.open.splice(index, 1);
      return void this.pieces.push("]");
    }
    this.at += target[0].length;
    this.end(index, link);
    for (const inner of link.querySelectorAll("a")) inner.replaceWith(inner.textContent);
    if (!link.textContent) link.append(link.href);
  }

  address(mark) {
    const bare = mark.replace(/^<|>$/g, "");
    const punctuation = bare.includes("(") ? ".,;:!?*_~'\"" : ".,;:!?*_~'\")";
    let end = bare.length;
    while (punctuation.includes(bare[end - 1])) end--;
    const link = webLink(bare.slice(0, end));
    if (!link) return void this.pieces.push(mark);
    link.append(bare.slice(0, end));
    const bracketed = mark.length === bare.length + 2;
    this.pieces.push(!bracketed && mark[0] === "<" ? "<" : "", link, bracketed ? bare.slice(end) : "");
    if (!bracketed) this.at -= bare.length - end + mark.endsWith(">");
  }
}

const inline = (tag, text, attributes) => new InlineReader(text).readInto(el(tag, attributes));

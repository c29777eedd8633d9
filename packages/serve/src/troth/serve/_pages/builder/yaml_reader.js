// Reads one YAML document. Tags and keys that are not scalars are refused.
const YAML_LIMITS = { characters: 1_000_000, depth: 32, values: 20_000 };

class ImportFault extends Error {
  constructor(message, line = null) {
    super(line === null ? message : `Line ${line}: ${message}`);
    this.line = line;
  }
}

const YAML = {
  quoted: /"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'(?!')/sy,
  plainStart: /[^ \t\n\-?:,[\]{}#&*!|>'"%@`]|[-?:][^ \t\n]/y,
  blockWords: /(?:[^ \t\n:]+|:(?=[^ \t\n])|[ \t]+(?=[^ \t\n#:]|:[^ \t\n]))+/y,
  flowWords: /(?:[^ \t\n:,[\]{}]+|:(?=[^ \t\n,[\]{}])|[ \t]+(?=[^ \t\n#:,[\]{}]|:[^ \t\n,[\]{}]))+/y,
  colon: /[ \t]*:(?![^ \t\n])/y,
  dash: /-(?![^ \t\n])/y,
  marker: /(?<![^\n])(?:---|\.\.\.)(?![^ \t\n])/y,
  anchor: /&[\w-]+(?![^ \t\n,\]}])/y,
  alias: /\*[^ \t\n,[\]{}]+/y,
  blockHeader: /[|>](?:[-+][1-9]?|[1-9][-+]?)?(?:[ \t]+#[^\n]*|[ \t]*)(?:\n|$)/y,
};

// For each mapping that was read, the line of each of its keys.
const keyLines = new WeakMap();

function readYaml(source) {
  if (source.length > YAML_LIMITS.characters) throw tooLargeToImport();
  const reader = new YamlReader(source.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n"));
  return { value: reader.document(), hasComments: reader.hasComments };
}

const tooLargeToImport = () => new ImportFault("This is over 1 MB, which is the most that a spec may be.");

class YamlReader {
  at = 0;
  depth = 0;
  values = 0;
  hasComments = false;
  anchors = new Map();
  counted = { at: 0, line: 1 };

  constructor(text) {
    this.text = text;
  }

  document() {
    const odd = this.text.search(/[\0-\x08\x0b-\x1f\x7f-\x84\x86-\x9f]/);
    if (odd >= 0) this.fail("there is a control character here. Save the file as UTF-8 text.", odd);
    this.skip();
    if (this.take(/%YAML[^\n]*/y)) this.skip();
    if (this.sees(/---/y)) this.take(YAML.marker);
    const value = this.blockValue(-1, {});
    this.skip();
    if (this.sees(/\.\.\./y) && this.take(YAML.marker)) this.skip();
    if (this.take(/(?<![^\n])---(?=[ \t\n]*$)/y)) this.skip();
    if (this.sees(YAML.marker)) this.fail("a second document starts here. A spec is one document.");
    if (this.at < this.text.length)
      this.fail("this does not line up with the lines above. Check its indent.");
    return value;
  }

  line(at = this.at) {
    if (at < this.counted.at) this.counted = { at: 0, line: 1 };
    this.counted = {
      at,
      line: this.counted.line + this.text.slice(this.counted.at, at).split("\n").length - 1,
    };
    return this.counted.line;
  }

  fail(message, at = this.at) {
    throw new ImportFault(message, this.line(at));
  }

  sees(pattern) {
    pattern.lastIndex = this.at;
    return pattern.exec(this.text)?.[0] ?? null;
  }

  take(pattern) {
    const found = this.sees(pattern);
    this.at += found?.length ?? 0;
    return found;
  }

  skip() {
    this.take(/[ \t\n]*/y);
    while (this.take(/#[^\n]*[ \t\n]*/y)) this.hasComments = true;
  }

  before() {
    return this.text.slice(this.at && this.text.lastIndexOf("\n", this.at - 1) + 1, this.at);
  }

  // The indent of what comes next, or -1 at the document's end.
  nextIndent() {
    this.skip();
    if (this.at >= this.text.length || this.sees(YAML.marker)) return -1;
    if (/^ *\t[ \t]*$/.test(this.before())) this.fail("this line is indented with a tab. Use spaces.");
    return this.before().length;
  }

  nested(read) {
    if (++this.depth > YAML_LIMITS.depth) this.fail(`this is nested more than ${YAML_LIMITS.depth} deep.`);
    const value = read();
    this.depth -= 1;
    return value;
  }

  count(value) {
    if (++this.values > YAML_LIMITS.values) this.fail("there are over 20,000 values, counting aliases.");
    return value;
  }

  // `inline`: no block may start on this line. `ofKey`: a list may be as far left as its key.
  blockValue(parent, { inline = false, ofKey = false }) {
    const indent = this.nextIndent();
    const startsLine = /^ *$/.test(this.before());
    const isList = this.sees(YAML.dash);
    if (indent < 0 || (startsLine && indent <= parent - (isList && ofKey ? 1 : 0))) return this.count(null);
    if (startsLine || !inline) {
      if (isList) return this.nested(() => this.blockList(indent));
      if (this.seesKey()) return this.nested(() => this.blockMap(indent));
    }
    if (this.sees(YAML.anchor)) return this.anchored(() => this.blockValue(parent, { inline: true, ofKey }));
    if (this.sees(/[|>]/y)) return this.count(this.blockText(parent));
    const value = this.inlineValue(parent, YAML.blockWords);
    if (this.sees(YAML.colon))
      this.fail('a ": " cannot stand here. Check the indent, or put the text in quotes.');
    if (this.sees(/[ \t]*(?:#|\n|$)/y) === null) this.fail("there is more after the value. Quote all of it.");
    return value;
  }

  anchored(read) {
    const name = this.take(YAML.anchor).slice(1);
    if (this.sees(/[ \t\n]*&/y)) this.fail("a value may have only one anchor.");
    const value = read();
    this.anchors.set(name, value);
    return value;
  }

  // An alias is a copy, so that editing one node leaves the others alone.
  copy(value) {
    if (!isCollection(this.count(value))) return value;
    return this.nested(() => {
      if (!isMap(value)) return value.map((item) => this.copy(item));
      return new Map([...value].map(([key, item]) => [key, this.copy(item)]));
    });
  }

  // Inside brackets, readers disagree on what a leading ? or : means.
  seesPlain(words) {
    return this.sees(YAML.plainStart) && !(words === YAML.flowWords && this.sees(/[?:]/y));
  }

  seesKey() {
    const start = this.at;
    const key = this.take(YAML.quoted) ?? (this.sees(YAML.plainStart) && this.take(YAML.blockWords));
    const found = Boolean(key) && !key.includes("\n") && this.sees(YAML.colon) !== null;
    this.at = start;
    return found;
  }

  blockList(indent) {
    const list = [];
    do {
      this.take(YAML.dash);
      list.push(this.blockValue(indent, {}));
    } while (this.continues(indent) && this.sees(YAML.dash));
    return this.count(list);
  }

  blockMap(indent) {
    const entries = [];
    do {
      if (!this.seesKey())
        this.fail('expected "key: value" here. Check the indent, the colon and its space.');
      const key = this.key(YAML.blockWords);
      this.take(YAML.colon);
      entries.push({ ...key, value: this.blockValue(indent, { inline: true, ofKey: true }) });
    } while (this.continues(indent));
    return this.mapOf(entries);
  }

  continues(indent) {
    const next = this.nextIndent();
    if (next > indent) this.fail("this does not line up with the lines above. Check its indent.");
    return next === indent;
  }

  key(words) {
    const line = this.line();
    if (this.sees(/["']/y)) return { line, name: this.quotedText() };
    if (!this.seesPlain(words)) this.fail("a key must be plain or quoted text.");
    const name = this.take(words);
    return { line, name, merges: name === "<<" };
  }

  mapOf(entries) {
    const [map, lines] = [new Map(), new Map()];
    for (const { name, line, merges, value } of entries) {
      if (lines.has(name)) {
        throw new ImportFault(`"${name}" is on line ${lines.get(name)} already. Rename or remove one.`, line);
      }
      lines.set(name, line);
      if (!merges) map.set(name, value);
      for (const source of merges ? listOf(value) : []) {
        if (!isMap(source)) throw new ImportFault("<< takes a mapping, or a list of them.", line);
        for (const [key, item] of source) if (!map.has(key)) map.set(key, item);
      }
    }
    keyLines.set(map, lines);
    return this.count(map);
  }

  inlineValue(parent, words) {
    if (this.sees(/\[/y)) return this.count(this.flowItems("]", () => this.flowListItem()));
    if (this.sees(/\{/y)) return this.mapOf(this.flowItems("}", () => this.flowEntry()));
    if (this.sees(/["']/y)) return this.count(this.quotedText());
    const alias = this.take(YAML.alias)?.slice(1);
    if (alias && !this.anchors.has(alias))
      this.fail(`no anchor &${alias} is above. If it is text, quote it.`);
    if (alias) return this.copy(this.anchors.get(alias));
    if (this.sees(/!/y))
      this.fail("the builder reads no tags, such as !!str. Put the text in quotes instead.");
    if (!this.seesPlain(words)) this.fail(`a value cannot start with "${this.text[this.at]}". Quote it.`);
    return this.count(plainValue(this.plainText(parent, words)));
  }

  plainText(parent, words) {
    let text = this.take(words) ?? this.fail("a value is missing here.");
    for (;;) {
      const end = this.at;
      const gap = this.take(/[ \t]*\n[ \t\n]*/y);
      const goesOn = gap && this.before().search(/[^ ]|$/) > parent && !this.sees(YAML.marker);
      const more = goesOn && !this.sees(/#/y) && this.take(words);
      if (!more) {
        this.at = end;
        return text;
      }
      text += foldedBreaks(gap) + more;
    }
  }

  quotedText() {
    const start = this.at;
    const found = this.take(YAML.quoted) ?? this.fail("this quote is never closed.");
    const inside = found.slice(1, -1);
    return found[0] === "'" ? singleQuoted(inside) : doubleQuoted(inside, (fault) => this.fail(fault, start));
  }

  flowItems(closer, read) {
    const start = this.at++;
    const items = [];
    const unclosed = `this "${this.text[start]}" lacks a "," or its "${closer}". If it is text, quote it.`;
    for (this.skip(); this.text[this.at] !== closer; this.skip()) {
      if (this.at >= this.text.length) this.fail(unclosed, start);
      items.push(this.nested(read));
      this.skip();
      if (!this.take(/,/y) && this.text[this.at] !== closer) this.fail(unclosed, start);
    }
    this.at += 1;
    return items;
  }

  flowValue() {
    this.skip();
    if (this.sees(YAML.anchor)) return this.anchored(() => this.flowValue());
    if (this.at >= this.text.length || this.sees(/[,\]}]/y)) return this.count(null);
    return this.inlineValue(-1, YAML.flowWords);
  }

  flowListItem() {
    if (this.sees(/,/y)) this.fail("a value is missing before this comma.");
    const start = this.at;
    const value = this.flowValue();
    if (!this.sees(/[ \t]*:/y)) return value;
    this.at = start;
    return this.mapOf([this.flowEntry()]);
  }

  flowEntry() {
    const key = this.key(YAML.flowWords);
    this.skip();
    return { ...key, value: this.take(/:/y) ? this.flowValue() : null };
  }

  blockText(parent) {
    const header = this.take(YAML.blockHeader) ?? this.fail("the text after | or > starts on the next line.");
    const marks = header.match(/^\S+/)[0];
    this.hasComments ||= header.includes("#");
    const first = this.sees(/[ \n]*/y);
    const given = Number(marks.match(/\d/)?.[0]);
    const least = Math.max(parent + 1, 1);
    const indent = given ? least + given - 1 : Math.max(first.length - first.lastIndexOf("\n") - 1, least);
    const pattern = new RegExp(` {${indent}}[^\\n]+\\n?| *\\n`, "y");
    const lines = [];
    while (this.sees(pattern)) lines.push(this.take(pattern).replace(new RegExp(`^ {0,${indent}}`), ""));
    const last = lines.findLastIndex((line) => line !== "\n");
    const ending = (lines[last]?.endsWith("\n") ? "\n" : "") + lines.slice(last + 1).join("");
    const bare = lines.slice(0, last + 1).map((line) => line.replace("\n", ""));
    return blockScalar(bare, ending, { folds: marks[0] === ">", chomping: marks.match(/[-+]/)?.[0] });
  }
}

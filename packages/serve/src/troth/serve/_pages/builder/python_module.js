// A Python file as it is being written: its names, imports, helpers, and what it cannot express.
class PythonModule {
  taken = new Set([
    ...PYTHON_KEYWORDS,
    ...PYTHON_RESERVED,
    ...PYTHON_HELPERS.keys(),
    ...PYTHON_IMPORTS.keys(),
  ]);
  used = new Set();
  imports = []; // Of {module, name, isFile}.
  references = new Map();
  setup = [];
  refused = [];

  use(name) {
    if (this.used.has(name)) return name;
    this.used.add(name);
    if (PYTHON_IMPORTS.has(name)) this.imports.push({ module: PYTHON_IMPORTS.get(name), name });
    else PYTHON_HELPERS.get(name).uses.forEach((other) => this.use(other));
    return name;
  }

  call(name, positional, named) {
    return pyCall(this.use(name), positional, named);
  }

  claim(wish) {
    const stem = wish.replace(/\W/g, "_").slice(-40).replace(/^\d/, "_$&");
    let name = stem;
    for (let number = 2; this.taken.has(name); number++) name = `${stem}_${number}`;
    this.taken.add(name);
    return name;
  }

  define(wish, expression) {
    const name = this.claim(wish);
    this.setup.push(pyLines(`${name} = `, expression));
    return name;
  }

  refuse(where) {
    this.refused.push(where);
    return "None";
  }

  refuseOthers(map, known, where) {
    for (const key of map.keys()) if (!known.includes(key)) this.refuse(`${where}${key}`);
  }

  value(value) {
    if (value === undefined) return undefined;
    if (isMap(value)) return pyDict([...value].map(([key, item]) => [key, this.value(item)]));
    if (Array.isArray(value)) return pyList(value.map((item) => this.value(item)));
    if (isText(value)) return this.text(value);
    return isNumber(value) ? pyNumber(value) : { true: "True", false: "False", null: "None" }[value];
  }

  // Where a number belongs, a variable is read as one.
  number(value, type) {
    return hasVariable(value) ? pyCall(type, [this.text(value)]) : this.value(value);
  }

  text(text) {
    const parts = [{ text: "" }];
    let from = 0;
    for (const { 0: found, 1: name, 2: fallback, index } of text.matchAll(VARIABLE)) {
      parts.at(-1).text += text.slice(from, index) + (name ? "" : "${");
      if (name) parts.push(this.variable(name, fallback), { text: "" });
      from = index + found.length;
    }
    parts.at(-1).text += text.slice(from);
    const filled = parts.filter((part) => part.text !== "");
    return filled.length > 1 ? this.call("joined", filled) : (filled[0] ?? parts[0]);
  }

  variable(name, fallback) {
    if (fallback === undefined) return `${this.use("os")}.environ[${pyString(name)}]`;
    return this.call("env_or", [{ text: name }, { text: fallback }]);
  }

  // The name of FILE.py:NAME or package.module:NAME. It is a plain import wherever that means the same.
  reference(reference) {
    if (!this.references.has(reference)) {
      const wish = reference.match(/(\w*)\W*$/)[1] || "loaded";
      const load = () => this.call("load_object", [this.text(reference)], { folder: this.use("HERE") });
      this.references.set(reference, this.plainImport(reference) ?? this.define(wish, load()));
    }
    return this.references.get(reference);
  }

  plainImport(reference) {
    const [, source, name] = reference.match(/^((?:[a-z_]\w*\.)*[a-z_]\w*):([a-z_]\w*)$/i) ?? [];
    if (!source || this.taken.has(name)) return null;
    const [module, isFile] = [source.replace(/\.py$/i, ""), /\.py$/i.test(source)];
    const isMisread = module.includes(".") || PYTHON_STANDARD_MODULES.has(module) || !source.endsWith(".py");
    if ((isFile && isMisread) || module.split(".").some((part) => PYTHON_KEYWORDS.has(part))) return null;
    this.taken.add(name);
    this.imports.push({ module, name, isFile });
    return name;
  }

  // Whether a module is the project's own depends on a linter's settings, so each sort stands apart.
  importText() {
    const sectionOf = ({ module, name, isFile }) => {
      const [top] = (module || name).split(".");
      if (isFile) return 4;
      return PYTHON_STANDARD_MODULES.has(top) ? 0 : top === "troth" ? 1 : top === "jsonschema" ? 2 : 3;
    };
    const sections = [0, 1, 2, 3, 4].map((section) =>
      importLines(this.imports.filter((one) => sectionOf(one) === section)),
    );
    const [standard, ...others] = sections.map((lines) => lines.join("\n"));
    return [standard, others.filter(Boolean).join("\n\n# isort: split\n")].filter(Boolean).join("\n\n");
  }

  helperTexts(isConstant) {
    const wanted = [...PYTHON_HELPERS].filter(
      ([name]) => this.used.has(name) && /^[A-Z]/.test(name) === isConstant,
    );
    return wanted.map(([, { source }]) => source.trim());
  }
}

function importLines(imports) {
  const padded = (name) => name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(20, "0"));
  const sorted = (names, key) => [...new Set(names)].sort((a, b) => (key(a) < key(b) ? -1 : 1));
  const byType = (name) =>
    `${/^[^a-z]*[A-Z][^a-z]*$/.test(name) && name.length > 1 ? 0 : /^[A-Z]/.test(name) ? 1 : 2}${padded(name)}`;
  return sorted(
    imports.map(({ module }) => module),
    padded,
  ).flatMap((module) => {
    const names = sorted(
      imports.filter((one) => one.module === module).map(({ name }) => name),
      byType,
    );
    if (!module) return names.map((name) => `import ${name}`);
    const line = `from ${module} import ${names.join(", ")}`;
    return line.length <= NARROW
      ? [line]
      : [`from ${module} import (`, ...names.map((name) => `    ${name},`), ")"];
  });
}

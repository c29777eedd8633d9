// Form fields for a JSON Schema. Each has an `element`, and a `read` that gives its value or throws.
// The server does the checking; a field only turns what was typed into JSON.
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;

function typedJson(text, what) {
  try {
    return parseJson(text);
  } catch (error) {
    throw new Error(`${what} must be JSON, such as {"name": "Ada"} or "text". ${error.message}`);
  }
}

function jsonOrText(text) {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

function resolved(schema, root) {
  const [, group, name] = schema?.$ref?.split("/") ?? [];
  return { ...root?.[group]?.[name], ...schema };
}

function choicesOf(schema) {
  if (schema.enum) return schema.enum;
  if ("const" in schema) return [schema.const];
  return schema.type === "boolean" ? [true, false] : null;
}

function choiceLabel(choice) {
  if (choice === true || choice === "yes") return "Yes";
  if (choice === false || choice === "no") return "No";
  return typeof choice === "string" ? choice : JSON.stringify(choice);
}

function controlFor(name, schema, value) {
  const choices = choicesOf(schema);
  if (choices) {
    const options = choices.map((choice, index) =>
      el("option", { value: index, selected: choice === value }, choiceLabel(choice)));
    const blank = !choices.includes(value) && el("option", { value: "" });
    return { control: el("select", {}, blank, options), parse: (text) => choices[text] };
  }
  if (["integer", "number"].includes(schema.type)) {
    const parse = (text) => {
      if (!NUMBER.test(text.trim())) throw new Error(`${name} must be a number, such as 12 or -0.5.`);
      return parseJson(text);
    };
    return { control: el("input", { value: pretty(value), autocomplete: "off" }), parse };
  }
  if (!Object.keys(schema).length && value === undefined) {
    return { control: el("textarea", { placeholder: "Text, or JSON" }), parse: jsonOrText };
  }
  const isText = schema.type === "string";
  const text = isText && typeof value === "string" ? value : pretty(value) ?? "";
  const attributes = isText ? {} : { class: "code", spellcheck: "false", placeholder: "JSON" };
  // The value is given whole, since a textarea would not keep a first line break among its children.
  const control = Object.assign(el("textarea", attributes), { value: text });
  return { control, parse: isText ? String : (typed) => typedJson(typed, name) };
}

// An optional field that is left empty reads as undefined, which JSON leaves out.
function field(name, schema, { value, optional = false } = {}) {
  const isPlainText = typeof value === "string" && !schema.type && !choicesOf(schema);
  const { control, parse } = controlFor(name, isPlainText ? { type: "string" } : schema, value);
  const initial = control.value;
  const readValue = () => {
    // A control changes line endings, so what nobody touched is sent as it came.
    if (value !== undefined && control.value === initial) return value;
    if (control.value === "" && optional) return undefined;
    if (control.value === "" && control.tagName === "SELECT") throw new Error(`Choose a value for ${name}.`);
    return parse(control.value);
  };
  const hint = [optional && "Optional.", schema.description].filter(Boolean).join(" ");
  const caption = el("span", {}, revealed(name), hint && el("small", {}, ` ${hint}`));
  return { element: el("label", { class: "field" }, caption, control), read: readValue };
}

// One field for each property, if the schema names them.
function fieldsFor(label, given, root, value) {
  const schema = resolved(given, root);
  const properties = new Map(Object.entries(schema.properties ?? {}));
  if (!properties.size) return field(label, schema, { value });
  const values = new Map(Object.entries(value ?? {}));
  const fields = [...new Set([...properties.keys(), ...values.keys()])].map((name) => {
    const options = { value: values.get(name), optional: !schema.required?.includes(name) };
    return [name, field(name, resolved(properties.get(name), root), options)];
  });
  return {
    element: el("div", { class: "fields" }, fields.map(([, one]) => one.element)),
    read: () => Object.fromEntries(fields.map(([name, one]) => [name, one.read()])),
  };
}

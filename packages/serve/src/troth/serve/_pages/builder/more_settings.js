// The keys that have no field of their own, edited as YAML.

// Import checks the form of these, and the drawing relies on it.
const SHAPING_KEYS = ["next", "targets", "rejected", "otherwise", "routes", "arguments"];

// Gives the reason if the text is refused, which leaves `map` as it is.
function setOtherKeys(map, known, text) {
  try {
    const given = readYaml(text).value ?? new Map();
    if (!isMap(given)) return 'Write "key: value" lines.';
    const taken = [...given.keys()].find((key) => known.includes(key));
    if (taken) return `"${taken}" has a field of its own.`;
    const foreign = SHAPING_KEYS.find((key) => given.has(key));
    if (foreign) return `"${foreign}" does not belong here.`;
    for (const key of [...map.keys()]) if (!known.includes(key)) map.delete(key);
    for (const [key, value] of given) map.set(key, value);
  } catch (error) {
    if (!(error instanceof ImportFault)) throw error;
    return error.message;
  }
}

// Refused text is kept, as an error: it may hold limits that the person believes to be in force.
function otherKeysField(label, field, map, known, placeholder) {
  const isHere = (kept) => kept.node === editor.selection.node && kept.field === field;
  const write = (text) => {
    const refusal = setOtherKeys(map, known, text);
    const kept = refusal ? [{ node: editor.selection.node, field, text, refusal }] : [];
    editor.unapplied = [...editor.unapplied.filter((other) => !isHere(other)), ...kept];
  };
  const others = new Map([...map].filter(([key]) => !known.includes(key)));
  const unapplied = editor.unapplied.find(isHere);
  const options = { rows: 4, placeholder, "aria-label": label, wrap: "off" };
  const control = textControl(field, unapplied?.text ?? writeYaml(others), write, options);
  return folded(label, others.size > 0 || Boolean(unapplied), el("div", { class: "field" }, control));
}

const unappliedAs = (old, name) =>
  editor.unapplied.filter(({ node }) => node === old).map((kept) => ({ ...kept, node: name }));

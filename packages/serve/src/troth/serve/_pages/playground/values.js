// A run's data as elements.

// Characters that draw nothing, pass for a space or reorder text: with them one thing reads as another.
const UNSEEN = /(?![\n\t ])([\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])\1{0,9999}/gu;

function revealed(text) {
  const shown = new DocumentFragment();
  let at = 0;
  for (const { 0: run, 1: character, index } of text.matchAll(UNSEEN)) {
    const code = character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
    const times = run.length > character.length ? ` ×${run.length / character.length}` : "";
    const mark = el("mark", { class: "unseen", title: "An invisible character" }, `U+${code}${times}`);
    shown.append(text.slice(at, index), mark);
    at = index + run.length;
  }
  shown.append(text.slice(at));
  return shown;
}

const pretty = (value) => JSON.stringify(value, null, 2);

function plainValue(value) {
  const isText = typeof value === "string" && value.trim() !== "";
  const look = isText || Array.isArray(value) || isRecord(value) ? "value" : "value literal";
  return el("pre", { class: look }, revealed(isText ? value : pretty(value ?? null)));
}

function valueView(value) {
  if (!isRecord(value) || !Object.keys(value).length) return plainValue(value);
  const list = el("dl", { class: "pairs" });
  for (const [name, item] of Object.entries(value)) {
    list.append(el("dt", {}, revealed(name)), el("dd", {}, plainValue(item)));
  }
  return list;
}

// What a model said: Markdown, or the JSON of a typed answer.
function replyView(text) {
  if (!/^\s*[{[]/.test(text)) return markdown(text);
  try {
    return el("div", { class: "data" }, valueView(parseJson(text)));
  } catch {
    return markdown(text);
  }
}

const inputView = (input) =>
  typedText(input) ? el("p", { class: "typed", dir: "auto" }, typedText(input)) : valueView(input);

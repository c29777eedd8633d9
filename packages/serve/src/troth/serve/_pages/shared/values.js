// A run's data as elements.
const isRecord = (value) =>
  value !== null && typeof value === "object" && !Array.isArray(value) && !JSON.isRawJSON?.(value);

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

function wholeValue(value) {
  const isText = typeof value === "string" && value.trim() !== "";
  const look = isText || Array.isArray(value) || isRecord(value) ? "value" : "value literal";
  return el("pre", { class: look }, revealed(isText ? value : pretty(value ?? null)));
}

function valueView(value) {
  if (!isRecord(value) || !Object.keys(value).length) return wholeValue(value);
  const list = el("dl", { class: "pairs" });
  for (const [name, item] of Object.entries(value)) {
    list.append(el("dt", {}, revealed(name)), el("dd", {}, wholeValue(item)));
  }
  return list;
}

function oneLine(value, most = 160) {
  const bare = (item) => (typeof item === "string" ? item : JSON.stringify(item) ?? "");
  const text = isRecord(value)
    ? Object.entries(value).map(([name, item]) => `${name}: ${bare(item).slice(0, most)}`).join(", ")
    : bare(value);
  const line = text.slice(0, most * 4).replace(/\s+/g, " ").trim();
  return line.length > most ? `${line.slice(0, most).toWellFormed()}…` : line;
}

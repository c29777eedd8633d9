// What was said to a run, and by it.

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

// Draws the view that the address names, and ends the one before it.
let served = null; // What GET /agent says.
let leaving = new AbortController();

function showTitle() {
  const waiting = byId("inbox-count").hidden ? "" : `(${byId("inbox-count").textContent}) `;
  document.title = `${waiting}${served.name} · Playground`;
}

function replaceAddress(address) {
  history.replaceState(null, "", address);
  byId("to-chat").href = address;
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function viewAt(address, signal) {
  const [path, query] = address.split("?");
  const [, name, rest = ""] = path.split("/");
  const scrolled = (sheet) => el("div", { class: "scroller", tabindex: -1 }, sheet);
  if (name === "inbox") return ["inbox", scrolled(inboxView(signal))];
  if (name === "runs" && rest) return ["runs", scrolled(new RunPage(decoded(rest), signal).element)];
  if (name === "runs") return ["runs", scrolled(historyView(new URLSearchParams(query), signal))];
  const ids = name === "chat" ? rest.split(",").filter(Boolean).map(decoded) : [];
  byId("to-chat").href = chatAddress(...ids);
  return ["chat", new Chat(ids, signal).element];
}

function route() {
  if (location.hash.startsWith("#token=")) api.findToken();
  leaving.abort();
  leaving = new AbortController();
  const focused = document.activeElement.id;
  const [name, view] = viewAt(location.hash, leaving.signal);
  fill(byId("view"), view);
  for (const link of document.querySelectorAll("#bar nav a")) {
    link.ariaCurrent = link.id === `to-${name}` ? "page" : null;
  }
  // On a touch screen, focus in the box would cover the chat with a keyboard.
  const box = matchMedia("(hover: hover)").matches && view.querySelector(".composer textarea");
  (box || byId(focused) || view).focus();
}

async function start() {
  api.findToken();
  fill(byId("view"), loading());
  try {
    if (boot.token_required && !api.token) await askForToken();
    served = await read("agent");
  } catch (error) {
    const again = button("Try again", start);
    return fill(byId("view"), emptyState("The playground cannot start", error.message, again));
  }
  byId("agent-name").textContent = served.name;
  Object.assign(byId("agent-kind"), { textContent: served.kind, hidden: false });
  byId("to-builder").hidden = !served.yaml;
  showTitle();
  addEventListener("hashchange", route);
  route();
  poll(lookForQuestions, inbox.fault);
}

start();

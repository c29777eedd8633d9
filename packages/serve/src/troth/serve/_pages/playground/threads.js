// The list beside the chat: conversations, or the latest runs of what holds none.
let knownThreads = null; // So that the list does not blink between chats.
let threadPages = 1;

async function readThreads(signal) {
  const { items, more } = await readPages(served.converses ? "conversations" : "runs", threadPages, signal);
  return { threads: items.map(({ id, title, input }) => ({ id, title: titleOf(title ?? input) })), more };
}

async function deleteConversation({ id, title }) {
  const consequence = `The agent forgets “${oneLine(title, 60)}”. Its runs stay in the history.`;
  if (!await confirmed("Delete this conversation?", consequence, "Delete")) return;
  await change("DELETE", conversationPath(id));
  if (location.hash === chatAddress(id)) location.hash = chatAddress();
}

function threadItem(thread, fault) {
  const attributes = { href: chatAddress(thread.id), "aria-current": thread.current && "page" };
  const link = el("a", attributes, thread.title);
  if (!served.converses) return el("li", {}, link);
  const remove = actionButton("×", () => deleteConversation(thread), fault, "remove");
  remove.setAttribute("aria-label", `Delete the conversation: ${thread.title}`);
  remove.title = "Delete";
  return el("li", {}, link, remove);
}

function threadsPanel(currentIds, signal) {
  const heading = served.converses ? "Conversations" : "Recent runs";
  const [list, loadFault, actionFault] = [el("ul"), faultLine(), faultLine()];
  const none = el("p", { class: "quiet none", hidden: true }, "None yet.");
  const showThreads = keyedList(list, (thread) => threadItem(thread, actionFault));
  const older = Object.assign(button("Show older", () => {
    threadPages++;
    noteChange();
  }, "link none"), { hidden: true });
  const show = ({ threads, more }) => {
    showThreads(threads.map((thread) => ({ ...thread, current: currentIds().includes(thread.id) })));
    none.hidden = threads.length > 0;
    older.hidden = !more;
  };
  if (knownThreads) show(knownThreads);
  poll(async () => show((knownThreads = await readThreads(signal))), loadFault, signal);
  const unfold = (open) => toggle.setAttribute("aria-expanded", open);
  const toggle = button(heading, () => unfold(toggle.getAttribute("aria-expanded") !== "true"), "toggle");
  unfold(false);
  const onclick = (event) => event.target.closest("a") && unfold(false);
  return el("aside", { class: "threads", "aria-label": heading, onclick },
    el("header", {}, toggle,
      el("a", { class: "button", href: chatAddress() }, served.converses ? "New chat" : "New run")),
    el("div", { class: "list" }, el("h2", {}, heading), actionFault, loadFault, list, none, older));
}

// Every open question of every run, and their count in the navigation.
const inbox = { pages: 1, onUpdate: null, fault: faultLine() };

async function lookForQuestions() {
  const { items, more } = await readPages("questions", inbox.pages);
  byId("inbox-count").hidden = !items.length;
  byId("inbox-count").textContent = `${items.length}${more ? "+" : ""}`;
  showTitle();
  inbox.onUpdate?.({ questions: items, more });
}

function questionContext(question) {
  const chat = chatAddress(question.conversation ?? question.run_id);
  const hasChat = question.conversation || !served.converses;
  return el("footer", { class: "facts" },
    el("span", {}, "Asked ", moment(question.asked_at)),
    hasChat && el("a", { href: chat }, "Open in chat"),
    el("a", { href: runAddress(question.run_id) }, "View run"));
}

function inboxView(signal) {
  const list = el("div", { class: "stack" });
  const state = el("div", {}, loading());
  const showQuestions = questionList(list, questionContext);
  const more = button("Show older questions", () => {
    inbox.pages++;
    noteChange();
  });
  more.hidden = true;
  const empty = emptyState("Nothing is waiting", "When a run needs an approval or an answer, it appears here.");
  inbox.onUpdate = (latest) => {
    showQuestions(latest.questions);
    more.hidden = !latest.more;
    fill(state, !latest.questions.length && empty);
  };
  signal.addEventListener("abort", () => Object.assign(inbox, { onUpdate: null, pages: 1 }));
  noteChange();
  return el("div", { class: "sheet slim" },
    el("header", {}, el("h1", {}, "Inbox"),
      el("p", { class: "quiet" }, "These runs wait for a person, for as long as it takes.")),
    inbox.fault, list, state, more);
}

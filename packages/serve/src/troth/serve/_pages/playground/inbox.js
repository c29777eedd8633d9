// Every open question of every run, and their count in the navigation.
const inbox = { pages: 1, onUpdate: null, fault: faultLine() };

async function lookForQuestions() {
  const { items, more } = await readPages("questions", inbox.pages);
  byId("inbox-count").hidden = !items.length;
  byId("inbox-count").textContent = `${items.length}${more ? "+" : ""}`;
  showTitle();
  inbox.onUpdate?.({ questions: items, more });
}

function questionContext(question, signal) {
  const chat = chatAddress(question.conversation ?? question.run_id);
  const hasChat = question.conversation || !served.converses;
  const origin = el("span", { class: "origin" }, "…");
  read(runPath(question.run_id), signal).then(
    (run) => fill(origin, "For “", el("bdi", {}, titleOf(run.input)), "”"),
    () => fill(origin),
  );
  return el("footer", { class: "facts" },
    origin,
    el("span", {}, "Asked ", moment(question.asked_at)),
    hasChat && el("a", { href: chat }, "Open in chat"),
    el("a", { href: runAddress(question.run_id) }, "View run"));
}

function inboxView(signal) {
  const list = el("div", { class: "stack" });
  const state = el("div", {}, loading());
  const showQuestions = questionList(list, (question) => questionContext(question, signal));
  const more = button("Show older questions", () => {
    inbox.pages++;
    noteChange();
  });
  more.hidden = true;
  const empty = emptyState("Nothing is waiting", "When a run needs an approval or an answer, it appears here.");
  inbox.onUpdate = (latest) => {
    showQuestions(latest.questions, { areAll: !latest.more });
    more.hidden = !latest.more;
    fill(state, !latest.questions.length && empty);
  };
  signal.addEventListener("abort", () => Object.assign(inbox, { onUpdate: null, pages: 1 }));
  noteChange();
  return el("div", { class: "sheet slim" },
    el("header", {}, el("h1", {}, "Inbox"),
      el("p", { class: "quiet" }, "Runs that wait for a person.")),
    inbox.fault, list, state, more);
}

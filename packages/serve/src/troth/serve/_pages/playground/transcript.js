// A run's events as messages, calls and questions. Each is known by its key, so whatever a
// resume or a reconnection tells again updates what is there, and nothing is shown twice.
class Transcript {
  constructor() {
    this.element = el("div", { class: "transcript" });
    this.messages = new Map();
    this.calls = new Map();
    this.questions = new Map();
    this.lastSaid = null;
  }

  apply(event) {
    const call = this.calls.get(event.key);
    switch (event.type) {
      case "text": return this.addText(event);
      case "message": return this.setMessage(event);
      case "call_started": return this.startCall(event, call);
      case "call_waiting": return call?.set("waiting");
      case "call_finished": return call?.set("done", event);
      case "call_failed": return call?.set(event.refused_by ? "refused" : "failed", event);
      case "asked": return this.ask(event.question);
      case "answered": return this.questions.get(event.id)?.answered(event.answer);
      case "resumed": return this.dropCutOffText();
      case "stopped": return this.stop(event);
    }
  }

  messageOf({ key, agent }) {
    if (!this.messages.has(key)) {
      const speaker = [...this.calls.values()].findLast((call) => call.isOpen && call.name === agent);
      const named = !speaker && agent && agent !== served.name;
      const content = el("div");
      const element = el("div", { class: "message streaming" },
        named && el("p", { class: "speaker agent" }, agent), content);
      (speaker?.inner ?? this.element).append(element);
      this.messages.set(key, { element, content, text: "", whole: false, nested: Boolean(speaker) });
    }
    return this.messages.get(key);
  }

  addText(event) {
    const message = this.messageOf(event);
    if (message.whole) return;
    message.text += event.text;
    // Drawn less often as it grows, so that a long reply does not keep the page busy.
    message.timer ??= setTimeout(() => {
      message.timer = null;
      fill(message.content, markdown(message.text));
    }, 25 + message.text.length / 200);
  }

  setMessage(event) {
    if (!event.text.trim()) return this.drop(event.key);
    const message = Object.assign(this.messageOf(event), { text: event.text, whole: true });
    clearTimeout(message.timer);
    message.element.classList.remove("streaming");
    fill(message.content, replyView(event.text));
    if (!message.nested) this.lastSaid = event.text;
  }

  drop(key) {
    this.messages.get(key)?.element.remove();
    this.messages.delete(key);
  }

  dropCutOffText() {
    for (const [key, message] of this.messages) if (!message.whole) this.drop(key);
  }

  startCall(event, known) {
    const parent = this.calls.get(event.parent);
    const call = known ?? new CallCard(event);
    // A node or a tool that is an agent has one line, and not two of the same name.
    if (event.kind === "agent" && parent?.name === event.name) call.inner = parent.inner;
    else if (!known) (parent?.inner ?? this.element).append(call.element);
    this.calls.set(event.key, call);
    call.set("running", { arguments: event.arguments });
  }

  ask(question) {
    const known = this.questions.get(question.id);
    if (known && known.state !== "answered" && known.question.note === question.note) return known.open();
    known?.element.remove();
    this.questions.set(question.id, questionCard(question));
    this.element.append(this.questions.get(question.id).element);
  }

  stop({ status, text }) {
    for (const message of this.messages.values()) message.element.classList.remove("streaming");
    for (const call of this.calls.values()) {
      if (call.isOpen) call.set(status === "paused" ? "waiting" : "stopped");
    }
    if (status === "done" && text && text.trim() !== this.lastSaid?.trim()) {
      this.setMessage({ key: Symbol("answer"), text });
    }
  }

  // The stream does not say when a question lapses, but the stopped run does.
  keepOpen(pending) {
    const open = new Set(pending.map((question) => question.id));
    for (const [id, card] of this.questions) if (!open.has(id)) card.withdraw();
    for (const question of pending) {
      if (this.questions.get(question.id)?.state !== "answered") this.ask(question);
    }
  }
}

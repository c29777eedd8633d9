// One call of a tool, a node, a step or a team's member: a line that opens, with its own calls beneath.
const CALL_STATES = {
  running: ["model", "Running"],
  waiting: ["wait", "Waiting"],
  done: ["good", "Done"],
  failed: ["bad", "Failed"],
  refused: ["wait", "Refused"],
  stopped: ["plain", "Stopped"],
};
const CALL_TONES = { tool: "tool", agent: "agent" };

class CallCard {
  constructor({ kind, name }) {
    this.name = name;
    this.facts = {};
    this.preview = el("span", { class: "preview" });
    this.status = el("span");
    this.body = el("div", { class: "body" });
    this.details = el("details", { ontoggle: () => this.drawBody() },
      el("summary", {},
        el("span", { class: `kind ${CALL_TONES[kind] ?? "plain"}` }, kind),
        el("strong", {}, revealed(name)), this.preview, this.status),
      this.body);
    this.inner = el("div", { class: "inner" });
    this.element = el("div", { class: "call" }, this.details, this.inner);
  }

  get isOpen() {
    return ["running", "waiting"].includes(this.state);
  }

  set(state, facts = {}) {
    this.state = state;
    const { arguments: given, output, refused_by: guard } = Object.assign(this.facts, facts);
    const [tone, label] = CALL_STATES[state];
    this.status.className = `state ${state} ${tone}`;
    this.status.textContent = state === "refused" ? `Refused by ${guard}` : label;
    // A member's reply stands right beneath its line, and need not be said twice.
    const summary = given ?? (this.inner.querySelector(":scope > .message") ? null : output);
    fill(this.preview, summary != null && revealed(oneLine(summary)));
    this.drawBody();
  }

  // Only when it is open, as a result may be large.
  drawBody() {
    if (!this.details.open) return;
    const { arguments: given, output, error } = this.facts;
    const part = (title, value) => el("div", {}, el("h4", {}, title), valueView(value));
    const parts = [
      given != null && part("Arguments", given),
      this.state === "done" && output != null && part("Result", output),
      this.state === "failed" && part("Error", error),
      this.state === "refused" && part("Why it did not run", error),
    ];
    const nothing = this.state === "done" ? "It returned nothing." : "It has no result.";
    fill(this.body, parts.some(Boolean) ? parts : el("p", { class: "quiet" }, nothing));
  }
}

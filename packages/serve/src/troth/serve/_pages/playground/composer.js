// The box in which a message is written. Its text is kept, also over a reload, until the server has it.
class Composer {
  constructor(name, { send, stop, readPaused }) {
    Object.assign(this, { send, readPaused });
    this.open(name);
    const json = !served.takes_text;
    this.box = el("textarea", {
      rows: 1,
      dir: "auto",
      class: json && "code",
      spellcheck: String(!json),
      "aria-label": json ? "Input as JSON" : "Message",
      placeholder: json ? "The input, as JSON" : `Message ${served.name}`,
      oninput: () => this.save(),
      onkeydown: (event) => this.onKey(event),
    });
    this.box.value = this.draft.text;
    this.fault = faultLine();
    this.sendButton = button(served.converses ? "Send" : "Run", () => this.submit(), "primary");
    this.stopButton = actionButton("Stop", stop, this.fault);
    this.hold = el("div", { role: "status" });
    const hint = served.converses ? "Enter sends." : "Each message is a run of its own. Enter starts it.";
    this.element = el("div", { class: "composer" }, this.hold, this.fault,
      el("div", { class: "box" }, this.box, this.stopButton, this.sendButton),
      el("p", { class: "hint quiet" }, `${hint} Shift+Enter starts a new line.`));
    this.setRunning(false);
  }

  open(name) {
    this.storageKey = `troth-draft:${location.pathname}:${name}`;
    this.draft = JSON.parse(sessionStorage.getItem(this.storageKey)) ?? { text: "" };
  }

  rename(name) {
    sessionStorage.removeItem(this.storageKey);
    this.open(name);
    this.save();
  }

  save() {
    this.draft.text = this.box.value;
    try {
      if (this.draft.text) sessionStorage.setItem(this.storageKey, JSON.stringify(this.draft));
      else sessionStorage.removeItem(this.storageKey);
    } catch {
      // Too long for the browser's storage. It is still in the box.
    }
  }

  setRunning(running) {
    if (!running && document.activeElement === this.stopButton) this.box.focus();
    this.stopButton.hidden = !running;
    this.sendButton.hidden = running && served.converses;
  }

  // A new turn would not see the paused one, whose call could still be approved after a "no, stop".
  holdBack() {
    const why = "Not sent yet. The agent is waiting for an answer: give it first, or cancel that run.";
    const force = button("Cancel it and send", () => this.submit({ cancelsPaused: true }));
    fill(this.hold, el("div", { class: "notice trouble wait" }, el("p", {}, why), force));
  }

  endHold() {
    if (this.hold.contains(document.activeElement)) this.box.focus();
    fill(this.hold);
  }

  onKey(event) {
    // Safari ends a composition before the Enter that confirms it, and marks that key with 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    this.submit();
  }

  suggest(text) {
    const typed = this.box.value.trim();
    this.box.value = typed ? `${this.box.value}\n${text}` : text;
    this.box.focus();
    this.save();
    if (!typed) this.submit();
  }

  async submit({ cancelsPaused = false } = {}) {
    const text = this.box.value;
    if (this.sending || this.sendButton.hidden || !text.trim()) return;
    this.sending = true;
    this.fault.textContent = "";
    try {
      // The same text goes again under the same key, as a request that seemed to fail may have arrived.
      if (this.draft.attempt?.text !== text) {
        const paused = await this.readPaused();
        if (paused.length && !cancelsPaused) return this.holdBack();
        for (const run of paused) await cancelRun(run.id);
        this.draft.attempt = { text, key: randomId() };
      }
      this.endHold();
      this.save();
      const input = served.takes_text ? text.trim() : typedJson(text, "The input");
      const show = await this.send(input, this.draft.attempt.key);
      if (this.box.value.startsWith(text)) this.box.value = this.box.value.slice(text.length);
      delete this.draft.attempt;
      this.save();
      show();
    } catch (error) {
      const advice = "Send it again when the server is back: it will run only once.";
      this.fault.textContent = isOutage(error) ? `${error.message} ${advice}` : `Not sent. ${error.message}`;
    } finally {
      this.sending = false;
    }
  }
}

// One question, as both pages show it. `post(path, body)` sends its answer. `context` goes below it,
// and the agent that asks is named unless it is `servedName`.
class QuestionCard {
  constructor(question, { post, context = null, servedName = null }) {
    Object.assign(this, { question, post, servedName, kind: questionKind(question) });
    const { prompt, help, shown } = this.kind.describe(question);
    const hasPayload = shown != null && !(isRecord(shown) && !Object.keys(shown).length);
    this.badge = el("span");
    this.detail = el("span", { class: "detail quiet" });
    this.controls = el("fieldset", { class: "controls" });
    this.fault = faultLine();
    this.body = el("div", { class: "body" },
      question.note && el("p", { class: "note wait" }, revealed(question.note)),
      help && el("div", { class: "help quiet" }, help),
      hasPayload && el("div", { class: "data" }, valueView(shown)),
      this.controls,
      this.fault);
    this.element = el("section", { class: "question", "aria-label": prompt, tabindex: -1 },
      el("header", {}, this.badge, el("h3", {}, revealed(prompt)), this.detail), this.body, context);
    this.element.addEventListener("input", () => (this.typedIn = true));
    this.controls.addEventListener("click", ignoreRepeatedClick, { capture: true });
    this.offer(this.kind.ways(question));
    this.open();
  }

  // Also for a question that was out of sight while its run went on with another answer.
  open() {
    const { agent } = this.question;
    this.mark("open", "wait", this.kind.label, agent && agent !== this.servedName && `from ${agent}`);
    this.body.hidden = false;
  }

  mark(state, tone, label, detail) {
    this.state = state;
    this.element.classList.toggle("open", state === "open");
    this.badge.className = `badge ${tone}`;
    this.badge.textContent = label;
    fill(this.detail, detail && revealed(detail));
    for (const control of this.controls.querySelectorAll("button")) control.disabled = state !== "open";
  }

  offer(ways) {
    if (!ways[0].label) return fill(this.controls, this.form(ways[0]));
    const row = el("div", { class: "actions" });
    for (const way of ways) {
      const back = () => {
        this.show(row);
        chosen.focus();
      };
      // Made once, so that going back keeps what was typed.
      const form = way.form && this.form(way, back);
      const choose = () => {
        if (!form) return this.send(() => way.answer);
        this.show(form);
        form.scrollIntoView({ block: "nearest" });
        form.querySelector("input, textarea, select").focus();
      };
      const chosen = button(revealed(way.label), choose, !form && way.look);
      row.append(chosen);
    }
    this.show(row);
  }

  show(controls) {
    this.fault.textContent = "";
    fill(this.controls, controls);
  }

  form(way, back) {
    const fields = way.form();
    const onsubmit = (event) => {
      event.preventDefault();
      this.send(() => way.wrap(fields.read()));
    };
    const onkeydown = (event) => {
      if (event.isComposing) return;
      if (event.key === "Escape" && this.state === "open") back?.();
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) onsubmit(event);
    };
    const submit = el("button", { class: way.look ?? "primary" }, way.submit);
    return el("form", { onsubmit, onkeydown },
      fields.element, el("div", { class: "actions" }, submit, back && button("Back", back)));
  }

  async send(readAnswer) {
    if (this.sending || this.state !== "open") return;
    this.sending = true;
    this.fault.textContent = "";
    this.controls.setAttribute("aria-busy", "true");
    const { id, run_id: runId } = this.question;
    try {
      const answer = readAnswer();
      await this.post(runPath(runId, "/answers"), { answers: { [id]: answer } });
      this.answered(answer);
      announce(this.badge.textContent);
    } catch (error) {
      const advice = isOutage(error) ? " Try again when it is back: an answer counts only once." : "";
      this.fault.textContent = error.message + advice;
    } finally {
      this.sending = false;
      this.controls.removeAttribute("aria-busy");
    }
  }

  answered(answer) {
    if (this.state !== "answered") this.close("answered", ...this.kind.outcome(answer));
  }

  // It was answered elsewhere, or its run has moved on.
  withdraw() {
    if (this.state === "open" && !this.sending) this.close("withdrawn", "plain", "No longer open");
  }

  close(...marking) {
    // If someone else was first, what was typed stays, so that it can be copied.
    const stays = this.typedIn && !this.sending;
    if (!stays && this.body.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    this.mark(...marking);
    this.body.hidden = !stays;
  }
}

// The second half of a double click could land on a button that has only just appeared.
function ignoreRepeatedClick(event) {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

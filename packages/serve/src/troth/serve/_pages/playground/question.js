// One question, as the chat, the inbox and a run's page show it.
class QuestionCard {
  constructor(question, context = null) {
    this.question = question;
    this.kind = QUESTION_KINDS[question.kind] ?? QUESTION_KINDS.question;
    const { prompt, help, shown } = this.kind.describe(question);
    const hasPayload = shown != null && !(isRecord(shown) && !Object.keys(shown).length);
    this.badge = el("span");
    this.detail = el("span", { class: "detail quiet" });
    this.controls = el("fieldset", { class: "controls" });
    this.fault = faultLine();
    this.body = el("div", { class: "body" },
      question.note && el("p", { class: "notice wait" }, revealed(question.note)),
      help && el("div", { class: "help quiet" }, markdown(help)),
      hasPayload && el("div", { class: "data" }, valueView(shown)),
      this.controls,
      this.fault);
    this.element = el("section", { class: "question", "aria-label": prompt, tabindex: -1 },
      el("header", {}, this.badge, el("h3", {}, revealed(prompt)), this.detail), this.body, context);
    this.element.addEventListener("input", () => (this.typedIn = true));
    this.offer(this.kind.ways(question));
    this.open();
  }

  // Also for a question that was out of sight while its run went on with another answer.
  open() {
    const { agent } = this.question;
    this.mark("open", "wait", this.kind.label, agent && agent !== served.name && `from ${agent}`);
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
      const choose = (event) => {
        // The second half of a double click could land on the next question's button.
        if (!form) return event.detail < 2 && this.send(() => way.answer);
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
      await change("POST", runPath(runId, "/answers"), { body: { answers: { [id]: answer } } });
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

// Cards for the questions that polling finds. A card is never redrawn or moved, so typing is safe.
function questionList(parent, contextOf = () => null) {
  const cards = new Map();
  return (questions, { areAll = true } = {}) => {
    const open = new Map(questions.map((one) => [JSON.stringify([one.run_id, one.id, one.note]), one]));
    for (const [key, card] of cards) if (areAll && !open.has(key)) card.withdraw();
    for (const [key, question] of open) {
      const known = cards.get(key);
      const isAskedAgain = known?.state === "answered" && known.question.asked_at !== question.asked_at;
      if (known?.state === "withdrawn") known.open();
      if (known && !isAskedAgain) continue;
      cards.set(key, new QuestionCard(question, contextOf(question)));
      parent.append(cards.get(key).element); // Last, so that it pushes no button from under the pointer.
    }
  };
}

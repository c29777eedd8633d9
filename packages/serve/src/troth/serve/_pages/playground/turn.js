// One run in the chat: what was sent, what came of it, and a last line with its cost and verdict.
class Turn {
  constructor(run, { signal, onStatus }) {
    Object.assign(this, { run, signal, onStatus });
    this.transcript = new Transcript();
    this.streamed = null; // The status that the events read so far end in.
    this.ending = el("div", { class: "ending" });
    this.delay = el("div");
    this.fault = faultLine();
    this.element = el("article", { class: "turn", "aria-label": titleOf(run.input) },
      el("div", { class: "sent" }, inputView(run.input)), this.transcript.element, this.ending, this.fault);
    this.readEvents = eventReader(run.id, (event) => this.apply(event), signal);
    if (isWorking(run)) this.drawEnding();
    this.follow();
  }

  apply(event) {
    this.transcript.apply(event);
    if (event.type === "stopped") this.streamed = event.status;
    if (event.type === "queued") fill(this.delay, delayView(event.wake_at));
    if (event.type !== "resumed") return;
    fill(this.delay);
    this.streamed = null;
    if (this.shown === "interrupted") this.show({ ...this.run, status: "running" });
  }

  // Whether the run has events that were not read yet.
  get isBehind() {
    const { status, pending, updated_at: version } = this.run;
    return status !== this.streamed || version !== (this.settledVersion ?? version)
      || pending.some((question) => !this.transcript.questions.has(question.id));
  }

  async follow() {
    if (this.following) return;
    this.following = true;
    try {
      for (;;) {
        const hasNews = this.isBehind && await this.catchUp();
        if (!hasNews) {
          this.settle();
          if (hasEnded(this.run)) return;
          await nextLook(this.signal, POLL_MS);
        }
        const isFinal = hasEnded(this.run) && !this.isBehind;
        if (!isFinal) this.run = await read(runPath(this.run.id), this.signal);
      }
    } catch (error) {
      if (!this.signal.aborted) this.fail(error);
    } finally {
      this.following = false;
    }
  }

  catchUp() {
    this.settledVersion = null;
    if (isWorking(this.run) || this.run.status === "interrupted") this.show(this.run);
    return this.readEvents();
  }

  settle() {
    this.settledVersion = this.run.updated_at;
    if (!isWorking(this.run)) this.transcript.keepOpen(this.run.pending);
    this.show(this.run);
  }

  show(run) {
    this.run = run;
    if (run.status === this.shown && run.updated_at === this.shownVersion) return;
    const wasLive = Boolean(this.shown) && !isWorking(run);
    this.drawEnding();
    this.onStatus();
    if (!wasLive) return;
    noteChange();
    const news = run.text ?? run.pending[0]?.prompt ?? run.error?.message ?? "";
    announce(`${STATUSES[run.status].label}. ${oneLine(news, 600)}`);
  }

  fail(error) {
    this.run = { ...this.run, status: "unknown" };
    this.shown = this.streamed = null;
    this.transcript.keepOpen([]);
    this.fault.textContent = error.message;
    const again = async () => this.goOn(await read(runPath(this.run.id), this.signal));
    fill(this.ending, error.status !== 404 && actionButton("Load it again", again, this.fault));
    this.onStatus();
  }

  goOn(run) {
    this.run = run;
    this.follow();
  }

  drawEnding() {
    const { run } = this;
    Object.assign(this, { shown: run.status, shownVersion: run.updated_at });
    if (isWorking(run)) {
      const dots = [el("i"), el("i"), el("i")];
      return fill(this.ending, el("p", { class: "working", role: "img", "aria-label": "Working" }, dots), this.delay);
    }
    const cancel = actionButton("Cancel run", () => cancelWithConsent(run), this.fault, "link");
    fill(this.ending,
      troubleView(run, goOnButton(run, this.fault, (resumed) => this.goOn(resumed))),
      run.status === "done" && served.kind === "graph" && finalState(run),
      el("footer", { class: "facts" },
        run.status === "cancelled" && statusBadge(run.status),
        verdictSlot(run, this.signal),
        usageFacts(run).map((fact) => el("span", {}, fact)),
        el("a", { href: runAddress(run.id) }, "View run"),
        !hasEnded(run) && cancel));
  }
}

function delayView(wakeAt) {
  const words = wakeAt ? ["Sleeping until ", moment(wakeAt)] : "Waiting for a worker";
  return el("p", { class: "quiet delay" }, words);
}

function usageFacts({ usage, seconds }) {
  if (!usage.requests) return [duration(seconds)];
  const cost = usage.cost == null ? "cost unknown" : dollars(usage.cost);
  return [duration(seconds), plural(tokensOf(usage), "token"), cost];
}

function troubleView(run, action) {
  const { label, tone, why } = STATUSES[run.status];
  if (run.status !== "failed" && !why) return null;
  const reason = run.error ? errorText(run.error) : why;
  return el("div", { class: `notice trouble ${tone}` },
    el("div", {}, el("strong", {}, label), el("p", {}, reason)), action);
}

function finalState(run) {
  if (pretty(jsonOrText(run.text)) === pretty(run.output)) return null; // It is the reply already.
  const card = new CallCard({ kind: "graph", name: "Final state" });
  card.set("done", { output: run.output });
  return card.element;
}

async function cancelWithConsent(run) {
  const consequence = "It ends for good, and its questions are withdrawn. What it has done is not undone.";
  if (await confirmed("Cancel this run?", consequence, "Cancel run")) await cancelRun(run.id);
}

// One run's page: its totals, questions, input and output, verdict and waterfall.
class RunPage {
  constructor(id, signal) {
    Object.assign(this, { id, signal });
    this.parts = Object.fromEntries(
      ["head", "totals", "questions", "texts", "verdict", "waterfall"].map((name) =>
        [name, el("div", { class: `run-${name}` })]));
    this.showQuestions = questionList(this.parts.questions);
    this.actionFault = faultLine();
    const loadFault = faultLine();
    const { head, ...rest } = this.parts;
    fill(head, loading());
    this.element = el("div", { class: "sheet" },
      el("a", { class: "back", href: "#/runs" }, "← All runs"),
      head, this.actionFault, loadFault, Object.values(rest));
    poll(() => this.look(), loadFault, signal);
  }

  async look() {
    let run;
    try {
      run = await read(runPath(this.id), this.signal);
    } catch (error) {
      if (error.status !== 404) throw error;
      this.drawn = null;
      for (const part of Object.values(this.parts)) fill(part);
      return fill(this.parts.head, emptyState("There is no such run", "It may have been deleted."));
    }
    this.showQuestions(run.pending);
    fill(this.parts.totals, totalsView(run));
    // While it runs, only the totals change, so that the waterfall keeps its selection.
    const version = run.status === "running" ? run.status : `${run.status} ${run.updated_at}`;
    if (version === this.drawn) return;
    fill(this.parts.head, this.head(run));
    fill(this.parts.texts, textsView(run));
    const [verdict] = await Promise.all([readVerdict(run, this.signal), this.drawWaterfall(run)]);
    fill(this.parts.verdict, verdict.outcome && verdictView(verdict));
    this.drawn = version;
  }

  head(run) {
    const chat = (run.conversation || !served.converses) && chatAddress(run.conversation ?? run.id);
    return [
      el("div", {},
        el("h1", { dir: "auto" }, titleOf(run.input)),
        el("p", { class: "facts" }, statusBadge(run.status), el("code", {}, run.id), moment(run.created_at),
          chat && el("a", { href: chat }, "Open in chat"))),
      el("div", { class: "actions" },
        goOnButton(run, this.actionFault),
        !hasEnded(run) && actionButton("Cancel run", () => cancelWithConsent(run), this.actionFault),
        run.status !== "running" && actionButton("Delete", () => this.remove(), this.actionFault)),
    ];
  }

  async remove() {
    const consequence = "Its journal goes for good, and with it its trace and its verdict.";
    if (!await confirmed("Delete this run?", consequence, "Delete")) return;
    await change("DELETE", runPath(this.id));
    location.hash = "#/runs";
  }

  async drawWaterfall(run) {
    const fetchPage = async () =>
      (await api.send("GET", runPath(run.id, "/trace.html"), { signal: this.signal })).text();
    const srcdoc = await persistently(fetchPage, this.signal);
    const refresh = actionButton("Refresh", () => this.drawWaterfall(run), this.actionFault, "link");
    const frame = el("iframe", { title: "Waterfall", sandbox: "allow-scripts", srcdoc });
    fill(this.parts.waterfall,
      el("header", {}, el("h2", {}, "Waterfall"), run.status === "running" && refresh),
      el("div", { class: "frame" }, frame));
  }
}

function totalsView({ usage, seconds }) {
  const totals = [
    ["Running time", duration(seconds)],
    ["Model calls", count(usage.requests)],
    ["Tokens in", count(usage.input_tokens)],
    ["Tokens out", count(usage.output_tokens)],
    ["Cost", dollars(usage.cost)],
  ];
  return el("dl", {}, totals.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
}

function textsView(run) {
  const panel = (title, ...content) =>
    el("section", { "aria-label": title }, el("h2", {}, title), el("div", { class: "panel" }, content));
  const input = panel("Input", inputView(run.input));
  if (run.status !== "done") {
    const none = el("p", { class: "quiet" }, hasEnded(run) ? "None." : "None yet.");
    return [input, panel("Output", troubleView(run) ?? none)];
  }
  // A graph's state is all shown, and a team's result by its answer.
  const asText = served.converses || typeof run.output === "string";
  return [input, panel("Output", asText ? replyView(run.text ?? "") : valueView(run.output))];
}

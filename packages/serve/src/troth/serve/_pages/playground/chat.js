// The chat. Its address holds a conversation's id or, where there are no conversations, its runs' ids.
const TURNS_AT_ONCE = 20;

class Chat {
  constructor(ids, signal) {
    Object.assign(this, { ids, signal, turns: [] });
    this.log = el("div", { class: "log" });
    this.scroller = followingScroller(this.log, signal);
    this.composer = new Composer(this.draftName, {
      send: (input, key) => this.send(input, key),
      stop: () => cancelRun(this.running.run.id),
      readPaused: () => this.readPaused(),
    });
    this.element = el("div", { class: "chat" },
      threadsPanel(() => this.ids, signal),
      el("section", { "aria-label": "Chat" }, this.scroller.element, this.composer.element));
    this.loaded = this.load();
  }

  get draftName() {
    return served.converses ? this.ids[0] ?? "" : "";
  }

  get running() {
    return this.turns.findLast((turn) => isWorking(turn.run));
  }

  async load() {
    if (!this.ids.length) return fill(this.log, this.welcome());
    fill(this.log, loading());
    try {
      const runs = await this.readRuns();
      fill(this.log, !runs.length && this.welcome());
      this.showEarlier(runs);
    } catch (error) {
      const again = button("Try again", () => (this.loaded = this.load()));
      fill(this.log, emptyState("This chat cannot be loaded", error.message, again));
    }
  }

  // What was deleted since the address was saved is left out.
  async readRuns() {
    const ifThere = (path) => read(path, this.signal).catch((error) => {
      if (error.status !== 404) throw error;
    });
    if (served.converses) return (await ifThere(conversationPath(this.ids[0])))?.runs ?? [];
    return (await Promise.all(this.ids.map((id) => ifThere(runPath(id))))).filter(Boolean);
  }

  // From the server, as another tab may have added a turn or answered one.
  async readPaused() {
    if (!served.converses || !this.ids.length) return [];
    try {
      const { runs } = await authorized(() => api.json("GET", conversationPath(this.ids[0])));
      return runs.filter((run) => run.status === "paused");
    } catch (error) {
      if (error.status !== 404) throw error;
      return [];
    }
  }

  showEarlier(runs) {
    const turns = runs.slice(-TURNS_AT_ONCE).map((run) => this.turnOf(run));
    this.turns.unshift(...turns);
    this.log.prepend(...turns.map((turn) => turn.element));
    this.showStatus();
    if (runs.length <= TURNS_AT_ONCE) return;
    const earlier = button("Show earlier messages", () => {
      earlier.remove();
      this.showEarlier(runs.slice(0, -TURNS_AT_ONCE));
    }, "earlier");
    this.log.prepend(earlier);
  }

  turnOf(run) {
    return new Turn(run, { signal: this.signal, onStatus: () => this.showStatus() });
  }

  showStatus() {
    this.composer.setRunning(Boolean(this.running));
    if (!this.turns.some((turn) => turn.run.status === "paused")) this.composer.endHold();
  }

  welcome() {
    const about = served.converses ? "Send a message to begin." : "Give it an input, and watch it run.";
    const examples = served.examples.map((text) => button(text, () => this.composer.suggest(text)));
    return el("div", { class: "empty welcome" },
      el("h1", {}, served.name),
      el("p", { class: "quiet" }, served.description || about),
      examples.length > 0
        && el("div", { class: "examples", role: "group", "aria-label": "Examples" }, examples));
  }

  // Gives a function that shows the new run, for the composer to call once it has cleared itself.
  async send(input, key) {
    await this.loaded;
    // A new conversation is named by the key, so that sending again asks for the very same thing.
    const conversation = served.converses ? this.ids[0] ?? key : undefined;
    const headers = { "Idempotency-Key": key };
    const run = await change("POST", "runs", { body: { input, conversation }, headers });
    return () => {
      if (this.signal.aborted || this.turns.some((turn) => turn.run.id === run.id)) return;
      this.ids = conversation ? [conversation] : [...this.ids, run.id].slice(-TURNS_AT_ONCE);
      replaceAddress(chatAddress(...this.ids));
      this.composer.rename(this.draftName);
      this.log.querySelector(":scope > .empty")?.remove();
      this.turns.push(this.turnOf(run));
      this.log.append(this.turns.at(-1).element);
      this.showStatus();
      this.scroller.toEnd();
    };
  }
}

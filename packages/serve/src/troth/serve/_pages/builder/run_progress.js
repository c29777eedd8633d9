// Turns a run's events into the state of each node, and the edges that were taken.
class RunProgress {
  nodes = new Map();
  edges = new Set();
  steps = new Map(); // By the call's key: {name, state}.
  expected = new Set(); // Nodes that a taken edge leads to, and that have not started since.
  undecided = new Set(); // Routers that have finished. An event does not say where they led.

  constructor(spec) {
    this.spec = spec;
    this.take(edgesFrom(spec, START));
  }

  take(edges) {
    for (const edge of edges) {
      this.edges.add(edge.id);
      this.expected.add(edge.to);
    }
  }

  see(event) {
    if (event.type === "stopped") return this.stopped(event.status);
    if (event.kind !== "node") return;
    if (event.type === "call_started" && event.parent === null && nodesOf(this.spec).has(event.name)) {
      if (!this.steps.has(event.key)) this.arrive(event.name);
      this.steps.set(event.key, { name: event.name });
    }
    const step = this.steps.get(event.key);
    if (!step) return;
    const states = {
      call_started: "running",
      call_waiting: "waiting",
      call_finished: "done",
      call_failed: "failed",
    };
    step.state = states[event.type];
    this.nodes.set(step.name, step.state);
    if (step.state === "done") this.leave(step.name, event.output);
  }

  arrive(name) {
    if (this.expected.delete(name)) return;
    for (const router of this.undecided) this.decide(router, name);
    this.expected.delete(name);
  }

  decide(router, target) {
    const edges = edgesFrom(this.spec, router).filter((edge) => edge.to === target);
    if (edges.length) this.undecided.delete(router);
    this.take(edges);
  }

  leave(name, update) {
    const [node, edges] = [nodesOf(this.spec).get(name), edgesFrom(this.spec, name)];
    if (node.get("type") === "router") return this.undecided.add(name);
    if (node.get("type") !== "approval") return this.take(edges);
    const approved = listOf(update?.[writtenKey(node)]).at(-1);
    this.take(edges.filter((edge) => edge.port.id === (approved ? "next" : "rejected")));
  }

  stopped(status) {
    if (status === "done") {
      for (const router of this.undecided) this.decide(router, END);
      this.nodes.set(END, "done");
    }
    const cutOff = status === "paused" ? [] : ["running", "waiting"];
    for (const step of this.steps.values()) {
      if (cutOff.includes(step.state)) this.nodes.set(step.name, (step.state = "stopped"));
    }
  }
}

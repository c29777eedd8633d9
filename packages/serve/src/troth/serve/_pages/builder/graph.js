// A spec's graph, and the changes that can be made to it. The spec is edited in place, as it was
// read, so the keys that the builder does not know stay where they are.
const START = "@start";
const END = "@end";
const MAX_NODES = 300;
const GRAPH_KEYS = ["start", "max_steps", "merge", "nodes", "layout"];

// `keys` are those that the inspector has fields for, in the order in which they are written.
const KINDS = new Map(
  Object.entries({
    agent: {
      title: "Agent",
      about: "Asks a model",
      writes: "output",
      keys: ["type", "instructions", "model", "tools", "reads", "writes", "next"],
    },
    tool: {
      title: "Tool",
      about: "Calls a function",
      writes: "output",
      keys: ["type", "use", "arguments", "writes", "next"],
    },
    router: {
      title: "Router",
      about: "Picks one way",
      keys: ["type", "routes", "otherwise", "use", "targets"],
    },
    parallel: { title: "Parallel", about: "Runs all ways", keys: ["type", "next"] },
    approval: {
      title: "Approval",
      about: "Asks a person",
      writes: "approved",
      keys: ["type", "prompt", "shows", "writes", "next", "rejected"],
    },
  }),
);

const OPERATORS = new Map(
  Object.entries({
    equals: "is",
    not_equals: "is not",
    in: "is one of",
    contains: "contains",
    greater_than: "is above",
    less_than: "is below",
    exists: "exists",
  }),
);

const mapOf = (object) => new Map(Object.entries(object));
const graphOf = (spec) => spec.get("graph");
const nodesOf = (spec) => graphOf(spec).get("nodes");
const layoutOf = (spec) => graphOf(spec).get("layout");
const idsOf = (spec) => [START, ...nodesOf(spec).keys(), END];
const kindOf = (spec, id) => (id === START || id === END ? id.slice(1) : nodesOf(spec).get(id).get("type"));
const titleOf = (id) => (id === START ? "Start" : id === END ? "End" : id);
const targetName = (id) => (id === END ? "end" : id);
const targetId = (name) => (name === "end" ? END : name);
const operatorOf = (when) => [...OPERATORS.keys()].find((operator) => when?.has(operator));
const writtenKey = (node) => node.get("writes") ?? KINDS.get(node.get("type")).writes;

function blankSpec() {
  const layout = mapOf({ [START]: [0, 0], [END]: [0, 560] });
  return mapOf({ name: "my-graph", graph: mapOf({ nodes: new Map(), layout }) });
}

function setOrDrop(map, key, value) {
  const isEmpty = value == null || value === "" || value.length === 0 || value.size === 0;
  if (isEmpty) map.delete(key);
  else map.set(key, value);
}

// Keys that `order` lacks go in the place of its "*", or else last.
function sortKeys(map, order) {
  const rank = (key) => [order.indexOf(key), order.indexOf("*"), order.length].find((place) => place >= 0);
  const entries = [...map].sort(([a], [b]) => rank(a) - rank(b));
  map.clear();
  for (const [key, value] of entries) map.set(key, value);
}

function specYaml(spec, { layout = true } = {}) {
  const copy = structuredClone(spec);
  sortKeys(copy, ["name", "description", "model", "*", "graph"]);
  sortKeys(graphOf(copy), ["start", "*", "nodes", "layout"]);
  for (const node of nodesOf(copy).values()) {
    sortKeys(
      node,
      KINDS.get(node.get("type")).keys.flatMap((key) => (key === "reads" ? ["*", key] : key)),
    );
  }
  if (!layout) graphOf(copy).delete("layout");
  return writeYaml(copy);
}

function conditionText(when) {
  const operator = operatorOf(when);
  if (!operator || !when.get("key")) return "no condition";
  const [key, value] = [when.get("key"), when.get(operator)];
  if (operator === "exists") return `${key} ${value ? "exists" : "is absent"}`;
  const shown = listOf(value ?? "null").map((item) => (isText(item) ? item : flowYaml(item)));
  return `${key} ${OPERATORS.get(operator)} ${shown.join(", ")}`;
}

// A node's ways out. Each is the `key` of a `holder`, which names one target or `many`.
// One that `ends` leads to the end while it names none.
function portsOf(spec, id) {
  if (id === END) return [];
  if (id === START) return [{ id: "start", title: "First node", holder: graphOf(spec), key: "start" }];
  const node = nodesOf(spec).get(id);
  const port = (key, title, more) => ({ id: key, title, holder: node, key, ...more });
  switch (node.get("type")) {
    case "parallel":
      return [port("next", "Branches", { many: true })];
    case "approval":
      return [
        port("next", "If approved", { mark: "yes", label: "yes", ends: true }),
        port("rejected", "If rejected", { mark: "no", label: "no", ends: true }),
      ];
    case "router":
      if (node.has("use")) return [port("targets", "Targets", { many: true })];
      return [
        ...listOf(node.get("routes")).map((route, index) => ({
          id: `route-${index + 1}`,
          title: `Route ${index + 1}`,
          holder: route,
          key: "to",
          mark: String(index + 1),
          label: conditionText(route.get("when")),
        })),
        { id: "new-route", title: "A new route", mark: "+", holder: new Map(), key: "to" },
        port("otherwise", "Otherwise", { mark: "else", label: "otherwise", ends: true }),
      ];
    default:
      return [port("next", "Next", { ends: true })];
  }
}

const portOf = (spec, id, portId) => portsOf(spec, id).find((port) => port.id === portId);
const targetsOf = (port) => listOf(port.holder.get(port.key)).map(targetId);

function edgesFrom(spec, from) {
  return portsOf(spec, from).flatMap((port) => {
    const implied = port.ends && !targetsOf(port).length;
    return [...new Set(implied ? [END] : targetsOf(port))].map((to) => ({
      id: `${from} ${port.id} ${to}`,
      from,
      port,
      to,
      implied,
    }));
  });
}

const edgesOf = (spec) => idsOf(spec).flatMap((id) => edgesFrom(spec, id));
const isKnown = (spec, id) => id === END || nodesOf(spec).has(id);

function successorsOf(spec) {
  const known = (id) =>
    edgesFrom(spec, id)
      .map((edge) => edge.to)
      .filter((to) => isKnown(spec, to));
  return new Map(idsOf(spec).map((id) => [id, [...new Set(known(id))]]));
}

function reachableFrom(links, starts, stops = new Set()) {
  const found = new Set(starts);
  for (const id of found) if (!stops.has(id)) links.get(id).forEach((next) => found.add(next));
  return found;
}

function mayConnect(spec, from, to) {
  if (to === START) return false;
  if (from === START || kindOf(spec, from) === "parallel") return to !== END && to !== from;
  return to !== from;
}

function connect(spec, from, portId, to) {
  const port = portId === "new-route" ? addRoute(spec, from) : portOf(spec, from, portId);
  const targets = [...new Set([...targetsOf(port), to])].map(targetName);
  port.holder.set(port.key, port.many ? targets : targetName(to));
}

function disconnect(port, to) {
  const others = targetsOf(port)
    .filter((target) => target !== to)
    .map(targetName);
  setOrDrop(port.holder, port.key, port.many ? others : null);
}

// It tests what the route above it tests, or else what the node before the router wrote.
function addRoute(spec, name) {
  const routes = listOf(nodesOf(spec).get(name).get("routes"));
  const before = nodesOf(spec).get(edgesOf(spec).find((edge) => edge.to === name)?.from);
  const key = routes.at(-1)?.get("when")?.get("key") ?? (before && writtenKey(before)) ?? "input";
  nodesOf(spec)
    .get(name)
    .set("routes", [...routes, mapOf({ when: mapOf({ key, contains: "" }) })]);
  return portOf(spec, name, `route-${routes.length + 1}`);
}

function addNode(spec, node, position, stem = node.get("type")) {
  let name = stem;
  for (let number = 2; nodesOf(spec).has(name); number++) name = `${stem}_${number}`;
  nodesOf(spec).set(name, node);
  layoutOf(spec).set(name, position);
  return name;
}

function removeNode(spec, name) {
  for (const edge of edgesOf(spec)) if (edge.to === name) disconnect(edge.port, name);
  nodesOf(spec).delete(name);
  layoutOf(spec).delete(name);
}

function nameFault(name) {
  if (["end", "__start__", "__end__"].includes(name)) return `"${name}" is reserved. Choose another name.`;
  if (/^[A-Za-z_][A-Za-z0-9_-]*$/.test(name)) return null;
  return "A name has letters, digits, _ and -, and starts with a letter or _.";
}

// `incoming` are the ports that follow the node to its new name.
function renameNode(spec, old, name, incoming) {
  const renamed = (each) => (each === old ? name : each);
  for (const { holder, key, many } of incoming) {
    holder.set(key, many ? listOf(holder.get(key)).map(renamed) : renamed(holder.get(key)));
  }
  for (const part of ["nodes", "layout"]) {
    graphOf(spec).set(
      part,
      new Map([...graphOf(spec).get(part)].map(([key, value]) => [renamed(key), value])),
    );
  }
}

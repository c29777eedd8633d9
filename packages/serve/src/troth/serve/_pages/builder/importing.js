// From YAML text to a spec that the builder can draw. What it cannot draw is refused here, by line.
// What it can draw is left for validation, so that it can be put right on the canvas.
class NotAGraph extends ImportFault {
  constructor(source) {
    super('This spec has no "graph". It is one agent or a team, and the builder edits graphs.');
    this.source = source;
  }
}

// What belongs to a spec as a whole, and so stays at the top when its agent becomes a node.
const WHOLE_SPEC_KEYS = ["name", "description", "version", "model", "examples", "format", "$schema"];
const GATE_KEYS = ["gate", "max_blocks"];

function readSpec(text) {
  const { value: spec, hasComments } = readYaml(text);
  if (spec === null) throw new ImportFault("There is no YAML here.");
  if (!isMap(spec)) throw new ImportFault('A spec is a mapping, with keys such as "name" and "graph".', 1);
  if (!spec.has("graph")) throw new NotAGraph({ spec, hadComments: hasComments });
  const graph = expectMap(spec, "graph");
  expectTargets(graph, "start", false);
  if (graph.get("merge") != null) expectMap(graph, "merge");
  const nodes = expectMap(graph, "nodes");
  if (nodes.size > MAX_NODES)
    refuseKey(graph, "nodes", `has ${nodes.size}, and the builder holds ${MAX_NODES}.`);
  for (const name of nodes.keys()) checkNodeShape(nodes, name);
  completeLayout(spec);
  return { spec, hadComments: hasComments };
}

function refuseKey(map, key, fault) {
  throw new ImportFault(`"${key}" ${fault}`, keyLines.get(map)?.get(key) ?? null);
}

function expectMap(map, key) {
  if (map.get(key) == null) map.set(key, new Map());
  return isMap(map.get(key))
    ? map.get(key)
    : refuseKey(map, key, 'must be a mapping, of "key: value" lines.');
}

function expectTargets(map, key, many) {
  const value = map.get(key);
  const isName = (name) => isText(name) && !name.startsWith("@");
  if (value == null) return map.delete(key);
  if (many ? listOf(value).every(isName) : isName(value)) return map.set(key, many ? listOf(value) : value);
  refuseKey(
    map,
    key,
    many ? "must be a list of nodes' names." : "must be one node's name. For several, use a parallel node.",
  );
}

function checkNodeShape(nodes, name) {
  if (nameFault(name))
    refuseKey(nodes, name, `cannot name a node. ${nameFault(name).replace(`"${name}"`, "It")}`);
  const node = expectMap(nodes, name);
  const kinds = [...KINDS.keys()];
  if (node.get("type") == null) refuseKey(nodes, name, `needs a type: ${kinds.join(", ")}.`);
  if (!KINDS.has(node.get("type"))) {
    refuseKey(
      node,
      "type",
      `must be one of ${kinds.join(", ")}.${didYouMean(String(node.get("type")), kinds)}`,
    );
  }
  expectTargets(node, "next", node.get("type") === "parallel");
  expectTargets(node, "targets", true);
  expectTargets(node, "rejected", false);
  expectTargets(node, "otherwise", false);
  if (node.get("arguments") != null) expectMap(node, "arguments");
  const routes = node.get("routes") ?? [];
  if (!Array.isArray(routes) || !routes.every(isMap))
    refuseKey(node, "routes", 'must be a list of "when" and "to".');
  for (const route of routes) {
    expectMap(route, "when");
    expectTargets(route, "to", false);
  }
}

const isOneAgent = (spec) =>
  !spec.has("team") && ["model", "instructions", "instructions_file"].some((key) => spec.has(key));

function asOneNodeGraph(agent) {
  const part = (isTop) => [...agent].filter(([key]) => WHOLE_SPEC_KEYS.includes(key) === isTop);
  const name = isText(agent.get("name")) && !nameFault(agent.get("name")) ? agent.get("name") : "agent";
  const node = structuredClone(new Map([["type", "agent"], ...part(false), ["next", "end"]]));
  const top = new Map(part(true));
  const [limits, contract] = [node.get("limits"), node.get("contract")];
  if (isMap(limits) && limits.has("budget")) {
    top.set("limits", mapOf({ budget: limits.get("budget") }));
    limits.delete("budget");
    setOrDrop(node, "limits", limits);
  }
  // The spec's contract judges the run, and only a gate stands on an agent.
  if (isMap(contract))
    top.set("contract", new Map([...contract].filter(([key]) => !GATE_KEYS.includes(key))));
  else if (contract) top.set("contract", contract);
  if (!isMap(contract) || !contract.get("gate")) node.delete("contract");
  top.set("graph", mapOf({ start: name, nodes: new Map([[name, node]]) }));
  return readSpec(writeYaml(top)).spec;
}

function didYouMean(word, choices) {
  const distances = choices.map((choice) =>
    editDistance(word.slice(0, 60).toLowerCase(), choice.slice(0, 60).toLowerCase()),
  );
  const least = Math.min(...distances);
  return least <= Math.max(1, word.length / 3) ? ` Did you mean "${choices[distances.indexOf(least)]}"?` : "";
}

function editDistance(first, second) {
  let row = Array.from({ length: second.length + 1 }, (_, index) => index);
  for (let i = 0; i < first.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < second.length; j++) {
      next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + (first[i] === second[j] ? 0 : 1)));
    }
    row = next;
  }
  return row.at(-1);
}

// The loader's checks of a graph, as far as they need no Python. An error stops a run; a warning may not.
// The settings inside keys that have no field here, such as `toolkits`, are left to the loader.
const AGENT_KEYS = [
  "description",
  "instructions",
  "instructions_file",
  "output",
  "tool_choice",
  "middleware",
  "model",
  "tools",
  "toolkits",
  "mcp",
  "documents",
  "limits",
  "approvals",
  "checks",
  "contract",
];
const SPEC_KEYS = [
  "$schema",
  "format",
  "name",
  "version",
  "description",
  "examples",
  "model",
  "limits",
  "contract",
  "graph",
];
const MERGE_RULES = ["append", "last_wins", "first_wins"];
const VARIABLE = /\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-([^{}]*))?\})?/g;

const hasVariable = (value) => isText(value) && [...value.matchAll(VARIABLE)].some(([, name]) => name);
const isWord = (value) => isText(value) && value !== "";
const anError = (field, message) => ({ level: "error", field, message });
const aWarning = (field, message) => ({ level: "warning", field, message });

function faultsOf(spec) {
  const at = (node, faults) => [...faults].map((fault) => ({ node, ...fault }));
  const successors = successorsOf(spec);
  const faults = [
    ...at(
      START,
      graphOf(spec).get("start")
        ? linkFaults(spec, START)
        : [anError("start", "Connect it to the first node.")],
    ),
    ...at(undefined, graphFaults(spec)),
    ...[...nodesOf(spec)].flatMap(([name, node]) => at(name, nodeFaults(spec, name, node))),
    ...unreachableFaults(spec, successors),
    ...mergeConflicts(spec, successors),
    ...bypassedApprovals(spec, successors),
    ...unwrittenKeys(spec),
  ];
  return faults.sort((a, b) => a.level.localeCompare(b.level));
}

function* graphFaults(spec) {
  const [name, graph] = [spec.get("name"), graphOf(spec)];
  if (!isWord(name) || name.length > 200 || UNPRINTABLE.test(name))
    yield anError("name", "It needs a name, of one short line.");
  const steps = graph.get("max_steps") ?? 1;
  if (!hasVariable(steps) && !(isNumber(steps) && isWhole(steps) && steps > 0)) {
    yield anError("max_steps", "The most steps must be a whole number above 0.");
  }
  for (const [key, rule] of graph.get("merge") ?? []) {
    if (!MERGE_RULES.includes(rule) && !hasVariable(rule))
      yield anError(`merge ${key}`, `The rule for "${key}" must be one of ${MERGE_RULES.join(", ")}.`);
  }
  for (const key of spec.keys()) {
    if (AGENT_KEYS.includes(key) && !SPEC_KEYS.includes(key))
      yield anError("others", `In a graph, "${key}" goes on an agent node.`);
  }
  yield* unknownKeys(spec, [...SPEC_KEYS, ...AGENT_KEYS], "others");
  yield* unknownKeys(graph, GRAPH_KEYS, "graph-others");
  yield* modelFaults(spec.get("model"));
  yield* textFaults(new Map([...spec].filter(([key]) => key !== "graph")), ["description"]);
}

function* unknownKeys(map, known, field) {
  for (const key of map.keys()) {
    if (!known.includes(key)) yield anError(field, `"${key}" means nothing here.${didYouMean(key, known)}`);
  }
}

function* textFaults(map, textKeys) {
  const textsIn = (value) =>
    isCollection(value) ? [...value.values()].flatMap(textsIn) : [value].filter(isText);
  for (const [key, value] of map) {
    const texts = textsIn(value);
    if (texts.some((text) => text.match(VARIABLE)?.includes("${"))) {
      yield anError(key, "Write a variable as ${NAME} or ${NAME:-default}, and a literal ${ as $${.");
    }
    if (texts.some((text) => text.includes("\0"))) yield anError(key, "Text cannot hold a NUL. Remove it.");
    if (textKeys.includes(key) && !isText(value)) yield anError(key, `"${key}" must be text.`);
  }
}

function* modelFaults(model) {
  if (model === undefined) return;
  const settings = isMap(model) ? model : mapOf({ use: model });
  const [name, key] = [settings.get("use"), settings.get("api_key")];
  if (settings.has("python")) {
    if (settings.size > 1) yield anError("model", "A model that is a Python object takes no other settings.");
    yield* referenceFaults(settings.get("python"), "model");
  } else if (!isWord(name) || !(hasVariable(name) || /^[^:]+:./.test(name))) {
    yield anError("model", "Write the model as PREFIX:NAME, such as ollama:qwen3.");
  }
  if (isText(key) && key.length >= 8 && !hasVariable(key)) {
    yield aWarning("api_key", "A secret does not belong in a spec. Write ${NAME}, and set that variable.");
  }
}

function* referenceFaults(reference, field) {
  if (!isWord(reference) || !(hasVariable(reference) || /^.+:[^:]+$/.test(reference))) {
    yield anError(field, "Name its function, as FILE.py:NAME.");
  }
}

function* keysFaults(node, field, least) {
  const keys = listOf(node.get(field));
  if (node.has(field) && (keys.length < least || !keys.every(isWord)))
    yield anError(field, `"${field}" takes state keys.`);
}

const KIND_CHECKS = {
  *agent(spec, node) {
    if (!node.has("model") && !spec.has("model")) {
      yield {
        ...anError("model", "It has no model. Give it one, or give the graph one."),
        fix: { field: "model" },
      };
    }
    yield* modelFaults(node.get("model"));
    yield* keysFaults(node, "reads", 1);
    if (isText(node.get("instructions")) && /^\S+\.(md|txt)$/i.test(node.get("instructions").trim()))
      yield anError("instructions", 'This is the text itself. For a file, put "instructions_file" in More settings.');
    if (node.has("instructions_file") && !isWord(node.get("instructions_file")))
      yield anError("others", '"instructions_file" must be the path of a file.');
    if (node.has("instructions_file") && node.has("instructions"))
      yield anError("instructions", 'It has "instructions_file" too, under More settings. Keep one of them.');
  },
  *tool(spec, node) {
    yield* referenceFaults(node.get("use"), "use");
    for (const [index, [name, source]] of [...(node.get("arguments") ?? [])].entries()) {
      if (!name) yield anError(`argument-${index + 1}-name`, `Argument ${index + 1} needs a name.`);
      if (isWord(source) || (isMap(source) && source.size === 1 && source.has("value"))) continue;
      yield anError(`argument-${index + 1}`, `The argument "${name}" needs a state key, or a fixed value.`);
    }
  },
  *router(spec, node) {
    if (node.has("use")) {
      yield* referenceFaults(node.get("use"), "use");
      if (!node.get("targets")?.length)
        yield anError("targets", "Connect it to each node that its function may choose.");
    } else if (!node.get("routes")?.length)
      yield aWarning("routes", "It has no routes, so it always goes the same way.");
    if (node.has("use") ? node.has("routes") || node.has("otherwise") : node.has("targets")) {
      yield anError("decides", "It mixes routes with a function's keys. Choose one way to decide.");
    }
    for (const [index, route] of listOf(node.get("routes")).entries()) yield* routeFaults(route, index + 1);
  },
  *parallel(spec, node) {
    if (listOf(node.get("next")).length < 2) yield anError("next", "Connect it to two or more nodes.");
  },
  *approval(spec, node) {
    if (!node.get("prompt")) yield anError("prompt", "Write the question that it asks.");
    yield* keysFaults(node, "shows", 0);
  },
};

function* nodeFaults(spec, name, node) {
  const kind = node.get("type");
  yield* KIND_CHECKS[kind](spec, node);
  yield* linkFaults(spec, name);
  yield* unknownKeys(node, [...KINDS.get(kind).keys, ...(kind === "agent" ? AGENT_KEYS : [])], "others");
  yield* textFaults(node, ["instructions", "description", "prompt"]);
  if (node.has("writes") && (!isWord(node.get("writes")) || node.get("writes").includes("."))) {
    yield anError("writes", "It writes one plain key, with no dots.");
  }
}

function* routeFaults(route, number) {
  const [when, field, title] = [route.get("when"), `route-${number}`, `Route ${number}`];
  const operators = [...OPERATORS.keys()].filter((operator) => when.has(operator));
  const [operator, value] = [operators[0], when.get(operators[0])];
  if (!isWord(when.get("key"))) yield anError(`${field}-key`, `${title} needs the key that it tests.`);
  if (operators.length !== 1) yield anError(`${field}-test`, `${title} needs exactly one test.`);
  if (!route.get("to")) yield anError(field, `${title} leads nowhere. Connect it.`);
  yield* unknownKeys(when, ["key", ...OPERATORS.keys()], `${field}-test`);
  yield* unknownKeys(route, ["when", "to"], field);
  const needs = (what) => anError(`${field}-value`, `${title} needs ${what}.`);
  if (hasVariable(value)) return;
  if (operator?.endsWith("_than") && !isNumber(value)) yield needs("a number");
  if (operator === "exists" && typeof value !== "boolean") yield needs("true or false");
  if (operator === "contains" && value === "")
    yield aWarning(`${field}-value`, `${title} has no value, so any text fits.`);
}

function* linkFaults(spec, id) {
  for (const { port, to } of edgesFrom(spec, id)) {
    if (hasVariable(to)) yield aWarning(port.id, `It leads to ${to}, which the builder cannot follow.`);
    else if (id === START && to === END) yield anError(port.id, "It must lead to a node.");
    else if (!isKnown(spec, to)) {
      yield anError(port.id, `There is no node "${to}".${didYouMean(to, [...nodesOf(spec).keys(), "end"])}`);
    }
  }
}

// A "no" ends only its own branch, and a join runs if any branch comes to it.
function* bypassedApprovals(spec, successors) {
  const ofKind = (kind) => [...nodesOf(spec)].filter(([, node]) => node.get("type") === kind);
  const gates = ofKind("approval");
  const earlier = new Map([...successors.keys()].map((id) => [id, []]));
  for (const [id, targets] of successors) targets.forEach((to) => earlier.get(to).push(id));
  const told = new Set();
  for (const [fork] of gates.length ? ofKind("parallel") : []) {
    for (const head of successors.get(fork)) {
      const others = successors.get(fork).filter((other) => other !== head);
      const branch = reachableFrom(successors, [head], new Set([fork]));
      for (const [gate, node] of gates.filter(([name]) => branch.has(name) && !told.has(name))) {
        const stops = new Set([fork, gate]);
        const onward = (start) => reachableFrom(successors, successors.has(start) ? [start] : [], stops);
        // A branch that joins this one before the approval waits for it too.
        const leadingThere = reachableFrom(earlier, [gate], new Set([fork]));
        const before = onward(head).intersection(leadingThere).union(stops);
        const guarded = onward(node.get("next")).difference(onward(node.get("rejected"))).difference(before);
        guarded.delete(END);
        const [bypassed] = reachableFrom(successors, others, before).intersection(guarded);
        if (!bypassed) continue;
        told.add(gate);
        const fault = `Another branch of ${fork} leads to ${bypassed}, even after a "no".`;
        const cure = 'Ask after the branches join, or if that is meant, lead "no" there too.';
        yield { node: gate, ...anError("next", `${fault} ${cure}`) };
      }
    }
  }
}

// Only once the other links are sound, as one slip would otherwise be told for each node after it.
function unreachableFaults(spec, successors) {
  if (!successors.get(START).length || edgesOf(spec).some((edge) => !isKnown(spec, edge.to))) return [];
  const reached = reachableFrom(successors, [START]);
  const lost = [...nodesOf(spec).keys()].filter((name) => !reached.has(name));
  return lost.map((node) => ({
    node,
    ...anError(null, "Nothing leads here from Start. Connect it, or delete it."),
  }));
}

// Models and agents, as Python. `where` names the place of a key that has to be refused.
const AGENT_COUNTS = ["max_turns", "max_repairs", "max_parallel_tools"];

function modelInPython(py, model, where) {
  const settings = isMap(model) ? model : mapOf({ use: model });
  if (settings.has("python")) return py.reference(settings.get("python"));
  const known = [
    "use",
    "base_url",
    "api_key",
    "headers",
    "retries",
    "timeout",
    "options",
    "temperature",
    "max_tokens",
    "price",
  ];
  py.refuseOthers(settings, known, `${where}model.`);
  const options = new Map(
    [...mapAt(py, settings, "options", `${where}model.`)].map(([key, value]) => [key, py.value(value)]),
  );
  for (const [key, type] of [
    ["temperature", "float"],
    ["max_tokens", "int"],
  ]) {
    if (settings.has(key)) options.set(key, py.number(settings.get(key), type));
  }
  const price = mapAt(py, settings, "price", `${where}model.`);
  const rates = ["input", "output", "cache_read", "cache_write"];
  py.refuseOthers(price, rates, `${where}model.price.`);
  return py.call("connect", [py.value(settings.get("use"))], {
    ...namedFrom(settings, ["base_url", "api_key", "headers"], (value) => py.value(value)),
    retries: py.number(settings.get("retries"), "int"),
    timeout: py.number(settings.get("timeout"), "float"),
    price: price.size
      ? py.call(
          "Price",
          [],
          namedFrom(price, rates, (rate) => py.number(rate, "float")),
        )
      : undefined,
    options: options.size ? pyDict([...options]) : undefined,
  });
}

function mapAt(py, map, key, where) {
  if (map.has(key) && !isMap(map.get(key))) py.refuse(where + key);
  return isMap(map.get(key)) ? map.get(key) : new Map();
}

const namedFrom = (map, keys, write) => Object.fromEntries(keys.map((key) => [key, write(map.get(key))]));

// `sharedModel` gives the name of the graph's model.
function agentInPython(py, name, node, sharedModel) {
  const where = `${name}: `;
  const known = ["description", "output", "tool_choice", "limits", "approvals", ...KINDS.get("agent").keys];
  py.refuseOthers(node, known, where);
  const limits = mapAt(py, node, "limits", where);
  py.refuseOthers(limits, [...AGENT_COUNTS, "max_tries", "timeout"], `${where}limits.`);
  const tools = listOf(node.get("tools")).map((entry) => toolInPython(py, entry, `${where}tools`));
  const model = node.has("model") ? modelInPython(py, node.get("model"), where) : sharedModel();
  return py.call("Agent", [model], {
    name: { text: name },
    ...namedFrom(node, ["description", "instructions", "tool_choice"], (value) => py.value(value)),
    tools: tools.length ? pyList(tools) : undefined,
    output: outputInPython(py, node.get("output")),
    middleware: guardsInPython(py, node, limits, where),
    ...namedFrom(limits, AGENT_COUNTS, (count) => py.number(count, "int")),
  });
}

function outputInPython(py, output) {
  if (output === undefined) return undefined;
  return isText(output) ? py.reference(output) : py.call("shaped_like", [py.value(output)]);
}

function toolInPython(py, entry, where) {
  const settings = isMap(entry) ? entry : mapOf({ use: entry });
  const [use, plain] = [settings.get("use"), ["name", "description", "idempotent", "polling"]];
  py.refuseOthers(settings, ["use", "retry", "timeout", ...plain], `${where}.`);
  if (!isWord(use)) return py.refuse(where);
  if (!/:[^/\\]+$/.test(use)) {
    if (settings.size > 1) return py.refuse(`${where}: options for all of ${use}`);
    return {
      head: "*",
      value: py.call("load_tools", [pyCall(`${py.use("HERE")}.joinpath`, [py.text(use)])]),
    };
  }
  if (settings.size === 1) return py.reference(use);
  for (const flag of ["idempotent", "polling"])
    if (isText(settings.get(flag))) py.refuse(`${where}.${flag}, as text`);
  return py.call("tool", [py.reference(use)], {
    ...namedFrom(settings, plain, (value) => py.value(value)),
    retry: py.number(settings.get("retry"), "int"),
    timeout: py.number(settings.get("timeout"), "float"),
  });
}

function guardsInPython(py, node, limits, where) {
  const tries = limits.get("max_tries");
  if (tries !== undefined && !isNumber(tries)) py.refuse(`${where}limits.max_tries, unless it is a number`);
  const defaults = py.call("default_guards", [], { max_tries: py.value(tries) });
  const more = [
    limits.has("timeout") && py.call("Timeout", [py.number(limits.get("timeout"), "float")]),
    node.has("approvals") && policyInPython(py, mapAt(py, node, "approvals", where), `${where}approvals.`),
  ].filter(Boolean);
  return more.length ? pyList([{ head: "*", value: defaults }, ...more]) : defaults;
}

function policyInPython(py, approvals, where) {
  const actions = ["allow", "ask", "deny"];
  py.refuseOthers(approvals, [...actions, "default"], where);
  for (const action of actions) {
    if (!listOf(approvals.get(action)).every(isText))
      py.refuse(`${where}${action}, unless it only names tools`);
  }
  const rules = namedFrom(approvals, actions, (names) => py.value(names && listOf(names)));
  return py.call("Policy", [], { ...rules, default: py.value(approvals.get("default")) });
}

// Models and agents, as Python. `where` names the place of a key that has to be refused.
const RULE_ACTIONS = ["allow", "ask", "deny"];
const AGENT_COUNTS = ["max_turns", "max_repairs", "tool_concurrency"];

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
  const known = ["description", "instructions_file", "output", "tool_choice", "limits", "approvals"];
  py.refuseOthers(node, [...known, ...KINDS.get("agent").keys], where);
  const limits = mapAt(py, node, "limits", where);
  py.refuseOthers(limits, [...AGENT_COUNTS, "max_tries", "timeout"], `${where}limits.`);
  const tools = listOf(node.get("tools")).map((entry) => toolInPython(py, entry, `${where}tools`));
  const model = node.has("model") ? modelInPython(py, node.get("model"), where) : sharedModel();
  return py.call("Agent", [model], {
    name: { text: name },
    ...namedFrom(node, ["description", "instructions", "tool_choice"], (value) => py.value(value)),
    ...(node.has("instructions_file") && {
      instructions: py.call("read_beside", [py.text(node.get("instructions_file"))]),
    }),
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
  for (const flag of ["idempotent", "polling"]) {
    if (settings.has(flag) && typeof settings.get(flag) !== "boolean")
      py.refuse(`${where}.${flag}, unless it is true or false`);
  }
  const options = {
    ...namedFrom(settings, plain, (value) => py.value(value)),
    retry: py.number(settings.get("retry"), "int"),
    timeout: py.number(settings.get("timeout"), "float"),
  };
  return { head: "*", value: py.call("with_options", [py.reference(use)], options) };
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
  py.refuseOthers(approvals, [...RULE_ACTIONS, "default"], where);
  for (const action of RULE_ACTIONS) {
    if (!listOf(approvals.get(action)).every(isText))
      py.refuse(`${where}${action}, unless it only names tools`);
  }
  const rules = namedFrom(approvals, RULE_ACTIONS, (names) => py.value(names && listOf(names)));
  return py.call("Policy", [], { ...rules, default: py.value(approvals.get("default")) });
}

// The page cannot see the tools' names, so the file checks them when it is imported.
function checkRulesInPython(py, agent, approvals) {
  const names = isMap(approvals) ? RULE_ACTIONS.flatMap((action) => listOf(approvals.get(action))) : [];
  if (names.length) py.setup.push(pyLines("", py.call("require_tools", [agent, py.value(names)])));
}

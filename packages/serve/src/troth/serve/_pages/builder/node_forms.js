// The fields of each kind of node, and of the graph itself.
const writesField = (node, hint) =>
  textField("Writes", node, "writes", { placeholder: KINDS.get(node.get("type")).writes, hint });

const NODE_FORMS = {
  agent: (name, node) => [
    textField("Instructions", node, "instructions", { rows: 4, code: false }),
    el(
      "div",
      { class: "pair" },
      keysField("Reads", node, "reads", { placeholder: "input" }),
      writesField(node),
    ),
    portField(name, "next"),
    ...modelFields(node, "The graph's model"),
    toolsField(node),
  ],
  tool: (name, node) => [
    textField("Function", node, "use", {
      placeholder: "tools.py:refund",
      hint: "FILE.py:NAME, or package.module:NAME.",
    }),
    group(
      "Arguments",
      [...(node.get("arguments") ?? [])].map(([parameter], index) => argumentRow(node, parameter, index + 1)),
      addButton("Add an argument", "arguments", () => addArgument(node)),
    ),
    writesField(node),
    portField(name, "next"),
  ],
  router: (name, node) => [
    labelled(
      "Decides by",
      selectControl(
        "decides",
        [
          ["routes", "Conditions"],
          ["use", "A Python function"],
        ],
        node.has("use") ? "use" : "routes",
        (way) => switchRouter(name, node, way),
      ),
    ),
    ...(node.has("use") ? functionRouterFields(name, node) : routeFields(name, node)),
  ],
  parallel: (name) => [portField(name, "next")],
  approval: (name, node) => [
    textField("Question", node, "prompt", { rows: 2, code: false }),
    keysField("Shows", node, "shows", {
      placeholder: "input, category",
      hint: "The keys that the person sees.",
    }),
    writesField(node, "It gets true or false."),
    el("div", { class: "pair" }, portField(name, "next"), portField(name, "rejected")),
  ],
};

function nameField(first) {
  let name = first;
  // Fixed now, so that typing through a name that some edge lacks does not take that edge along.
  const incoming = edgesOf(editor.spec)
    .filter((edge) => edge.to === name)
    .map((edge) => edge.port);
  const write = (text) => {
    const isTaken = text !== name && nodesOf(editor.spec).has(text);
    const fault = isTaken ? `There is a node "${text}" already.` : nameFault(text);
    const next = fault ? first : text; // And not the half of it that was typed on the way.
    renameNode(editor.spec, name, next, incoming);
    editor.unapplied = [...editor.unapplied.filter(({ node }) => node !== name), ...unappliedAs(name, next)];
    name = next;
    editor.selection = { node: name };
    return fault;
  };
  return textControl("name", name, write, { maxlength: 64 });
}

function nodeForm(name) {
  const node = nodesOf(editor.spec).get(name);
  const { keys } = KINDS.get(node.get("type"));
  const others = otherKeysField("More settings (YAML)", "others", node, keys, "limits: {max_turns: 10}");
  const wantsOthers = node.get("type") === "agent" || others.open;
  return [
    labelled("Name", nameField(name)),
    el("div", { id: "node-fields" }, nodeFields(name)),
    wantsOthers && others,
  ];
}

const nodeFields = (name) => NODE_FORMS[kindOf(editor.spec, name)](name, nodesOf(editor.spec).get(name));

function toolsField(node) {
  const lines = listOf(node.get("tools")).map(valueText).join("\n");
  const write = (text) =>
    setOrDrop(
      node,
      "tools",
      text
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean)
        .map(typedValue),
    );
  return labelled(
    "Tools",
    textControl("tools", lines, write, { rows: 2, placeholder: "tools.py:get_order" }),
    "One to a line.",
  );
}

function addArgument(node) {
  const given = node.get("arguments") ?? new Map();
  let number = given.size + 1;
  while (given.has(`argument_${number}`)) number += 1;
  node.set("arguments", given.set(`argument_${number}`, "input"));
  return `argument-${given.size}-name`;
}

function argumentRow(node, first, number) {
  let parameter = first;
  const source = node.get("arguments").get(parameter);
  const set = (value) => void node.get("arguments").set(parameter, value);
  const rename = (text) => {
    if (text !== parameter && node.get("arguments").has(text))
      return `There is an argument "${text}" already.`;
    node.set(
      "arguments",
      new Map([...node.get("arguments")].map(([key, value]) => [key === parameter ? text : key, value])),
    );
    parameter = text;
  };
  const remove = () =>
    editor.change(() => {
      node.get("arguments").delete(parameter);
      setOrDrop(node, "arguments", node.get("arguments"));
    });
  const [field, named] = [`argument-${number}`, (part) => ({ "aria-label": `Argument ${number} ${part}` })];
  const name = textControl(`${field}-name`, parameter, rename, named("name"));
  return card(
    [name, iconButton("remove", `Remove argument ${number}`, remove)],
    sourceControls(field, source, set, named),
  );
}

const card = (...rows) =>
  el(
    "div",
    { class: "card" },
    rows.map((row) => el("div", { class: "row" }, row)),
  );

function sourceControls(field, source, set, named) {
  const ways = Object.entries({ key: "From key", value: "Fixed value" });
  const choose = (way) => set(way === "key" ? "input" : mapOf({ value: "" }));
  const setValue = (text) => set(mapOf({ value: typedValue(text) }));
  return [
    selectControl(`${field}-source`, ways, isMap(source) ? "value" : "key", choose, named("source")),
    isMap(source)
      ? textControl(field, valueText(source.get("value")), setValue, named("value"))
      : textControl(field, source, (text) => set(text.trim()), { ...named("key"), list: "state-keys" }),
  ];
}

// The connections stay, as far as the other way can hold them.
function switchRouter(name, node, way) {
  const targets = [...new Set(edgesFrom(editor.spec, name).map((edge) => edge.to))];
  for (const key of ["routes", "otherwise", "use", "targets"]) node.delete(key);
  if (way === "use") node.set("use", "").set("targets", targets.map(targetName));
  else
    targets.forEach((to, index) =>
      connect(editor.spec, name, index < targets.length - 1 ? "new-route" : "otherwise", to),
    );
}

function functionRouterFields(name, node) {
  const control = textControl("use", node.get("use"), (text) => node.set("use", text.trim()), {
    placeholder: "routes.py:pick",
  });
  return [
    labelled("Function", control, "It takes the state, and returns a node's name or end."),
    portField(name, "targets"),
  ];
}

function routeFields(name, node) {
  return [
    group(
      "Routes",
      listOf(node.get("routes")).map((_, index) => routeCard(name, node.get("routes"), index)),
      addButton("Add a route", "routes", (spec) => `${addRoute(spec, name).id}-key`),
      el("small", {}, "The first that holds wins."),
    ),
    portField(name, "otherwise"),
  ];
}

function routeCard(name, routes, index) {
  const [when, port] = [routes[index].get("when"), portOf(editor.spec, name, `route-${index + 1}`)];
  const named = (part) => ({ "aria-label": `${port.title} ${part}` });
  const operator = operatorOf(when);
  const raise = () => editor.change(() => routes.splice(index - 1, 0, ...routes.splice(index, 1)));
  const remove = () => editor.change(() => routes.splice(index, 1));
  const operators = [...(operator ? [] : [["", "Choose"]]), ...OPERATORS];
  const setKey = (text) => when.set("key", text.trim());
  const choose = (chosen) => setOperator(when, chosen);
  return card(
    [
      el("b", {}, `${index + 1}. If`),
      textControl(`${port.id}-key`, when.get("key"), setKey, { ...named("key"), list: "state-keys" }),
      index > 0 && iconButton("up", `Move route ${index + 1} up`, raise),
      iconButton("remove", `Remove route ${index + 1}`, remove),
    ],
    [
      selectControl(`${port.id}-test`, operators, operator ?? "", choose, named("test")),
      operator && operandControl(`${port.id}-value`, when, operator, named("value")),
    ],
    [el("b", {}, "go to"), targetControl(name, port, named("target"))],
  );
}

function setOperator(when, operator) {
  const kept =
    operatorOf(when) === "exists" ? [] : listOf(when.get(operatorOf(when))).filter((item) => item !== "");
  for (const old of OPERATORS.keys()) when.delete(old);
  when.set(operator, operator === "exists" ? true : operator === "in" ? kept : (kept[0] ?? ""));
}

function operandControl(field, when, operator, attributes) {
  const value = when.get(operator);
  if (operator === "exists") {
    const write = (chosen) => when.set(operator, chosen === "true");
    return selectControl(
      field,
      [
        ["true", "yes"],
        ["false", "no"],
      ],
      String(value),
      write,
      attributes,
    );
  }
  const [text, read, placeholder] =
    operator === "in"
      ? [listText(listOf(value)), typedList, "red, green"]
      : [valueText(value), typedValue, "value"];
  return textControl(field, text, (typed) => when.set(operator, read(typed)), { ...attributes, placeholder });
}

function graphForm() {
  const [spec, graph] = [editor.spec, graphOf(editor.spec)];
  const steps = (text) => setOrDrop(graph, "max_steps", typedValue(text.trim()));
  const moreOfGraph = otherKeysField("More graph settings (YAML)", "graph-others", graph, GRAPH_KEYS, "");
  return [
    textField("Name", spec, "name"),
    textField("Description", spec, "description", { rows: 2, code: false }),
    ...modelFields(spec, "ollama:qwen3"),
    el(
      "div",
      { class: "pair" },
      portField(START, "start"),
      labelled("Most steps", textControl("max_steps", graph.get("max_steps"), steps, { placeholder: "100" })),
    ),
    mergeFields(graph),
    otherKeysField(
      "More settings (YAML)",
      "others",
      spec,
      ["name", "description", "model", "graph"],
      "examples: [Hello]",
    ),
    moreOfGraph.open && moreOfGraph,
  ];
}

function mergeFields(graph) {
  const rules = graph.get("merge") ?? new Map();
  const keys = new Set([
    ...[...nodesOf(editor.spec).values()].map(writtenKey).filter(isText),
    ...rules.keys(),
  ]);
  const choices = [
    ["", "No rule"],
    ["append", "Append to a list"],
    ["last_wins", "Last wins"],
    ["first_wins", "First wins"],
  ];
  const rows = [...keys].map((key) =>
    labelled(
      key,
      selectControl(`merge ${key}`, choices, rules.get(key) ?? "", (rule) => {
        setOrDrop(rules, key, rule);
        setOrDrop(graph, "merge", rules);
      }),
    ),
  );
  const isWanted = rules.size > 0 || editor.faults.some((fault) => fault.field === "writes");
  const about = el("small", {}, "For a key that is written more than once.");
  return keys.size > 0 && folded("Merge rules", isWanted, el("div", { class: "field merges" }, about, rows));
}

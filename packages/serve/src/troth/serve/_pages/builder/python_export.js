// A graph with no errors as a Python file that needs no spec, or else the keys that it cannot express.
const BODY = "    ";

function writePython(spec, file) {
  const py = new PythonModule();
  py.refuseOthers(
    spec,
    SPEC_KEYS.filter((key) => !["limits", "contract"].includes(key)),
    "Graph: ",
  );
  let model;
  const sharedModel = () => {
    model ??= modelInPython(py, spec.get("model"), "Graph: ");
    return (model = isText(model) ? model : py.define("model", model));
  };
  const parts = [...nodesOf(spec)].map(([name, node]) =>
    PYTHON_NODES[node.get("type")](new PythonNode(py, spec, name), node, sharedModel),
  );
  const wiring = [
    pyLines("graph = ", graphInPython(py, spec)),
    ...parts.map(({ name, body }) => pyLines("", pyCall("graph.add_node", [{ text: name }, body]))),
    [""],
    pyLines("", pyCall("graph.add_edge", [py.use("START"), targetInPython(py, graphOf(spec).get("start"))])),
    ...parts.flatMap(({ links }) => links.map((link) => pyLines("", link))),
  ];
  if (spec.has("examples")) py.setup.unshift(pyLines("EXAMPLES = ", py.value(listOf(spec.get("examples")))));
  const about = [
    `The graph ${spec.get("name")}.`,
    spec.get("description") ?? "",
    `Run it with: ${runCommand(file)}`,
  ];
  const constants = py.helperTexts(true).join("\n");
  const top = [pyDocstring(about), py.importText(), constants].filter(Boolean).join("\n\n");
  const setup = py.setup.map((lines) => lines.join("\n")).join("\n\n");
  const helpers = py.helperTexts(false);
  const blocks = [
    ...(helpers.length ? [top, ...helpers, setup] : [[top, setup].filter(Boolean).join("\n\n")]),
    ...parts.flatMap(({ functions }) => functions),
    wiring.flat().join("\n"),
  ];
  return { text: `${blocks.filter(Boolean).join("\n\n\n")}\n`, refused: [...new Set(py.refused)] };
}

const runCommand = (file) => `troth run ${file}:graph '{"input": "TEXT"}'`;

// Not the name of a file that it imports, which saving it would overwrite.
function pythonFileName(spec, stem) {
  const isTaken = specYaml(spec).includes(`${stem}.py`) || PYTHON_STANDARD_MODULES.has(stem);
  return `${stem}${isTaken ? "_graph" : ""}.py`;
}

function graphInPython(py, spec) {
  const [graph, version] = [graphOf(spec), spec.get("version")];
  const merge = [...(graph.get("merge") ?? [])].map(([key, rule]) => [
    key,
    hasVariable(rule)
      ? py.refuse(`Graph: a variable in merge.${key}`)
      : `${py.use("MergePolicy")}.${rule.toUpperCase()}`,
  ]);
  return py.call("AgentGraph", ["dict"], {
    name: py.value(spec.get("name")),
    version: version === undefined ? undefined : py.text(String(version)),
    max_steps: py.number(graph.get("max_steps"), "int"),
    merge: merge.length ? pyDict(merge) : undefined,
  });
}

function targetInPython(py, target) {
  if (hasVariable(target)) return py.refuse(`An edge to ${target}`);
  return targetId(target) === END ? py.use("END") : { text: target };
}

// One node's functions, and the calls that link it to others.
class PythonNode {
  functions = [];
  links = [];

  constructor(py, spec, name) {
    Object.assign(this, { py, spec, name });
    this.key = writtenKey(nodesOf(spec).get(name));
    this.rule = graphOf(spec).get("merge")?.get(this.key);
    if (this.key?.includes("${")) py.refuse(`${name}: a variable in writes`);
  }

  define(keyword, wish, lines) {
    const name = this.py.claim(wish);
    this.functions.push([`${keyword} ${name}(state):`, ...lines].join("\n"));
    return name;
  }

  // Runs `lines`, and writes `result` to the node's key.
  does(lines, result) {
    const update = pyDict([[this.key, this.rule === "append" ? pyList([result]) : result]]);
    this.body = this.define("async def", `${this.name}_node`, [
      ...lines,
      ...pyLines(`${BODY}return `, update),
    ]);
    return this;
  }

  passes() {
    this.body = this.py.use("change_nothing");
    return this;
  }

  read(path) {
    if (/[.$]/.test(path) || path.length > 40) return this.py.call("need", ["state", this.py.text(path)]);
    return `state[${pyString(path)}]`;
  }

  goesOn() {
    const edge = ({ to }) => pyCall("graph.add_edge", [{ text: this.name }, targetInPython(this.py, to)]);
    this.links = edgesFrom(this.spec, this.name).map(edge);
    return this;
  }

  // `cases` are pairs of a test and its target. A test is an expression, with `not` if it is negated.
  routes(cases, otherwise) {
    const returns = (margin, target) => `${margin}return ${pyFlat(targetInPython(this.py, target ?? "end"))}`;
    const lines = cases.flatMap(([test, to]) => [
      ...pyLines(`${BODY}if `, test, ":"),
      returns(BODY + BODY, to),
    ]);
    const choose = this.define("def", `after_${this.name}`, [...lines, returns(BODY, otherwise)]);
    const targets = new Set(edgesFrom(this.spec, this.name).map((edge) => edge.to));
    return this.router(choose, pyList([...targets].map((to) => targetInPython(this.py, to))));
  }

  router(choose, targets) {
    this.links = [pyCall("graph.add_router", [{ text: this.name }, choose], { targets })];
    return this;
  }
}

const PYTHON_NODES = {
  agent(part, node, sharedModel) {
    const { py, name } = part;
    const agent = py.define(`${name}_agent`, agentInPython(py, name, node, sharedModel));
    checkRulesInPython(py, agent, node.get("approvals"));
    const paths = listOf(node.get("reads") ?? "input");
    if (
      paths.length > 1 &&
      (new Set(paths).size < paths.length || paths.some((path) => path.includes("${")))
    ) {
      py.refuse(`${name}: a variable or a repeated key in reads`);
    }
    const prompt =
      paths.length === 1
        ? py.call("as_text", [part.read(paths[0])])
        : py.call("labelled", [pyDict(paths.map((path) => [path, part.read(path)]))]);
    const lines = [...pyLines(`${BODY}prompt = `, prompt), `${BODY}answer = await ${agent}(prompt)`];
    return part
      .does(lines, isText(node.get("output")) ? py.call("displayable", ["answer"]) : "answer")
      .goesOn();
  },

  tool(part, node) {
    const { py, name } = part;
    const called = py.define(`${name}_tool`, py.call("node_tool", [py.reference(node.get("use"))]));
    const given = [...(node.get("arguments") ?? [])].map(([parameter, source]) => [
      parameter,
      isMap(source) ? py.value(source.get("value")) : part.read(source),
    ]);
    const lines = [
      ...pyLines(`${BODY}arguments = `, pyDict(given)),
      `${BODY}result = await ${called}.attempt(arguments)`,
    ];
    return part.does(lines, "result").goesOn();
  },

  router(part, node) {
    const { py } = part.passes();
    if (node.has("use")) {
      const targets = [...new Set(node.get("targets"))].map((target) => [target, targetInPython(py, target)]);
      return part.router(py.reference(node.get("use")), pyDict(targets));
    }
    const cases = listOf(node.get("routes")).map((route) => [
      testInPython(part, route.get("when")),
      route.get("to"),
    ]);
    return part.routes(cases, node.get("otherwise"));
  },

  parallel: (part) => part.passes().goesOn(),

  approval(part, node) {
    const { py, name, key } = part;
    const shows = listOf(node.get("shows")).map((path) => py.text(path));
    const question = py.call("ask", [py.value(node.get("prompt")), ...(shows.length ? ["payload"] : [])], {
      choices: '["yes", "no"]',
    });
    const payload = shows.length ? pyLines(`${BODY}payload = `, py.call("present", ["state", ...shows])) : [];
    part.does([...payload, ...pyLines(`${BODY}answer = await `, question)], 'answer == "yes"');
    const isApproved = part.rule ? py.call("approved_by", [{ text: name }, { text: key }]) : part.read(key);
    return part.routes([[isApproved, node.get("next")]], node.get("rejected"));
  },
};

function testInPython({ py, name }, when) {
  const operator = operatorOf(when);
  const wanted = when.get(operator);
  const test = (helper, ...rest) => py.call(helper, ["state", py.text(when.get("key")), ...rest]);
  const not = (value) => ({ head: "not ", value });
  switch (operator) {
    case "exists":
      if (isText(wanted)) return py.refuse(`${name}: a variable in exists`);
      return wanted ? test("exists") : not(test("exists"));
    case "equals":
      return test("equals", py.value(wanted));
    case "not_equals":
      return not(test("equals", py.value(wanted)));
    case "in":
      return test("is_one_of", py.value(Array.isArray(wanted) ? wanted : [wanted]));
    case "contains":
      return test(isText(wanted) ? "contains" : "has_item", py.value(wanted));
    default:
      return test(operator === "less_than" ? "is_below" : "is_above", py.number(wanted, "float"), { text: name });
  }
}

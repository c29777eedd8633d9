// The Run panel, which only a served builder has.
const STATUS_TONES = {
  running: "model",
  paused: "wait",
  waiting: "wait",
  done: "good",
  cancelled: "plain",
  stopped: "plain",
};
const server = { agent: null, logic: null };
let currentRun = null;

const logicOf = (spec) => specYaml(spec, { layout: false });
const isUnderWay = (run) => ["running", "paused", "interrupted"].includes(run.status);
const runPath = (run, rest = "") => `runs/${encodeURIComponent(run.id)}${rest}`;

// Asks for the token for as long as the server refuses it.
async function request(method, path, body) {
  for (;;) {
    try {
      return await api.json(method, path, { body });
    } catch (error) {
      if (error.status !== 401 || !(await askForToken())) throw error;
    }
  }
}

function askForToken() {
  const dialog = byId("token-dialog");
  byId("token-fault").textContent = api.token ? "The server refused that token." : "";
  byId("token").value = dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener(
      "close",
      () => {
        if (dialog.returnValue) api.useToken(dialog.returnValue);
        resolve(Boolean(dialog.returnValue));
      },
      { once: true },
    ),
  );
}

function whyNotRunnable() {
  if (!server.agent) return "The server has not been reached. Reload the page to try again.";
  if (!server.agent.drafts && logicOf(editor.spec) !== server.logic) {
    const command = `troth builder ${shellWord((server.logic && server.agent.file) || "SPEC")} --serve`;
    const limit = server.logic
      ? "runs only the graph as it is saved, and yours differs"
      : "serves no graph spec";
    return ["This server ", limit, ". To run your edits, use ", el("code", {}, command), "."];
  }
  const errors = server.agent.drafts && errorsOf(editor.faults).length;
  return errors ? `Put the ${counted(errors, "error")} right first.` : null;
}

function runInput() {
  const text = byId("run-input").value;
  return isMap(typedValue(text)) ? parseJson(text) : text;
}

async function startRun() {
  if (byId("run-start").disabled) return;
  currentRun?.following.abort();
  const run = (currentRun = {
    progress: new RunProgress(structuredClone(editor.spec)),
    logic: logicOf(editor.spec),
    following: new AbortController(),
    status: "running",
    questions: new Map(),
  });
  await attempt(
    run,
    async () => {
      const body = { input: runInput(), ...(server.agent.drafts && { draft: editor.text }) };
      run.id = (await request("POST", "runs", body)).id;
      drawRun();
      await api.follow(run.id, (event) => onRunEvent(run, event), {
        signal: run.following.signal,
        onConnection(isUp) {
          run.fault = isUp ? null : "The connection was lost. Trying again…";
          drawRun();
        },
      });
    },
    { status: "failed" },
  );
}

async function attempt(run, action, onFault = {}) {
  run.fault = null;
  drawRun();
  try {
    await action();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    Object.assign(run, onFault, { fault: error.message });
  }
  drawRun();
}

function onRunEvent(run, event) {
  run.progress.see(event);
  if (event.type === "resumed") run.status = "running";
  else if (event.type === "asked") run.questions.set(event.question.id, questionCard(run, event.question));
  else if (event.type === "answered") run.questions.delete(event.id);
  else if (event.type === "stopped") onRunStopped(run, event);
  else if (event.kind !== "node") return;
  drawRun();
}

function onRunStopped(run, { status, error }) {
  Object.assign(run, { status, error: error?.message });
  announce(`The run is ${status}.`);
  if (isUnderWay(run)) return;
  run.following.abort();
  run.questions.clear();
  if (status === "done") attempt(run, async () => (run.state = (await request("GET", runPath(run))).output));
}

function questionCard(run, { id, prompt, payload, kind, schema }) {
  const send = (answer) =>
    attempt(run, () => request("POST", runPath(run, "/answers"), { answers: { [id]: answer } }));
  const rulings = kind === "approval" || schema?.enum?.toSorted().join() === "no,yes" ? ["yes", "no"] : null;
  const choices = rulings ?? schema?.enum ?? (kind === "outcome_unknown" ? ["retry", "fail"] : null);
  const titles = mapOf({ yes: "Approve", no: "Reject", retry: "Run it again", fail: "Fail it" });
  const typed = el("input", { "aria-label": "Answer" });
  const sendTyped = () =>
    send(
      schema?.type === "string" || typedValue(typed.value) === typed.value
        ? typed.value
        : parseJson(typed.value),
    );
  const controls = choices?.map((choice, index) =>
    el(
      "button",
      { class: !index && "primary", onclick: () => send(choice) },
      titles.get(choice) ?? String(choice),
    ),
  ) ?? [typed, el("button", { class: "primary", onclick: sendTyped }, "Answer")];
  return el(
    "div",
    { class: "question wait" },
    el("strong", {}, prompt),
    payload !== null && valuesList(payload),
    el("div", { class: "row" }, controls),
  );
}

function valuesList(values) {
  const shown = (value) => (isText(value) ? value : JSON.stringify(value, null, 2));
  if (!JSON.stringify(values).startsWith("{")) return el("pre", {}, shown(values));
  return el(
    "dl",
    { class: "values" },
    Object.entries(values).flatMap(([key, value]) => [
      el("dt", {}, key),
      el("dd", { class: !isText(value) && "code" }, shown(value)),
    ]),
  );
}

function stepItem({ name, state }) {
  return el(
    "li",
    {},
    el("span", {}, name),
    el("span", { class: `badge ${STATUS_TONES[state] ?? "bad"}` }, state),
  );
}

function drawRunControls() {
  const obstacle = whyNotRunnable();
  byId("run-obstacle").replaceChildren(...listOf(obstacle));
  byId("run-start").disabled = Boolean(obstacle) || Boolean(currentRun && isUnderWay(currentRun));
  // The lights are of the graph that ran, and would mislead on any other.
  const fits = currentRun?.logic === logicOf(editor.spec);
  const { nodes, edges } = fits ? currentRun.progress : { nodes: new Map(), edges: new Set() };
  Object.assign(lights, { nodes, edges, isLive: fits && isUnderWay(currentRun) });
}

function drawRun() {
  const run = currentRun;
  drawRunControls();
  drawCanvas();
  byId("run-status").className = `badge ${STATUS_TONES[run.status] ?? "bad"}`;
  byId("run-status").textContent = run.status;
  byId("run-cancel").hidden = !run.id || !isUnderWay(run);
  byId("run-fault").textContent = run.fault ?? run.error ?? "";
  const [cards, shown] = [[...run.questions.values()], [...byId("run-questions").children]];
  for (const card of shown) if (!cards.includes(card)) card.remove();
  byId("run-questions").append(...cards.filter((card) => !shown.includes(card)));
  byId("run-state").replaceChildren(
    ...(run.state ? [el("h3", {}, "Final state"), valuesList(run.state)] : []),
  );
  const steps = [...run.progress.steps.values()].map(stepItem);
  byId("run-steps").replaceChildren(...(steps.length ? [el("h3", {}, "Steps"), el("ol", {}, steps)] : []));
}

// Gives the served YAML and its file's name.
async function connectToServer() {
  api.findToken();
  byId("tabs").hidden = byId("open-run").hidden = false;
  byId("export").classList.remove("primary");
  for (const panel of ["edit", "run"]) byId(`${panel}-tab`).addEventListener("click", () => showPanel(panel));
  byId("open-run").addEventListener("click", () => {
    showPanel("run");
    byId("run-input").focus();
  });
  byId("run-start").addEventListener("click", startRun);
  byId("run-input").addEventListener(
    "keydown",
    (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && startRun(),
  );
  byId("run-cancel").addEventListener("click", () =>
    attempt(currentRun, () => request("POST", runPath(currentRun, "/cancel"), {})),
  );
  byId("token-form").addEventListener("submit", (event) => {
    event.preventDefault();
    byId("token-dialog").close(byId("token").value.trim());
  });
  editor.listeners.unshift(({ edited }) => edited && drawRunControls());
  server.agent = await request("GET", "agent");
  byId("run-input").value = server.agent.examples[0] ?? "";
  return server.agent;
}

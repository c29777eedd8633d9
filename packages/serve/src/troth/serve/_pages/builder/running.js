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
  const errors = (server.agent.drafts ? errorsOf(editor.faults) : editor.unapplied).length;
  return errors ? `Put the ${counted(errors, "error")} right first.` : null;
}

function runInput() {
  const text = byId("run-input").value;
  return isMap(typedValue(text)) ? parseJson(text) : text;
}

async function startRun() {
  if (byId("run-start").disabled) return;
  currentRun?.following.abort();
  fill(byId("run-questions"));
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
  else if (event.type === "asked") showQuestion(run, event.question);
  else if (event.type === "answered") run.questions.get(event.id)?.answered(event.answer);
  else if (event.type === "stopped") onRunStopped(run, event);
  else if (event.kind !== "node") return;
  drawRun();
}

function onRunStopped(run, { status, error }) {
  Object.assign(run, { status, error: error?.message });
  announce(`The run is ${status}.`);
  if (isUnderWay(run)) return;
  run.following.abort();
  for (const card of run.questions.values()) card.withdraw();
  if (status === "done") attempt(run, async () => (run.state = (await request("GET", runPath(run.id))).output));
}

function showQuestion(run, question) {
  const known = run.questions.get(question.id);
  if (known?.state === "open" && known.question.note === question.note) return;
  known?.element.remove();
  const post = (path, body) => request("POST", path, body);
  const card = new QuestionCard(question, { post, servedName: run.progress.spec.get("name") });
  run.questions.set(question.id, card);
  byId("run-questions").append(card.element);
  revealQuestion();
}

// On a narrow screen the panel is below the canvas.
function revealQuestion() {
  byId("run-questions").querySelector(".open")?.scrollIntoView({ block: "nearest" });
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
  const fits = Boolean(currentRun) && currentRun.logic === logicOf(editor.spec);
  const { nodes, edges } = fits ? currentRun.progress : { nodes: new Map(), edges: new Set() };
  Object.assign(lights, { nodes, edges, isLive: fits && isUnderWay(currentRun) });
}

function drawRun() {
  const run = currentRun;
  drawRunControls();
  drawCanvas();
  byId("run-status").className = `badge ${STATUS_TONES[run.status] ?? "bad"}`;
  byId("run-status").textContent = run.status;
  const mayCancel = run.id && isUnderWay(run);
  if (!mayCancel && document.activeElement === byId("run-cancel")) byId("run-start").focus();
  byId("run-cancel").hidden = !mayCancel;
  byId("run-fault").textContent = run.fault ?? run.error ?? "";
  const state = run.state && el("div", { class: "data" }, valueView(run.state));
  fill(byId("run-state"), state && [el("h3", {}, "Final state"), state]);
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
    attempt(currentRun, () => request("POST", runPath(currentRun.id, "/cancel"), {})),
  );
  byId("token-form").addEventListener("submit", (event) => {
    event.preventDefault();
    byId("token-dialog").close(byId("token").value.trim());
  });
  matchMedia("(max-width: 860px)").addEventListener("change", revealQuestion);
  editor.listeners.unshift(({ edited }) => edited && drawRunControls());
  server.agent = await request("GET", "agent");
  byId("run-input").value = server.agent.examples[0] ?? "";
  return server.agent;
}

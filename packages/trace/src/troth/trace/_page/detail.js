// The pane that shows one span in full.

const TONES = {
  done: "good", VERIFIED: "good", pass: "good",
  failed: "bad", BLOCKED: "bad", fail: "bad", stalled: "bad", limit: "bad",
  cancelled: "plain",
};
const badge = (status, label = status) =>
  el("span", `badge ${Object.hasOwn(TONES, status) ? TONES[status] : "warn"}`, label);

const STATUS_NAMES = new Map([["pause done", "answered"], ["answer_check refused", "objected"]]);
const statusBadge = ({ kind, status }) => badge(status, STATUS_NAMES.get(`${kind} ${status}`));

const FAMILIES = {
  run: "flow", node: "flow", graph: "flow", router: "flow", pipeline: "flow",
  agent: "agent", decision: "agent", note: "agent",
  model: "model", model_request: "model", embedding: "model",
  tool: "tool", tool_request: "tool", step: "tool",
  pause: "wait", restart: "wait", sleep: "wait", refusal: "wait", answer_check: "wait",
};
const KIND_NAMES = {
  router: "route", answer_check: "check", unusable_reply: "reply", embedding: "embed",
  tool_request: "request", model_request: "request",
};
const familyOf = (span) => (Object.hasOwn(FAMILIES, span.kind) ? FAMILIES[span.kind] : "flow");
const kindTag = (span, isShort) => el("span", `kind ${familyOf(span)}`,
  isShort && Object.hasOwn(KIND_NAMES, span.kind) ? KIND_NAMES[span.kind] : words(span.kind));

const OUTPUT_TITLES = new Map([
  ["model", "Reply"], ["model_request", "Reply, after middleware"], ["pause", "Answer"],
  ["refusal", "What the model was told"], ["tool_request", "What the model was told"],
  ["answer_check", "Objection"], ["router", "Goes to"], ["decision", "Decision"], ["note", "Note"],
]);
const INPUT_TITLES = new Map([["tool", "Arguments"], ["refusal", "Arguments"], ["tool_request", "Arguments"], ["pause", "Question"]]);

const section = (title, ...body) => el("section", "", el("h3", "", title), body.flat());
const factList = (facts) => facts.filter(([, value]) => value)
  .map(([name, value]) => el("div", "", el("dt", "", name), el("dd", "", value)));

function tokenText(usage) {
  const part = (number, name) => (number ? ` (${count(number)} ${name})` : "");
  return `${count(usage.input_tokens ?? 0)} in${part(usage.cache_read_tokens, "cached")}, ` +
    `${count(usage.output_tokens ?? 0)} out${part(usage.reasoning_tokens, "reasoning")}`;
}

function factsOf(span) {
  const { usage, exchange } = span;
  const idle = span.ended_at - span.started_at - (span.seconds ?? 0);
  const waited = span.status === "waiting" ? "until it is answered" : duration(lengthOf(span));
  return factList([
    ["Run", span.run_id], ["Version", span.version], ["Conversation", span.conversation],
    ["Forked from", span.forked_from], ["Started", moment(span.started_at)],
    WAITS.includes(span.kind) ? [span.status === "waiting" ? "Waits" : "Waited", waited] : ["Ran for", duration(lengthOf(span))],
    ["Not running", span.gaps && idle >= 0.001 && duration(idle)],
    ["Attempts", span.attempts && count(span.attempts)], ["Refused by", span.refused_by],
    ["Agent", span.kind !== "agent" && span.agent],
    ["Answered by", exchange?.answered_by !== span.name && exchange?.answered_by],
    ["Finish", exchange?.finish], ["Tokens", usage?.requests && tokenText(usage)],
    ["Cost", usage?.requests && dollars(usage.cost)], ["Call id", span.tool_call_id],
    ["Id", span.id], ["Secrets", span.masked === false && "not masked"],
  ]);
}

function ruleView(rule) {
  const steps = () => el("div", "", rule.evidence.map((line) => textView(line, "text step")));
  return el("div", "rule", badge(rule.status), el("div", "",
    el("b", "", marked(rule.id), rule.advisory && " (advisory)"),
    rule.reason && textView(rule.reason),
    rule.fix && textView(`Fix: ${rule.fix}`),
    rule.evidence?.length > 0 && folder("Evidence", steps, rule.status !== "pass" || holdsQuery(rule.evidence))));
}

function verdictView(verdict) {
  if (!verdict) return section("Verdict", el("p", "quiet", "No verdict was asked for."));
  const rules = [...(verdict.rules ?? [])].sort((a, b) => (a.status === "pass") - (b.status === "pass"));
  return section(["Verdict", badge(verdict.outcome)], rules.map(ruleView));
}

function outputViews(span) {
  const { output } = span;
  if (span.output_omitted) {
    return [section("Output", el("p", "quiet", "The final state was too large to store twice. Each node shows its changes."))];
  }
  if (output === undefined) return [];
  if (output?.type !== "troth.team_result") return [section(OUTPUT_TITLES.get(span.kind) ?? "Output", valueView(output))];
  const { type, answer, ...rest } = output;
  return [section("Answer", valueView(answer)), section("Team", valueView(rest, 2))];
}

// A long list may end in a note of what was left out.
function passageText(passage) {
  if (!passage?.unit) return passage;
  const { source, unit, first, last } = passage;
  return `${source}, ${first === last ? `${unit} ${first}` : `${unit}s ${first}-${last}`}`;
}

function factView({ type, ...fact }) {
  if (Array.isArray(fact.passages)) fact.passages = fact.passages.map(passageText);
  return el("div", "message", el("div", "role", words(String(type))), valueView(fact, 1));
}

const NOTES = {
  unfinished: "The journal ends here. The run is under way, or its process died.",
  interrupted: "The process ended while this was running.",
};

function showDetail(node) {
  const { span } = node;
  const input = span.input !== undefined && section(INPUT_TITLES.get(span.kind) ?? "Input", valueView(span.input));
  const pane = byId("detail");
  pane.replaceChildren(el("div", "",
    el("div", "top", kindTag(span), statusBadge(span), button("close", "Close", closeDetail)),
    el("h2", "", marked(span.name)),
    NOTES[span.status] && el("p", "quiet", NOTES[span.status]),
    el("dl", "facts", factsOf(span)),
    span.error && section(span.kind === "restart" ? "It had stopped with" : "Error",
      el("div", "error", el("b", "", span.error.type), textView(span.error.message))),
    node === root && verdictView(trace.verdict),
    input,
    outputViews(span),
    span.exchange && section("Prompt", requestView(node)),
    span.changes && section("State changes", span.changes.map((change) => valueView(change))),
    span.evidence && section("Evidence", paged("chat", span.evidence, factView))));
  pane.scrollTop = 0;
  pane.querySelector("mark")?.scrollIntoView({ block: "nearest" });
}

// On a narrow screen the pane covers the tree, and on a wide one it is always there.
function openDetail() {
  document.body.classList.add("reading");
}

function closeDetail() {
  document.body.classList.remove("reading");
  byId("tree").focus();
}

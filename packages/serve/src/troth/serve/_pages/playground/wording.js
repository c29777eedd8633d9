// How statuses, amounts and times read.
const STATUSES = {
  running: { label: "Running", tone: "model" },
  queued: { label: "Queued", tone: "model" },
  sleeping: { label: "Sleeping", tone: "model" },
  paused: { label: "Waiting", tone: "wait" },
  done: { label: "Done", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
  interrupted: { label: "Interrupted", tone: "wait", why: "Its process ended before it did." },
  stalled: { label: "Stalled", tone: "bad", why: "It kept repeating itself." },
  limit: { label: "Over a limit", tone: "bad", why: "A budget or a limit ran out. Raise it, restart, and resume." },
  cancelled: { label: "Cancelled", tone: "plain" },
};

const isWorking = (run) => ["running", "queued", "sleeping"].includes(run.status);
const hasEnded = (run) => !isWorking(run) && !["paused", "interrupted"].includes(run.status);
const count = (number) => number.toLocaleString("en-US");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const tokensOf = (usage) => usage.input_tokens + usage.output_tokens;
const errorText = (error) => `${error.type}: ${error.message}`;

function duration(seconds) {
  if (seconds < 0.0005) return "<1 ms";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.5) return `${Number(seconds.toFixed(1))} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

function dollars(cost) {
  if (cost == null) return "unknown";
  if (cost > 0 && cost < 0.0001) return "<$0.0001";
  return "$" + cost.toFixed(cost && cost < 1 ? 4 : 2);
}

function moment(iso) {
  const date = new Date(iso);
  const today = new Date();
  const options = { hour: "numeric", minute: "2-digit" };
  if (date.toDateString() !== today.toDateString()) Object.assign(options, { month: "short", day: "numeric" });
  if (date.getFullYear() !== today.getFullYear()) options.year = "numeric";
  const title = date.toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
  return el("time", { datetime: iso, title }, date.toLocaleString(undefined, options));
}

// What a person typed to start a run, if it was text. A graph keeps that under `input`.
function typedText(input) {
  const text = isRecord(input) && Object.keys(input).length === 1 ? input.input : input;
  return typeof text === "string" ? text : null;
}

const titleOf = (input) => (input == null ? "" : oneLine(typedText(input) ?? input)) || "No input";

// The table of runs. Its address holds the filter, and where each page so far began.
const RUNS_ON_A_PAGE = 25;
const RUN_COLUMNS = ["Status", "Input", "Started", "Duration", "Tokens", "Cost", "Verdict"];

function historyAddress(status, trail = []) {
  const query = new URLSearchParams(status ? { status } : {});
  for (const id of trail) query.append("before", id);
  return query.size ? `#/runs?${query}` : "#/runs";
}

function runRow(run, signal) {
  const paid = run.usage.requests > 0;
  const cells = [
    statusBadge(run.status),
    el("a", { href: runAddress(run.id), dir: "auto" }, titleOf(run.input)),
    moment(run.created_at),
    run.status === "running" ? "" : duration(run.seconds),
    paid ? count(tokensOf(run.usage)) : "",
    paid ? dollars(run.usage.cost) : "",
    verdictSlot(run, signal),
  ];
  return el("tr", {}, cells.map((cell, index) => el("td", { class: RUN_COLUMNS[index].toLowerCase() }, cell)));
}

function statusFilter(status) {
  const options = Object.entries(STATUSES).map(([value, { label }]) =>
    el("option", { value, selected: value === status }, label));
  const onchange = (event) => (location.hash = historyAddress(event.target.value));
  return el("select", { id: "status-filter", "aria-label": "Status", onchange },
    el("option", { value: "" }, "All statuses"), options);
}

function noRuns(filtered) {
  const link = (href, text) => el("a", { class: "button", href }, text);
  return filtered
    ? emptyState("No such runs", "None fits this filter.", link("#/runs", "Show all runs"))
    : emptyState("No runs yet", "Each message starts a run.", link("#/chat", "Go to the chat"));
}

function historyView(query, signal) {
  const [status, trail] = [query.get("status"), query.getAll("before")];
  const asked = new URLSearchParams({ limit: RUNS_ON_A_PAGE });
  if (status) asked.set("status", status);
  if (trail.length) asked.set("before", trail.at(-1));
  const [rows, fault, waiting] = [el("tbody"), faultLine(), loading()];
  const head = RUN_COLUMNS.map((name) => el("th", { class: name.toLowerCase(), scope: "col" }, name));
  const table = el("table", { class: "runs", hidden: true }, el("thead", {}, el("tr", {}, head)), rows);
  const empty = Object.assign(noRuns(status || trail.length), { hidden: true });
  const newer = el("a", { class: "button", href: historyAddress(status, trail.slice(0, -1)) }, "← Newer");
  const older = el("a", { class: "button", hidden: true }, "Older →");
  const showRuns = keyedList(rows, (run) => runRow(run, signal));
  poll(async () => {
    const { runs, next } = await read(`runs?${asked}`, signal).finally(() => waiting.remove());
    showRuns(runs);
    table.hidden = !runs.length;
    empty.hidden = runs.length > 0;
    Object.assign(older, { hidden: !next, href: historyAddress(status, [...trail, next]) });
  }, fault, signal);
  return el("div", { class: "sheet" },
    el("header", { class: "titled" }, el("h1", {}, "Runs"), statusFilter(status)),
    fault, waiting, table, empty,
    el("nav", { class: "actions pages", "aria-label": "Pages" }, trail.length > 0 && newer, older));
}

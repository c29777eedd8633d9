// Requests that outlast a missing token or a server that is restarting.
const POLL_MS = 2500;
const RECONNECT_MS = 700;
const conversationPath = (id) => `conversations/${encodeURIComponent(id)}`;

// Fires "change" when this tab has changed something, so that no view waits for its next poll.
const changes = new EventTarget();
const noteChange = () => changes.dispatchEvent(new Event("change"));

function showConnection(connected) {
  const text = connected ? "" : "Reconnecting…";
  if (byId("connection").textContent !== text) byId("connection").textContent = text;
}

async function authorized(request) {
  for (;;) {
    const token = api.token;
    try {
      const result = await request();
      showConnection(true);
      return result;
    } catch (error) {
      if (isOutage(error)) showConnection(false);
      if (error.status !== 401) throw error;
      if (api.token === token) await askForToken();
    }
  }
}

// Tried once: a person decides whether to send it again.
async function change(method, path, options) {
  const result = await authorized(() => api.json(method, path, options));
  noteChange();
  return result;
}

// Tried until the server is back.
async function persistently(request, signal) {
  for (;;) {
    try {
      const result = await authorized(request);
      signal?.throwIfAborted();
      return result;
    } catch (error) {
      signal?.throwIfAborted();
      if (!isOutage(error) && error.status !== 429) throw error;
    }
    await new Promise((wake) => setTimeout(wake, RECONNECT_MS));
  }
}

const read = (path, signal) => persistently(() => api.json("GET", path, { signal }), signal);

// The first `pages` pages of a list, and whether it has more.
async function readPages(name, pages, signal) {
  let page = await read(name, signal);
  const items = page[name];
  for (let taken = 1; page.next && taken < pages; taken++) {
    page = await read(`${name}?before=${encodeURIComponent(page.next)}`, signal);
    items.push(...page[name]);
  }
  return { items, more: Boolean(page.next) };
}

// Resolves at the next change, when the tab comes into view, or after `ms` if that is given.
function nextLook(signal, ms) {
  return new Promise((resolve) => {
    const waiting = new AbortController();
    const wake = () => {
      waiting.abort();
      clearTimeout(timer);
      resolve();
    };
    const timer = ms && setTimeout(wake, document.hidden ? ms * 6 : ms);
    changes.addEventListener("change", wake, { signal: waiting.signal });
    document.addEventListener("visibilitychange", wake, { signal: waiting.signal });
    signal?.addEventListener("abort", wake, { signal: waiting.signal });
  });
}

// Calls `look` now and from then on. Its failure goes into `fault`, until a later look succeeds.
async function poll(look, fault, signal) {
  while (!signal?.aborted) {
    const next = nextLook(signal, POLL_MS); // First, so that a change during the look is not missed.
    try {
      await look();
      fault.textContent = "";
    } catch (error) {
      fault.textContent = error.message;
    }
    await next;
  }
}

// Reads a run's events up to its latest stop, going on from the last one that was read.
// `api.follow` would also hold a connection through a pause. A browser has six for all its tabs,
// so six open approvals would leave none to answer with.
function eventReader(runId, onEvent, signal) {
  const place = { last: null };
  const unlessError = (event) => {
    if (event.type !== "error") return onEvent(event);
    const { code, message } = event.error;
    throw new ApiError(code === "shutting_down" ? 503 : 500, code, message);
  };
  const pass = () => api.readEvents(runId, place, unlessError, { signal, onOpen: () => showConnection(true) });
  return async () => {
    const before = place.last;
    await persistently(pass, signal);
    return place.last !== before;
  };
}

const cancelRun = (id) => change("POST", runPath(id, "/cancel"), { body: {} });

// The button that makes a run go on, if it can.
function goOnButton(run, fault, after = () => {}) {
  const label = { failed: "Retry", interrupted: "Resume", limit: "Resume" }[run.status];
  const body = { retry: run.status === "failed" };
  const action = async () => after(await change("POST", runPath(run.id, "/resume"), { body }));
  return label && actionButton(label, action, fault);
}

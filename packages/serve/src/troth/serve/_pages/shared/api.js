// The server's API. Paths are relative, so that the app can be mounted under any prefix.
class ApiError extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }
}

const isOutage = (error) => error instanceof ApiError && [0, 502, 503, 504].includes(error.status);
const runPath = (id, rest = "") => `runs/${encodeURIComponent(id)}${rest}`;

// JSON.parse rounds an integer past 2^53, such as an order's id. This keeps its digits, for JSON.stringify.
const parseJson = (text) =>
  JSON.parse(text, (_, value, { source } = {}) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
      ? JSON.rawJSON(source)
      : value);

const api = {
  token: null,
  // Apps under other prefixes share this storage, and must not be sent this one's token.
  get tokenKey() {
    return `troth-token:${new URL(".", location.href).pathname}`;
  },

  // A link may carry the token after its `#`, which the browser sends to no server.
  findToken() {
    const given = location.hash.match(/^#token=(.+)$/);
    if (given) history.replaceState(null, "", location.pathname + location.search);
    this.useToken(given ? decodeURIComponent(given[1]) : sessionStorage.getItem(this.tokenKey));
  },

  useToken(token) {
    this.token = token;
    if (token) sessionStorage.setItem(this.tokenKey, token);
  },

  // Throws an ApiError, whose status is 0 when the server cannot be reached.
  async send(method, path, { body, headers = {}, signal } = {}) {
    if (this.token) headers = { ...headers, Authorization: `Bearer ${this.token}` };
    if (body !== undefined) headers = { ...headers, "Content-Type": "application/json" };
    let response;
    try {
      response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
    } catch (error) {
      if (signal?.aborted) throw error;
      throw new ApiError(0, "unreachable", "The server cannot be reached.");
    }
    if (response.ok) return response;
    const fault = (await response.json().catch(() => null))?.error;
    throw new ApiError(response.status, fault?.code, fault?.message ?? `HTTP ${response.status}`);
  },

  async json(method, path, options) {
    const response = await this.send(method, path, options);
    if (response.status === 204) return null;
    return parseJson(await response.text().catch(connectionLost));
  },

  // One request for the events after `place.last`, which it moves on. False if no more will come.
  // EventSource would do this too, but it cannot send a token.
  async readEvents(runId, place, onEvent, { signal, onOpen }) {
    const headers = place.last ? { "Last-Event-ID": place.last } : {};
    const response = await this.send("GET", runPath(runId, "/events"), { headers, signal });
    onOpen();
    if (response.status === 204) return false;
    for await (const { id, data } of serverEvents(response)) {
      place.last = id ?? place.last;
      onEvent(parseJson(data));
    }
    return true;
  },

  // Gives each event of a run once, through pauses and restarts, until it ends or `signal` fires.
  async follow(runId, onEvent, { signal, onConnection = () => {} } = {}) {
    const place = { last: null };
    while (!signal?.aborted) {
      try {
        if (!await this.readEvents(runId, place, onEvent, { signal, onOpen: () => onConnection(true) })) return;
      } catch (error) {
        if (signal?.aborted) return;
        if (!isOutage(error) && error.status !== 429) throw error;
        onConnection(false);
        await new Promise((wake) => setTimeout(wake, 1000));
      }
    }
  },
};

function connectionLost() {
  throw new ApiError(0, "unreachable", "The connection was lost.");
}

async function* serverEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(connectionLost);
    if (done) return;
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const field = (name) => block.split("\n").find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2);
      if (field("data")) yield { id: field("id"), data: field("data") };
    }
  }
}

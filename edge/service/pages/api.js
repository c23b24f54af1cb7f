// The kiosk's API, as the pages call it.

// The daemon sends its state every 3 s, so this much silence means that it hangs.
const SILENCE_MS = 10_000;
const RECONNECT_MS = 1000;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export class Api {
  constructor(token) {
    this.headers = { Authorization: `Bearer ${encodeURIComponent(token.replaceAll(" ", ""))}` };
  }

  #waiting = new AbortController(); // every call under way; they end when the daemon falls silent

  async call(method, path, body) {
    const raw = body === undefined || body instanceof Blob;
    const response = await this.#fetch(path, { method, body: raw ? body : JSON.stringify(body) });
    return response.status === 204 ? null : response.json();
  }

  async file(method, path) {
    return (await this.#fetch(path, { method })).blob();
  }

  get(path, query = {}) {
    const given = Object.entries(query).filter(([, value]) => value);
    return this.call("GET", given.length ? `${path}?${new URLSearchParams(given)}` : path);
  }

  // Calls handlers.state and handlers.ink for each event, and handlers.lost for each break.
  // The page reloads when the daemon comes back with other pages or texts.
  async follow(handlers) {
    let version;
    for (;;) {
      let refused = false;
      try {
        for await (const [name, data] of this.#events()) {
          if (name === "state" && (version ??= data.pages_version) !== data.pages_version) return location.reload();
          handlers[name]?.(data);
        }
      } catch (error) {
        refused = error.status === 401 || error.status === 403;
      }
      handlers.lost(refused);
      if (refused) return;
      await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
    }
  }

  // EventSource cannot send a credential in a header.
  async *#events() {
    const giveUp = () => {
      this.#waiting.abort();
      this.#waiting = new AbortController();
    };
    let silence = setTimeout(giveUp, SILENCE_MS);
    try {
      const response = await this.#fetch("/v1/events", {});
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      for (let chunk; !(chunk = await reader.read()).done; ) {
        clearTimeout(silence);
        silence = setTimeout(giveUp, SILENCE_MS);
        const events = (rest + chunk.value).split("\n\n");
        rest = events.pop();
        for (const event of events) {
          const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s);
          yield [name, JSON.parse(data)];
        }
      }
    } finally {
      clearTimeout(silence);
    }
  }

  async #fetch(path, options) {
    const response = await fetch(path, { ...options, headers: this.headers, signal: this.#waiting.signal }).catch(() => {
      throw new ApiError(0, "the kiosk does not answer");
    });
    if (!response.ok) throw new ApiError(response.status, (await response.json()).message);
    return response;
  }
}

// A credential may arrive after the # of the address, which no request carries. It leaves the
// address at once, and lasts as long as the tab.
export function heldToken(name) {
  if (location.hash) {
    sessionStorage.setItem(name, location.hash.slice(1));
    history.replaceState(null, "", location.pathname);
  }
  addEventListener("hashchange", () => location.reload());
  return sessionStorage.getItem(name);
}

export function holdToken(name, token) {
  sessionStorage.setItem(name, token);
  location.reload();
}

// For a catch(): what is not there is null, and any other failure stays one.
export function nullIfMissing(error) {
  if (error.status !== 404) throw error;
  return null;
}

export const isOpen = (session) => ["waiting", "signing", "checking"].includes(session?.state);

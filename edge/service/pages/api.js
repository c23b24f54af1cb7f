// The kiosk's API, as the pages call it.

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

  async call(method, path, body) {
    const raw = body === undefined || body instanceof Blob;
    const response = await this.#fetch(path, { method, body: raw ? body : JSON.stringify(body) });
    return response.status === 204 ? null : response.json();
  }

  // Calls handlers.state and handlers.ink for each event, and handlers.lost for each break.
  // EventSource cannot send a credential in a header.
  async follow(handlers) {
    for (;;) {
      let failure = null;
      try {
        const response = await this.#fetch("/v1/events", {});
        const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
        let rest = "";
        for (let chunk; !(chunk = await reader.read()).done; ) {
          const events = (rest + chunk.value).split("\n\n");
          rest = events.pop();
          for (const event of events) {
            const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s);
            handlers[name]?.(JSON.parse(data));
          }
        }
      } catch (error) {
        failure = error;
      }
      const refused = failure?.status === 401 || failure?.status === 403;
      handlers.lost?.(refused);
      if (refused) return;
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }

  async #fetch(path, options) {
    const response = await fetch(path, { ...options, headers: this.headers }).catch(() => {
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

export const isOpen = (session) => ["waiting", "signing", "checking"].includes(session?.state);

// The console's one state. The page is drawn from it, and it is read again whenever the kiosk
// changes, so no part of the page keeps a copy that could go stale.

import { Api, heldToken, holdToken } from "../api.js";
import { fromDaemon } from "../view.js";
import { customerPath, whyClosed } from "./history.js";

export const token = heldToken("teller");
export const api = new Api(token ?? "");

export const state = {
  me: null,
  refusal: null, // why signing in failed
  kiosk: null, // the daemon's last event, or null while it does not answer
  health: null,
  // Where the teller is. It lives in the tab's history, so no customer's ID is in an address.
  place: history.state ?? { tab: "customers" },
  shown: null, // what the tab loaded, with the `place` that it was loaded for
  mine: null, // the last session that this tab started, and how its referral was `closed`
  draft: {}, // the verification that the teller is preparing
  erasure: null, // the signed confirmation, until the teller who erased moves on
  dialog: null,
  notice: null,
};

let page; // { draw, tabs }
export const attach = (parts) => (page = parts);

export function update(changes) {
  Object.assign(state, changes);
  page.draw();
}

export function signOut() {
  sessionStorage.clear();
  history.replaceState(null, "");
  holdToken("teller", "");
}

// Move to another place, which Back returns from.
export async function go(place) {
  history.pushState(place, "");
  await arrive(place);
}

// Change the place without a step in the history, as typing a search does.
export async function amend(changes) {
  history.replaceState({ ...state.place, ...changes }, "");
  update({ place: history.state });
  await refresh();
}

export function arrive(place) {
  closeDialog();
  update({ place, notice: null, erasure: null, shown: place.tab === state.place.tab ? state.shown : null });
  return refresh();
}

// Runs of `work` follow one another, and any number of requests for the next run make one.
function oneAtATime(work) {
  let [last, queued] = [Promise.resolve(), false];
  return () => {
    if (!queued) {
      last = last.then(() => {
        queued = false;
        return work();
      });
    }
    queued = true;
    return last;
  };
}

async function readMine(id) {
  const session = await api.get(`/v1/sessions/${id}`);
  const { decision, sequence } = session.outcome ?? {};
  return { ...session, closed: decision === "refer" && (await whyClosed(api, sequence)) };
}

const readFrame = oneAtATime(async () => {
  const sessionId = sessionStorage.getItem("session");
  const [health, mine] = await Promise.all([
    api.get("/v1/health").catch(() => null),
    sessionId && readMine(sessionId).catch((error) => (error.status === 404 ? null : state.mine)),
  ]);
  if (sessionId === sessionStorage.getItem("session")) await followMine(mine);
  update({ health });
});

const readTab = oneAtATime(async () => {
  const { place } = state;
  const shown = await page.tabs[place.tab].load(place, state.shown ?? {}).catch((error) => ({ error }));
  if (place === state.place) show({ ...shown, place });
  page.draw();
});

// Apart, so that a long search holds up no result.
export const refresh = () => Promise.all([readFrame(), readTab()]);

async function followMine(mine) {
  const was = state.mine;
  state.mine = mine;
  const accepted = mine?.outcome?.decision === "accept" && !(was?.id === mine.id && was.outcome);
  // The daemon also forgets a session after a restart or ten minutes, and then the draft must stay.
  const erased = was && !mine && (await api.get(customerPath(was.customer)).then(() => false, (error) => error.status === 404));
  if ((accepted || erased) && state.draft.customer === (mine ?? was).customer) state.draft = {};
}

// A tab answers with `gone` when its subject has been erased or settled. Nothing of it may stay.
function show(shown) {
  if (shown.gone) {
    closeDialog();
    history.replaceState({ tab: shown.place.tab, gone: shown.gone }, "");
    Object.assign(state, { place: history.state, shown: null });
    if (shown.gone.event === "erased") state.draft = {};
    refresh();
  } else {
    // Remembered so that Back, after an erasure, can tell an erased customer from a new one.
    if (shown.pseudonym && shown.pseudonym !== state.place.pseudonym) {
      state.place.pseudonym = shown.pseudonym;
      history.replaceState(state.place, "");
    }
    // A question about a customer or a conflict that has changed meanwhile must be asked anew.
    if (shown.version !== state.shown?.version) closeDialog();
    state.shown = shown;
  }
}

let starting = Promise.resolve();

// The event that shows a new session can overtake the reply that says whose it is.
export async function isMine(id) {
  await starting.catch(() => {});
  return id === state.mine?.id;
}

export async function startSession(request) {
  // If this one is refused, an earlier accept must not pass for its result.
  if ((state.mine?.closed?.decision ?? state.mine?.outcome?.decision) === "accept") dismissMine();
  starting = api.call("POST", "/v1/sessions", request).then((session) => {
    sessionStorage.setItem("session", session.id);
    state.mine = session;
  });
  await starting;
}

export function dismissMine() {
  sessionStorage.removeItem("session");
  update({ mine: null });
}

// An event handler for one step of the teller's. It clears the last notice, and shows what the
// step returns or why it failed. A second press while it runs does nothing.
export const step = (work) => async (event) => {
  event?.preventDefault();
  const control = event?.currentTarget ?? {};
  if (control.working) return;
  control.working = true;
  update({ notice: null });
  let notice;
  try {
    const text = await work(event);
    notice = text && { tone: "good", text };
  } catch (error) {
    notice = { tone: "bad", text: fromDaemon(error.message) };
  }
  control.working = false;
  await refresh();
  if (notice) update({ notice });
};

// Ask before something that cannot be taken back. The answer is null for no, and otherwise holds
// the `value` of the dialog's `field`, if it has one.
export const ask = (dialog) => new Promise((answer) => update({ dialog: { ...dialog, answer } }));

export function closeDialog(answer = null) {
  document.querySelector("dialog")?.close(); // which gives the focus back
  state.dialog?.answer(answer);
  update({ dialog: null });
}

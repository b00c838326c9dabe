// The page works without these scripts. They keep it up to date, put times in the viewer's zone, and send forms in place.
import { watchForms } from "./forms.js";
import { keepLive, refresh } from "./live.js";
import { localize } from "./update.js";

// A link may bring the token in its fragment, which reaches no server's log.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  if (!signIn) return;
  signIn.elements.token.value = token;
  signIn.elements.name.focus();
}

// The viewer may have signed in from another tab meanwhile.
async function leaveIfSignedIn() {
  const next = signIn.elements.next.value || "./";
  if (document.hidden || !(await fetch(next)).ok) return;
  if (new URL(next, location).href === location.href.split("#")[0]) location.reload();
  else location.replace(next);
}

// The address is to mean this page when it is fetched again: with no confirmation, and with the scope that is shown.
function settleAddress() {
  const url = new URL(location);
  const scope = document.querySelector("[data-scope]")?.dataset.scope;
  if (url.searchParams.has("done")) url.searchParams.delete("done");
  if (scope) url.searchParams.set("scope", scope);
  history.replaceState(null, "", url);
}

// A form's key makes it act once. Whoever comes back to the form means to act again.
function renewKeys(event) {
  if (!event.persisted && performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  for (const key of document.querySelectorAll("input[type=hidden][name=key]")) {
    key.value = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  }
}

addEventListener("pageshow", renewKeys);

const signIn = document.getElementById("sign-in");
takeToken();
addEventListener("hashchange", takeToken);
if (signIn) {
  document.addEventListener("visibilitychange", leaveIfSignedIn);
  addEventListener("focus", leaveIfSignedIn);
  signIn.addEventListener("submit", () => {
    const next = signIn.elements.next;
    if (next.value && !next.value.includes("#")) next.value += location.hash;
  });
}

settleAddress();
localize(document);
const live = document.querySelector("main").hasAttribute("data-live");
watchForms(live ? refresh : () => {});
if (live) keepLive();

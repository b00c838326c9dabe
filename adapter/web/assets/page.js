// The page works without this script, which keeps it up to date.
"use strict";

const main = document.querySelector("main");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const controls = () => [...main.querySelectorAll("a, button, input, select, summary")];
// A control is known by what it acts on, so that the focus never passes to another approval's button.
const identity = (c) => [c.tagName, c.href, c.name, c.value, c.textContent, c.form?.querySelector("[name=id]")?.value].join("\n");

let shown = main.innerHTML;
let stale = false;
let movedAt = -Infinity; // When the approvals last changed places.
const approvals = () => [...main.querySelectorAll(".approval [name=id]")].map((input) => input.value).join();

const isEditing = () =>
  !getSelection().isCollapsed ||
  main.querySelector(":active, form:hover, input:focus, select:focus") ||
  [...main.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);

async function refresh() {
  const response = await fetch(location.href);
  if (response.status === 401) return location.reload();
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const next = page.querySelector("main");
  document.title = page.title;
  if (next.innerHTML === shown) return;
  if (isEditing()) {
    stale = true;
    return;
  }
  shown = next.innerHTML;
  const focused = identity(document.activeElement);
  const open = [...main.querySelectorAll("details")].map((d) => d.open);
  const asked = approvals();
  main.replaceChildren(...next.childNodes);
  if (approvals() !== asked) movedAt = performance.now();
  main.querySelectorAll("details").forEach((d, i) => (d.open = open[i]));
  controls().find((c) => identity(c) === focused)?.focus({ preventScroll: true });
}

// The steps within a run are not in the event log, so a running one is polled.
async function keepFresh() {
  for (let tick = 1; ; tick++) {
    await pause(500);
    const due = tick % (main.querySelector("[data-poll]") ? 2 : 60) === 0;
    if (document.hidden || !(stale || due)) continue;
    stale = false;
    await refresh().catch(() => (stale = true));
  }
}

// A hidden tab gives up its stream, since browsers allow few connections to a host.
async function listen() {
  const notice = document.getElementById("connection");
  let stream;
  document.addEventListener("visibilitychange", () => stream?.abort());
  for (; ; await pause(1000)) {
    if (document.hidden) continue;
    stream = new AbortController();
    try {
      const response = await fetch("api/events", { signal: stream.signal });
      if (!response.ok) throw new Error(response.statusText);
      notice.textContent = "";
      for (const reader = response.body.getReader(); !(await reader.read()).done; ) stale = true;
    } catch {
      if (!stream.signal.aborted) notice.textContent = "Reconnecting…";
    }
  }
}

document.addEventListener("submit", (event) => {
  // A tap that lands this soon was aimed at whatever stood there before.
  if (event.target.closest(".approval") && performance.now() - movedAt < 700) event.preventDefault();
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A link may bring the token in its fragment, which reaches no server's log.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
if (token) {
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.getElementById("sign-in");
  if (form) {
    form.elements.token.value = token;
    form.elements.name.focus();
  }
}

if (main.hasAttribute("data-live")) {
  keepFresh();
  listen();
}

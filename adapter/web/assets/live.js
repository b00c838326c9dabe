// Fetches the page again when an event is stored, and now and then for what stores none.
import { update } from "./update.js";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const notice = document.getElementById("connection");
let stale = false;
let asked = 0; // Counts requests, so that a slow answer cannot undo a later one.
let shown = 0;

export async function refresh() {
  const mine = ++asked;
  try {
    const response = await fetch(location.href);
    if (response.status === 401) return location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    // What has been deleted is shown as such. Any other error may pass.
    if (!(response.ok || response.status === 404) || !page.querySelector("main")) throw new Error(response.statusText);
    notice.textContent = "";
    if (mine < shown) return;
    shown = mine;
    update(page);
  } catch {
    notice.textContent = "Not up to date. Reconnecting…";
    stale = true;
  }
}

async function poll() {
  for (let last = performance.now(); ; await pause(200)) {
    const seconds = document.querySelector("[data-poll]")?.dataset.poll ?? 15;
    if (document.hidden || (!stale && performance.now() - last < seconds * 1000)) continue;
    stale = false;
    const start = performance.now();
    await refresh();
    last = performance.now();
    // A page that is slow to make, or cannot be, is asked for less often.
    await pause(notice.textContent ? 1000 : Math.min(3 * (last - start), 5000));
  }
}

// A hidden tab gives up its stream, since browsers allow few connections to a host.
async function listen() {
  let stream;
  document.addEventListener("visibilitychange", () => stream?.abort());
  for (; ; await pause(1000)) {
    if (document.hidden) continue;
    stream = new AbortController();
    try {
      const response = await fetch("api/events", { signal: stream.signal });
      for (const reader = response.body.getReader(); !(await reader.read()).done; ) stale = true;
    } catch {
      // The next refresh says whether the server is there.
    }
    stale = true;
  }
}

export function keepLive() {
  poll();
  listen();
}

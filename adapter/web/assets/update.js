// Brings the page in line with a newer one, and touches only what differs. So nothing
// that is typed, selected, focused or opened is lost, and no update has to wait.

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const thisYear = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short" };
const formats = [new Intl.DateTimeFormat(undefined, thisYear), new Intl.DateTimeFormat(undefined, { ...thisYear, year: "numeric" })];

export function localize(page) {
  for (const time of page.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    time.textContent = formats[Number(date.getFullYear() !== new Date().getFullYear())].format(date);
  }
  for (const input of page.querySelectorAll("[data-zone]")) input.value = zone;
}

// When each button last moved or changed its meaning.
export const movedAt = new WeakMap();

function places(main) {
  return new Map([...main.querySelectorAll("[data-stay] button")].map((button) => {
    const { x, y } = button.getBoundingClientRect();
    return [button, { x, y, value: button.value }];
  }));
}

// noticeMoves makes a change, and records which buttons are then not as they were.
export function noticeMoves(change) {
  const main = document.querySelector("main");
  const before = places(main);
  change();
  for (const [button, now] of places(main)) {
    const was = before.get(button);
    const same = was && was.value === now.value && Math.hypot(was.x - now.x, was.y - now.y) < 4;
    if (!same) movedAt.set(button, performance.now());
  }
}

export function update(page) {
  const focused = document.activeElement;
  localize(page);
  document.title = page.title;
  noticeMoves(() => morph(document.querySelector("main"), page.querySelector("main")));
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
}

// A form's field named "id" hides its property of that name.
const keyOf = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? ""}`;
const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
// These attributes are the viewer's, or this script's.
const isOwn = (name) => ["open", "aria-invalid", "data-held", "data-over", "data-sent"].includes(name);

function morph(old, next) {
  if (!isElement(old)) {
    if (old.data !== next.data) old.replaceData(0, old.length, next.data);
    return;
  }
  if (old.matches("[data-sent=shown]")) {
    for (const name of ["data-sent", "data-held", "data-over"]) old.removeAttribute(name);
  }
  // A form that has been sent keeps its buttons, and its key for another try.
  if (old.matches("form[data-sent], [name=key], select")) return;

  for (const { name } of [...old.attributes]) {
    if (!isOwn(name) && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (!isOwn(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, next);
}

function morphChildren(old, next) {
  const spare = new Map();
  for (const node of [...old.childNodes].reverse()) {
    if (!spare.has(keyOf(node))) spare.set(keyOf(node), []);
    spare.get(keyOf(node)).push(node);
  }
  const pairs = [...next.childNodes].map((node) => [spare.get(keyOf(node))?.pop(), node]);
  const kept = new Set([...spare.values()].flat().filter(retire));

  let at = old.firstChild;
  for (const [mine, theirs] of pairs) {
    // Text gives way to an element, which would lose its focus if it were moved.
    const passes = (node) => kept.has(node) || (isElement(theirs) && !isElement(node));
    while (at && at !== mine && passes(at)) at = at.nextSibling;
    if (mine) morph(mine, theirs);
    if (mine && mine === at) at = at.nextSibling;
    else old.insertBefore(mine ?? theirs, at);
  }
}

// retire removes a node that the newer page lacks, unless the viewer has acted or typed in it. It reports whether it stays.
function retire(node) {
  if (!isElement(node)) {
    node.remove();
    return false;
  }
  if (node.matches("output")) return true;

  const forms = node.matches("form") ? [node] : [...node.querySelectorAll("form[data-stay]")];
  const held = forms.filter((form) => form.hasAttribute("data-held") || isTypedIn(form));
  if (held.length === 0) {
    node.remove();
    return false;
  }
  for (const form of forms) {
    if (!held.includes(form)) form.closest("[data-item]").remove();
    else if (!form.hasAttribute("data-over")) end(form);
  }
  return true;
}

const isTypedIn = (form) => [...form.querySelectorAll("input:not([type=hidden])")].some((input) => input.value !== input.defaultValue);

// end leaves a form in place with nothing more to do.
function end(form) {
  form.setAttribute("data-over", "");
  if (form.hasAttribute("data-held")) return;
  for (const button of form.querySelectorAll("button")) button.disabled = true;
  say(form, "This has been dealt with elsewhere.", "notice");
}

export function say(form, text, tone) {
  const output = form.querySelector("output") ?? form.appendChild(document.createElement("output"));
  output.className = tone;
  output.setAttribute("role", tone === "problem" ? "alert" : "status");
  output.textContent = text;
  return output;
}

// Keeps a page current. The server renders it; this only merges what arrives, so that focus and scroll stay.

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const stopped = /** @type {HTMLElement} */ (document.getElementById("stopped"));

/** @type {EventSource | undefined} */
let stream;
let typing = 0;

/**
 * @param {Node} node
 * @returns {string}
 */
const idOf = (node) => (node instanceof Element ? node.id : "");

/**
 * @param {Element} shown
 * @param {Element} wanted
 * @returns {void}
 */
function mergeAttributes(shown, wanted) {
  // Whether a part is unfolded is the reader's choice.
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (name !== "open" && shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

/**
 * Children are matched by id, and those without one by their order.
 * @param {Element} shown
 * @param {Element} wanted
 * @returns {void}
 */
function mergeChildren(shown, wanted) {
  const named = new Map([...shown.children].filter(idOf).map((child) => [child.id, child]));
  const unnamed = [...shown.childNodes].filter((child) => !idOf(child));
  const children = [...wanted.childNodes].map((child) => {
    const known = idOf(child) ? named.get(idOf(child)) : unnamed.shift();
    named.delete(idOf(child));
    if (known?.nodeName !== child.nodeName) return child;
    if (known instanceof Element && child instanceof Element) {
      mergeAttributes(known, child);
      mergeChildren(known, child);
    } else if (known.nodeValue !== child.nodeValue) {
      known.nodeValue = child.nodeValue;
    }
    return known;
  });
  const kept = new Set(children);
  for (const child of [...shown.childNodes]) {
    if (!kept.has(child)) child.remove();
  }
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/**
 * @param {ParentNode} root
 * @returns {void}
 */
function showAges(root) {
  /** @type {[number, string][]} */
  const units = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ];
  for (const time of root.querySelectorAll("time")) {
    const seconds = (Date.now() - Date.parse(time.dateTime)) / 1000;
    const unit = units.find(([length]) => seconds >= length);
    time.textContent = unit ? `${Math.floor(seconds / unit[0])} ${unit[1]} ago` : "just now";
  }
}

/**
 * @param {MessageEvent<string>} message
 * @returns {void}
 */
function update(message) {
  const { title, html } = /** @type {{title: string, html: string}} */ (JSON.parse(message.data));
  const wanted = new DOMParser().parseFromString(html, "text/html").body;
  const focused = document.activeElement;
  showAges(wanted);
  mergeChildren(app, wanted);
  document.title = title;
  // A row that moves loses the focus.
  if ((focused instanceof HTMLElement || focused instanceof SVGElement) && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  app.dataset.live = "true";
}

/**
 * A browser opens only six connections to a server, so a hidden tab gives its own back.
 * @returns {void}
 */
function follow() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(location.pathname + location.search);
  stream.addEventListener("message", update);
  stream.addEventListener("open", () => {
    stopped.hidden = true;
  });
  stream.addEventListener("error", (event) => {
    // Leaving the page ends the stream too.
    setTimeout(() => {
      if (event.target === stream && stream?.readyState !== EventSource.OPEN) stopped.hidden = document.hidden;
    }, 1500);
  });
}

/**
 * @param {HTMLFormElement} form
 * @returns {void}
 */
function filter(form) {
  const url = new URL(location.pathname, location.origin);
  for (const [name, value] of new FormData(form)) {
    if (typeof value === "string" && value) url.searchParams.set(name, value);
  }
  history.replaceState(null, "", url);
  follow();
}

for (const kind of ["input", "submit"]) {
  document.addEventListener(kind, (event) => {
    const form = event.target instanceof Element ? event.target.closest("form[data-instant]") : null;
    if (!(form instanceof HTMLFormElement)) return;
    event.preventDefault();
    clearTimeout(typing);
    typing = setTimeout(() => filter(form), 120);
  });
}

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.dataset.copy) return;
  await navigator.clipboard.writeText(target.dataset.copy);
  target.textContent = "Copied";
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key !== "/" || event.target instanceof HTMLInputElement || !search) return;
  event.preventDefault();
  search.focus();
});

document.addEventListener("visibilitychange", follow);
setInterval(() => showAges(app), 20000);
showAges(app);
follow();

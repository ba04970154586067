// The page's data, and what every section builds on.
// Text enters the page only through `h`, as text. The content security policy forbids anything else.

const { report, page } = JSON.parse(document.getElementById("data").textContent);
const demangled = new Map(page.names);

// Control characters, marks that reorder or hide text, and bytes that were not UTF-8.
const UNPRINTABLE = /[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\p{Cs}]/gu;
const LONGEST_LABEL = 240;

function printable(text) {
  return String(text).replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0);
    const named = { "\n": "\\n", "\r": "\\r" }[character];
    const hex = code.toString(16);
    return named ?? (code < 256 ? `\\x${hex.padStart(2, "0")}` : `\\u${hex.padStart(4, "0")}`);
  });
}

/** An element, as in h("a.quiet", { href }, "text"). Children that are null or false are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name === "style") Object.assign(element.style, value);
      else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value != null && value !== false) element.setAttribute(name, printable(value));
    }
  }
  for (const child of children.flat(2)) {
    if (child != null && child !== false) element.append(child instanceof Node ? child : printable(child));
  }
  return element;
}

const number = new Intl.NumberFormat("en").format;
const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
const nameOf = (symbol) => demangled.get(symbol) ?? symbol;
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const clipped = (text) => (text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL)}…` : text);
const signed = (offset) => (offset < 0 ? `${offset}` : `+${offset}`);
const sourceOf = (site) => site.file && (site.line ? `${site.file}:${site.line}` : site.file);
const badge = (status, text = status) => h(`span.status.${status}`, text);
const clock = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(1000 * seconds)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A sentence in which what stands between backticks is code. */
function prose(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** Fills `list` a page at a time, so that no number of items slows the page. Returns the button for more. */
function paged(list, items, render, size = 50) {
  const button = h("button.more", { type: "button" });
  let shown = 0;
  const extend = () => {
    const added = items.slice(shown, shown + size).map(render);
    list.append(...added);
    shown += added.length;
    const left = items.length - shown;
    button.hidden = !left;
    button.textContent = `Show ${number(Math.min(size, left))} more of the remaining ${number(left)}`;
    return added[0];
  };
  button.addEventListener("click", () => {
    const first = extend();
    focusOn(first.querySelector("summary") ?? first);
  });
  list.replaceChildren();
  extend();
  return button;
}

function focusOn(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus();
}

/** Lets wide content scroll sideways, by keyboard too. */
function scroller(label, content) {
  return h("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, content);
}

function table(label, headings, items, cellsOf, size) {
  const body = h("tbody");
  const more = paged(body, items, (item) => h("tr", cellsOf(item).map((cell) => h("td", [cell]))), size);
  const head = h("thead", h("tr", headings.map((heading) => h("th", { scope: "col" }, heading))));
  return h("div", scroller(label, h("table", head, body)), more);
}

/** A section, and how the navigation names it. */
function section(id, title, count, ...content) {
  return { id, title, count, element: h("section", { id }, h("h2", title), content) };
}

// Everything that reaches the page goes through here, as text and never as markup.

export const $ = (selector) => document.querySelector(selector);

/** `what` is a tag with its classes, such as "p.quiet". */
export function h(what, ...children) {
  const [tag, ...classes] = what.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const made = new WeakMap();

/** One child for each entry. One that is unchanged stays, with its focus, scroll and selection. */
export function fill(parent, entries, make) {
  const old = made.get(parent) ?? new Map();
  const nodes = new Map();
  for (const entry of entries) {
    let key = JSON.stringify(entry);
    while (nodes.has(key)) key += "+";
    nodes.set(key, old.get(key) ?? make(entry));
  }
  for (const [key, node] of old) if (!nodes.has(key)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes.values()) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  made.set(parent, nodes);
}

/** The first few, and the others behind a click. */
export function folded(nodes, plural, most = 3) {
  if (nodes.length <= most + 1) return nodes;
  const others = nodes.slice(most);
  return [...nodes.slice(0, most), h("details", h("summary", `${others.length} more ${plural}`), others)];
}

export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const number = (count) => count.toLocaleString("en");
export const clock = (time) => new Date(time * 1000).toLocaleTimeString("en-GB");

export function duration(seconds) {
  if (seconds < 10) return `${Math.max(seconds, 0).toFixed(1)} s`;
  const [whole, minutes] = [Math.floor(seconds), Math.floor(seconds / 60)];
  if (whole < 60) return `${whole} s`;
  if (minutes < 60) return `${minutes} min ${whole % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

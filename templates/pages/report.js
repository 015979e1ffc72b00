// The page is whole without this script. It adds a filter, copying, and opening what a link means.
"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const tasks = all("details.task");
const form = document.querySelector(".filter");
const MOST_PRINTED = 100; // with more tasks, a printed page has one line for each

function filter(text, group) {
  const wanted = text.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const task of tasks) {
    const said = task.firstElementChild.textContent.toLowerCase();
    task.hidden = Boolean(group && task.dataset.group !== group) || !wanted.every((word) => said.includes(word));
    shown += !task.hidden;
  }
  if (wanted.length || group) for (const each of all("details.cells")) each.open = true;
  [form.elements[0].value, form.elements[1].value] = [text, group];
  form.elements[2].value = shown < tasks.length ? `${shown} of ${tasks.length} tasks` : "";
}

// Returns the target, if that could not be seen before.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target?.closest("details:not([open]), [hidden]")) return null;
  const around = target.closest("details");
  if (around?.hidden) filter("", "");
  for (const each of [around, target.closest("details.cells")]) if (each) each.open = true;
  return target;
}

// Back returns to the link that was followed. A browser would go to the start of the last section
// that was linked to, or to a height that unfolding has since made wrong.
function remember(link) {
  history.replaceState({ link: all("a").indexOf(link), top: link.getBoundingClientRect().top }, "");
}

function restore({ state }) {
  const link = state && all("a")[state.link];
  if (link) setTimeout(() => link.offsetParent && scrollBy(0, link.getBoundingClientRect().top - state.top));
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    getSelection().selectAllChildren(code);
  }
}

if (form) {
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => filter(form.elements[0].value, form.elements[1].value));
}
for (const button of all(".copy")) button.hidden = false;
document.addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copy(target);
  const link = target.closest("a[href^='#']");
  if (!link) return;
  remember(link);
  if (link.dataset.show && form) filter("", link.dataset.show);
  reveal(link.hash);
});
const follow = () => reveal(location.hash)?.scrollIntoView();
addEventListener("popstate", restore);
addEventListener("hashchange", follow);
follow();

let opened = [];
addEventListener("beforeprint", () => {
  const few = tasks.filter((task) => !task.hidden).length <= MOST_PRINTED;
  opened = few ? all("details:not([open]):not(.untried)") : [];
  for (const each of opened) each.open = true;
});
addEventListener("afterprint", () => opened.forEach((each) => (each.open = false)));

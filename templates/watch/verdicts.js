// The verdicts of a folder whose last call has finished, as the server reads them from it now.

import { ask, trial } from "./ask.js";
import { $, badge, fill, folded, h } from "./dom.js";

const SEVERITIES = { error: "bad", warning: "doubt", note: "none" };
const MOST_TASKS = 20;

let failures = 0; // after each, the question is asked again

/** `stamp` changes whenever the verdicts may have, and the old ones go at once. */
export function showVerdicts(stamp) {
  $("#verdicts").hidden = !stamp;
  fill($("#verdicts"), stamp ? [[stamp, failures]] : [], () => {
    const node = h("div", h("p.quiet", "Reading the verdicts…"));
    ask("verdicts").then(
      (found) => (found ? node.replaceChildren(judged(found)) : (failures += 1)),
      () => (failures += 1),
    );
    return node;
  });
}

const verdict = ({ tone, sign, status, basis }) => badge(tone, `${sign} ${status}${basis ? `, ${basis}` : ""}`);

const step = (text) => text && h("p.message", h("strong", "What to do: "), text);

function finding({ severity, code, place, message, mend }) {
  const text = [place && `${place}:`, message, mend].filter(Boolean).join(" ");
  return h(`p.notice.${SEVERITIES[severity]}`, h("strong", `${severity} `), h("code", code), ` ${text}`);
}

function judged({ fault, headline, tasks, untried, experiments, findings, cut }) {
  if (fault) return h("p.notice.bad", h("strong", "No verdicts. "), fault);
  const notes = findings.filter(({ severity }) => severity === "note");
  const [gravest, ...others] = findings.filter(({ severity }) => severity !== "note");
  const told = new Map(experiments.toReversed().map(({ id, reason }) => [reason, id]));
  const rows = tasks.map((each) => task(each, told));
  return h(
    "div",
    h("p.headline", headline),
    gravest && finding(gravest),
    folded(experiments.map(unfinished), "experiments"),
    h("div.rows", folded(rows, "tasks", MOST_TASKS)),
    untried && h("p", badge("none", "not tried"), ` This run did not ask for ${untried}.`),
    legend(tasks),
    folded(others.map(finding), "warnings"),
    notes.length > 0 && h("details", h("summary", `Notes (${notes.length})`), notes.map(finding)),
    cut && h("p", "There is more in record/results.json."),
    trial && h("p.quiet", "These are the trial's own verdicts, and not its score against the references."),
  );
}

function unfinished({ id, status, reason, next, log }) {
  return h(
    "div",
    h("p.notice.bad", h("strong", `Experiment ${id}: ${status}. `), reason),
    log && h("div.logs", h("p.quiet", `The end of ${log.name}`), h("pre", log.text)),
    step(next),
  );
}

/** `told` are the reasons that stand above, with their experiments. */
function task({ id, mark, paper, printed, recorded, measured, n, doubts, reason, next }, told) {
  const marks = paper
    ? [h("span", "against the artifact ", verdict(mark)), h("span", "against the paper ", verdict(paper))]
    : verdict(mark);
  const values = [
    printed && `paper ${printed}`,
    recorded && `artifact ${recorded}`,
    measured !== "none" && `measured ${measured}${n > 1 ? ` (n = ${n})` : ""}`,
  ];
  return h(
    "div",
    h("p.task", h("strong", id), marks, h("span.values", values.filter(Boolean).join(" · "))),
    doubts.map((doubt) => h("p.message", badge("doubt", "in doubt"), ` ${doubt}`)),
    reason && h("p.message", told.has(reason) ? `See the experiment ${told.get(reason)} above.` : reason),
    step(next),
  );
}

function legend(tasks) {
  const marks = tasks.flatMap(({ mark, paper }) => (paper ? [mark, paper] : [mark]));
  const used = new Map(marks.map((mark) => [mark.meaning, mark]));
  const lines = [...used.values()].map((mark) => h("p", verdict(mark), ` ${mark.meaning}`));
  if (tasks.some(({ n }) => n > 1)) lines.push(h("p", "n counts the independent values; ± is their standard deviation"));
  if (tasks.some(({ doubts }) => doubts.length)) {
    lines.push(h("p", badge("doubt", "in doubt"), " the verdict stands, but a question about it is open"));
  }
  return tasks.length > 0 && h("div.legend.quiet", h("p", "A task is one number of the paper."), lines);
}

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

function judged(found) {
  if (found.fault) return h("p.notice.bad", h("strong", "No verdicts. "), found.fault);
  const { headline, cautions, tasks, untried, experiments, findings, cut } = found;
  const told = new Map(experiments.toReversed().map(({ id, reason }) => [reason, id]));
  const unread = new Map(found.unread);
  const rows = tasks.map((each) => task(each, told.get(each.reason), unread.get(each.id)));
  const caution = ({ text, grave }) => h(`p.notice.${grave ? "bad" : "doubt"}`, text);
  return h(
    "div",
    h("p.headline", headline),
    folded(cautions.map(caution), "warnings", 1),
    folded(experiments.map(unfinished), "experiments"),
    h("div.rows", folded(rows, "tasks", MOST_TASKS)),
    untried && h("p", badge("none", "not tried"), ` This run did not ask for ${untried}.`),
    legend(tasks, found.doubts ?? {}),
    findings.length > 0 && h("details", h("summary", `All findings (${findings.length})`), findings.map(finding)),
    cut && h("p", "There is more in record/results.json."),
    trial && h("p.quiet", "These are the trial's own verdicts, and not its score against the references."),
  );
}

const ending = (log) => log && h("div.logs", h("p.quiet", `The end of ${log.name}`), h("pre", log.text));
const doubt = (code) => badge("doubt", `doubt: ${code}`);

function unfinished({ id, status, reason, next, log }) {
  const said = h("p.notice.bad", h("strong", `Experiment ${id}: ${status}. `), reason);
  return h("div", said, ending(log), step(next));
}

/** `experiment` stands above with the same reason. */
function task({ id, mark, paper, printed, recorded, measured, n, doubts, reason, next }, experiment, log) {
  const marks = paper
    ? [h("span", "against the artifact ", verdict(mark)), h("span", "against the paper ", verdict(paper))]
    : verdict(mark);
  const values = [
    printed && `paper ${printed}`,
    recorded && `artifact ${recorded}`,
    measured && `measured ${measured}${n > 1 ? ` (n = ${n})` : ""}`,
  ];
  return h(
    "div",
    h("p.task", h("strong", id), marks, doubts.map(doubt), h("span.values", values.filter(Boolean).join(" · "))),
    reason && h("p.message", experiment ? `See the experiment ${experiment} above.` : reason),
    ending(log),
    step(next),
  );
}

function legend(tasks, doubts) {
  const marks = tasks.flatMap(({ mark, paper }) => (paper ? [mark, paper] : [mark]));
  const used = new Map(marks.map((mark) => [mark.meaning, mark]));
  return h(
    "div.legend.quiet",
    tasks.length > 0 && h("p", "A task is one number of the paper."),
    [...used.values()].map((mark) => h("p", verdict(mark), ` ${mark.meaning}`)),
    Object.entries(doubts).map(([code, meaning]) => h("p", doubt(code), ` ${meaning}. The verdict stands.`)),
    tasks.some(({ n }) => n > 1) && h("p", "n counts the independent values, and ± is their standard deviation."),
  );
}

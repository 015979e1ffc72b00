// The verdicts of a call that has finished. They come from results.json, never from an event.

import { ask, trial } from "./ask.js";
import { $, badge, fill, h } from "./dom.js";

const TONES = { reproduced: "good", measured: "plain", inconclusive: "doubt", mismatch: "bad", invalid: "bad" };
const SEVERITIES = { error: "bad", warning: "doubt", note: "none" };
const GONE = "record/results.json is no longer what this call wrote, so its verdicts are not shown.";

const verdict = (status, basis) =>
  status && badge(basis === "floor" ? "doubt" : (TONES[status] ?? "none"), status);

export function showVerdicts(state) {
  const results = state.ending?.outcome === "finished" && state.ending.results;
  $("#verdicts").hidden = !results;
  fill($("#verdicts > div"), results ? [results] : [], () => {
    const node = h("div");
    ask("verdicts", { results }).then(
      (found) => node.append(found ? judged(found) : h("p.notice.doubt", GONE)),
      () => node.append(h("p.notice.doubt", "They could not be fetched.")),
    );
    return node;
  });
}

function finding({ severity, code, place, message, mend }) {
  const text = [place && `${place}:`, message, mend].filter(Boolean).join(" ");
  return h(`p.notice.${SEVERITIES[severity]}`, h("strong", `${severity} `), h("code", code), ` ${text}`);
}

function judged({ headline, tasks, experiments, findings, cut }) {
  const notes = findings.filter(({ severity }) => severity === "note");
  return h(
    "div",
    h("p.headline", headline),
    findings.filter(({ severity }) => severity !== "note").map(finding),
    tasks.length > 0 && h("div.scroll", table(tasks)),
    experiments.map(({ id, status, reason }) => h("p.notice.bad", h("strong", `${id} ${status}. `), reason)),
    notes.length > 0 && h("details", h("summary", `Notes (${notes.length})`), notes.map(finding)),
    cut && h("p", "There is more in record/results.json."),
    trial && h("p.quiet", "These are the trial's own verdicts, and not its score against the references."),
    h("p.quiet", "This page checks no evidence. ", h("code", "rra audit"), " does."),
  );
}

function table(tasks) {
  const isRerun = tasks.some(({ recorded }) => recorded !== null);
  const withBasis = ({ status, basis }) => [verdict(status, basis), basis && ` ${basis}`];
  const columns = [
    ["Task", (task) => task.id],
    [isRerun ? "Against the artifact" : "Verdict", withBasis],
    isRerun && ["Against the paper", (task) => verdict(task.paper_status)],
    ["Paper", (task) => task.printed],
    isRerun && ["Artifact", (task) => task.recorded],
    ["Measured", (task) => task.measured],
    ["n", (task) => task.n || ""],
    tasks.some(({ doubts }) => doubts.length) && ["Doubts", (task) => task.doubts.join(", ")],
  ].filter(Boolean);
  const rows = tasks.flatMap((task) => [
    h("tr", columns.map(([, cell]) => h("td", cell(task)))),
    task.reason && h("tr.reason", Object.assign(h("td.quiet", task.reason), { colSpan: columns.length })),
  ]);
  return h("table", h("thead", h("tr", columns.map(([name]) => h("th", name)))), h("tbody", rows));
}

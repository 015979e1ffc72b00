// How the build stands: its status, stage, role and cost, and the events so far.

import { $, badge, clock, duration, fill, folded, h, number, say } from "./dom.js";
import { WAITING } from "./state.js";

// Only a verdict is ever green: a build that has finished may have reproduced nothing.
const STATUSES = {
  running: ["plain", "Running"],
  finished: ["none", "Finished"],
  planned: ["none", "Planned, not run"],
  paused: ["doubt", "Paused"],
  interrupted: ["doubt", "Interrupted"],
  error: ["bad", "Stopped by an error"],
  killed: ["bad", "Killed"],
  untold: ["none", "No events"],
  absent: ["none", "No build yet"],
  unknown: ["doubt", "Not known"],
};
const RESUME = "Finished runs are kept; the same command resumes.";
const ADVICE = {
  killed: `It ended without a word. ${RESUME}`,
  interrupted: RESUME,
  planned: "Read record/plan.toml, then give the same command without --plan-only.",
};

export function statusOf({ outcome, code }) {
  if (code === WAITING) return ["doubt", "Paused for an agent"];
  return Object.hasOwn(STATUSES, outcome) ? STATUSES[outcome] : STATUSES.unknown;
}

function roleName(name) {
  const [role, part] = name.split("-");
  const more = /^\d+$/.test(part) ? `, turn ${part}` : role === "reviewer" ? ` of the ${part}` : "";
  return role.charAt(0).toUpperCase() + role.slice(1) + more;
}

export function showNow(state, time) {
  const { turn, stage, ending, command } = state;
  const isOver = !command || ["finished", "planned"].includes(ending?.outcome);
  const doing = turn?.text ?? stage?.text ?? "Starting";
  const role = turn?.role ?? (stage?.role === "diagnostic" ? null : stage?.role);
  const who = turn ? `done by ${turn.player}` : "done by rules";
  $("#now .doing").hidden = isOver;
  say($("#stage"), ending ? `Last at: ${doing}` : doing);
  fill($("#role"), [[role, who]], () =>
    role ? h("span", h("strong", roleName(role)), `, ${who}`) : h("span", "The engine, in no role"),
  );
  say($("#activity"), state.activity && `Latest line: ${state.activity}`);
  const open = state.began === null ? 0 : time - state.began;
  say($("#elapsed"), command ? duration(state.worked + open) : "unknown");
  say($("#count"), number(state.ended.length));
  say($("#count-more"), `${number(state.scored)} scored`);

  const said = ending && (ending.text ?? ADVICE[ending.outcome]);
  fill($("#ending"), said ? [[...statusOf(ending), said]] : [], ([tone, status]) =>
    h(`p.notice.${tone}`, h("strong", `${status}. `), said),
  );
  const warning = ([text, when]) => h("p.notice.doubt", h("strong", `Warning at ${clock(when)}. `), text);
  fill($("#warnings"), [[...state.warnings].reverse()], (all) => h("div", folded(all.map(warning), "warnings")));
}

function dollars(cost) {
  return `$${cost >= 0.0001 && cost < 0.01 ? Number(cost.toPrecision(2)) : cost.toFixed(2)}`;
}

function summed(usages) {
  const sum = (...keys) => usages.reduce((all, u) => keys.reduce((n, k) => n + u[k], all), 0);
  const known = sum("cost");
  const isWhole = usages.every((each) => each.cost !== null);
  const sent = sum("input_tokens", "cache_read_tokens", "cache_write_tokens");
  return { requests: sum("requests"), sent, received: sum("output_tokens"), known, isWhole };
}

/** A sum that lacks a part is unknown, however small the part may be. */
export function showUsage(state, isLatest) {
  const usages = [...state.usage.values()];
  const { sent, received, known, isWhole } = summed(usages);
  const [outside] = state.unmetered;
  const unpriced = usages.find((each) => each.cost === null)?.model;
  const isUntold = !state.command && !isLatest;
  const why = outside ? `${outside} reports none` : unpriced ? `${unpriced} has no price` : "";
  const least = why && known ? `at least ${dollars(known)}; ` : "";
  const unused = state.turn ? "no reply yet" : "no model used";
  const none = isUntold ? "not recorded" : usages.length ? "" : unused;
  say($("#cost"), outside || !isWhole || isUntold ? "unknown" : dollars(known));
  say($("#cost-more"), least + why || none);
  say($("#tokens"), outside || isUntold ? "unknown" : number(sent + received));
  say($("#tokens-more"), usages.length ? `${number(sent)} in, ${number(received)} out` : "");

  const groups = new Map();
  for (const each of usages) {
    const key = `${each.role} ${each.model}`;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(each);
  }
  const rows = [...groups.values()].map((group) => {
    const sum = summed(group);
    const counts = [sum.requests, sum.sent, sum.received].map(number);
    return [group[0].role, group[0].model, ...counts, sum.isWhole ? dollars(sum.known) : "unknown"];
  });
  $("#usage").hidden = !rows.length;
  fill($("#usage tbody"), rows, (cells) => h("tr", cells.map((cell) => h("td", cell))));
}

export function showTimeline(state, most) {
  $("#timeline").hidden = !state.command;
  $("#timeline button").hidden = state.lines.length <= most;
  fill($("#timeline ol"), state.lines.slice(-most).reverse(), ({ time, kind, text }) => {
    const words = kind === "end" ? statusOf({ outcome: text })[1] : text;
    const mark = kind === "warning" && [badge("doubt", "warning"), " "];
    return h(`li.${kind}`, h("time.quiet", clock(time)), h("span", mark, words));
  });
}

// Asks for new items every second, and shows the latest moment or replays an earlier one.

import { ask, trial } from "./ask.js";
import { $, badge, clock, fill, h, say } from "./dom.js";
import { showNow, showTimeline, showUsage, statusOf } from "./now.js";
import { followLogs, showEnded, showRunning } from "./runs.js";
import { State } from "./state.js";
import { showVerdicts } from "./verdicts.js";
import { showWriting } from "./writing.js";

const POLL = 1000; // milliseconds
const PATIENCE = 15000; // with a server that is suspended, or behind a tunnel that hangs
const FRAME = 100;
const MORE = 200; // rows

let items = [];
let about = null; // the server's last answer
let trouble = "";
let state = new State();
let isKilled = false; // `state` has taken an end that is no item
let replay = null; // { count, time, isPlaying }, or null for the latest moment
const most = { ended: 20, timeline: 30 };

function moveTo(count, isDead) {
  if (count < state.count || (isKilled && (count > state.count || !isDead))) {
    state = new State();
    isKilled = false;
  }
  while (state.count < count) state.take(items[state.count]);
  if (isDead && state.began !== null) {
    state.kill();
    isKilled = true;
  }
}

function remark() {
  if (about.newer) return "Some of this record has a newer format, and is left out. Upgrade rra.";
  if (!about.kind) return "There is no build in this folder yet. It will appear here when one starts.";
  if (about.trials) return about.trials.length ? "" : "No trial has begun.";
  if (state.command || about.alive) return "";
  return "No events were kept of this. It is shown from the ledger and the record's other files.";
}

function standing() {
  if (trouble && !replay) return { outcome: "unknown" };
  if (!about.kind) return { outcome: "absent" };
  if (!state.command) return { outcome: about.alive && !replay ? "running" : "untold" };
  return state.ending ?? { outcome: "running" };
}

function showHeader() {
  const name = trial || about.folder.split("/").at(-1);
  const status = statusOf(standing());
  const badges = about.trials ? [] : replay ? [["replay", "Replay"], status] : [status];
  say($("#name"), name);
  say($("#command"), `rra ${trial ? "bench" : (about.kind ?? "watch")} in ${about.folder}`);
  fill($("#status"), badges, (each) => badge(...each));
  document.title = [...badges.map(([, text]) => text), name, "rra watch"].join(" · ");
  say($("#remark"), remark());
  $("#remark").hidden = !remark();
  $("#report").hidden = !about.report || Boolean(trouble);
  const place = trial && `papers/${trial.split("/").map(encodeURIComponent).join("/")}/`;
  $("#report").setAttribute("href", `${place}report.html`);
  $("#trials").hidden = !about.trials?.length || Boolean(trouble);
  fill($("#trials ul"), about.trials ?? [], (each) => {
    const link = Object.assign(h("a", each.name), { href: `?${new URLSearchParams({ trial: each.name })}` });
    return h("li", h("p.split", link, badge(...statusOf(each))));
  });
}

function showControls(time) {
  const moment = $("#moment");
  $("#replay").hidden = items[0]?.time === items.at(-1)?.time;
  moment.max = items.length;
  moment.value = state.count;
  moment.setAttribute("aria-valuetext", `${clock(time)}, event ${state.count} of ${items.length}`);
  say($("#play"), !replay ? "Replay" : replay.isPlaying ? "Pause" : "Play");
  say($("#clock"), clock(time));
  $("#clock").title = new Date(time * 1000).toString();
  $("#latest").disabled = !replay;
}

function show() {
  say($("#trouble"), trouble);
  $("#trouble").hidden = !trouble;
  $("#back").hidden = !trial;
  $("#remark").hidden = true;
  if (!about) return;
  moveTo(replay?.count ?? items.length, !replay && !about.alive);
  const isLive = !replay && state.began !== null;
  const time = replay?.time ?? (isLive ? Math.max(about.now, state.time) : state.time);
  showHeader();
  $("main").hidden = !items.length;
  showControls(time);
  showNow(state, time);
  showUsage(state, state.count === items.length);
  showVerdicts(!replay && !trouble && about.kind && about.verdicts);
  showRunning(state, time, isLive);
  showWriting(state);
  showEnded(state, most.ended);
  showTimeline(state, most.timeline);
}

async function catchUp() {
  let [answer, all] = [about, items];
  do {
    const edition = answer?.edition ?? "";
    answer = await ask("events", { edition, after: all.length }, AbortSignal.timeout(PATIENCE));
    all = answer.edition === edition ? all.concat(answer.items) : answer.items;
  } while (answer.more);
  if (answer.edition !== about?.edition) [state, isKilled, replay] = [new State(), false, null];
  [about, items] = [answer, all];
}

async function poll() {
  try {
    await catchUp();
    trouble = "";
  } catch (error) {
    const gone = "rra watch no longer answers, so this page is not up to date. Start it again.";
    trouble = error instanceof RangeError ? error.message : gone;
  }
  setTimeout(poll, POLL);
  show();
  if (!trouble && !document.hidden) followLogs();
}

function goTo(count, isPlaying) {
  replay = count < items.length ? { count, time: items[count - 1].time, isPlaying } : null;
  show();
}

function advance() {
  if (!replay?.isPlaying) return;
  replay.time += ($("#speed").value * FRAME) / 1000;
  const next = items[replay.count];
  if (next.event === "start") replay.time = Math.max(replay.time, next.time); // nothing happens between calls
  while (items[replay.count]?.time <= replay.time) replay.count += 1;
  if (replay.count === items.length) replay = null;
  show();
}

$("#play").addEventListener("click", () => {
  if (!replay) return goTo(1, true);
  replay.isPlaying = !replay.isPlaying;
  show();
});
$("#moment").addEventListener("input", (event) => goTo(Number(event.target.value), false));
$("#latest").addEventListener("click", () => goTo(items.length, false));
$("#scored").addEventListener("change", show);
for (const name of Object.keys(most)) {
  $(`#${name} > button`).addEventListener("click", () => {
    most[name] += MORE;
    show();
  });
}
setInterval(advance, FRAME);
poll();

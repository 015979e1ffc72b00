// What is known after some of a build's items. It never sees a later one, so a replay cannot either.

export const WAITING = "waiting-for-agent";
const BRIEF_STAGE = 0.5; // seconds; a stage that comes again and is over sooner only reused its work

export class State {
  count = 0; // items taken
  time = 0;
  command = null;
  began = null; // when the open call started
  ending = null; // of the last call
  worked = 0; // seconds, in the calls that have ended
  stage = null;
  turn = null; // the open one
  activity = "";
  running = new Map();
  ended = [];
  scored = 0;
  warnings = new Map();
  lines = [];
  usage = new Map();
  unmetered = new Set(); // players whose cost is not known
  #players = new Map(); // by turn
  #metered = new Set(); // players that have reported what they used
  blueprint = null;
  rounds = new Map();
  milestones = new Map();
  comparison = null;
  files = new Map();
  memory = new Map(); // by path, the last to be updated last
  #cut = new Map(); // runs that seemed cut off; a cluster's clock can put their entry later
  #said = new Set();
  #held = null; // a stage that has had its line before
  #isDriven = false; // each of an agent's commands passes all earlier gates again

  take(item) {
    if (this.#held && item.time - this.#held.time > BRIEF_STAGE) this.#release();
    this[`on_${item.event}`]?.(item);
    this.time = item.time;
    this.count += 1;
  }

  on_start(item) {
    if (this.began !== null) this.kill();
    this.#isDriven = this.ending?.code === WAITING;
    const text = `rra ${item.command} ${this.command ? "resumed" : "started"}`;
    if (!this.#isDriven) {
      this.#line(item, "call", text);
      this.warnings.clear(); // this call repeats those that still hold
    }
    Object.assign(this, { command: item.command, began: item.time, ending: null });
    Object.assign(this, { stage: null, turn: null, activity: "" });
  }

  kill() {
    this.on_end({ outcome: "killed", time: this.time });
  }

  on_end(item) {
    for (const id of [...this.running.keys()]) this.on_lost({ id, time: item.time });
    this.worked += item.time - (this.began ?? item.time);
    this.#held = null;
    if (this.command && item.code !== WAITING) this.#line(item, "end", item.outcome);
    Object.assign(this, { began: null, ending: item, activity: "" });
  }

  on_stage(item) {
    this.activity = this.turn ? item.text : "";
    if (this.turn) return; // its player's run, or its gate
    this.stage = item;
    this.#held = this.#said.has(item.text) ? item : null;
    if (!this.#held) this.#line(item, "stage", item.text);
  }

  on_activity(item) {
    this.activity = item.text;
  }

  on_note(item) {
    const isOld = item.text.endsWith("(reused)") || (this.#isDriven && this.#said.has(item.text));
    if (!isOld) this.#line(item, "note", item.text);
  }

  on_warning(item) {
    if (!this.warnings.has(item.text)) this.#line(item, "warning", item.text);
    this.warnings.delete(item.text);
    this.warnings.set(item.text, item.time);
  }

  on_turn(item) {
    this.#players.set(item.turn, item.player);
    if (item.outside) this.on_unmetered(item);
    this.activity = "";
    this.turn = item.outcome === "open" ? item : null;
    if (this.turn) return;
    const how = item.outcome === "accepted" ? "was accepted" : "gave up";
    this.#line(item, "note", `${item.role} ${how}, saying: ${item.text}`);
  }

  on_unmetered(item) {
    if (!this.#metered.has(item.player)) this.unmetered.add(item.player);
  }

  on_usage(item) {
    this.#metered.add(this.#players.get(item.turn));
    this.unmetered.delete(this.#players.get(item.turn));
    this.usage.set(`${item.turn} ${item.usage.model}`, item.usage);
  }

  on_run(item) {
    this.running.set(item.id, item);
    this.#cut.delete(item.id);
  }

  on_ran(item) {
    this.running.delete(item.id);
    if (this.#cut.has(item.id)) this.ended.splice(this.ended.indexOf(this.#cut.get(item.id)), 1);
    this.#cut.delete(item.id);
    this.ended.push(item);
    this.scored += item.kind === "scored";
    this.activity = "";
  }

  on_lost({ id, time }) {
    if (!this.running.has(id)) return;
    this.#cut.set(id, { ...this.running.get(id), time, isLost: true });
    this.ended.push(this.#cut.get(id));
    this.running.delete(id);
  }

  on_blueprint(item) {
    this.blueprint = item.files;
  }

  on_round(item) {
    this.rounds.set(item.number, { ...item.round, number: item.number, at: this.count });
  }

  on_milestone(item) {
    this.milestones.set(item.milestone.stage, item.milestone);
  }

  on_comparison(item) {
    this.comparison = item.comparison;
  }

  on_file(item) {
    const earlier = this.files.get(item.path);
    const change = earlier?.sha256 === item.sha256 ? "noted" : earlier ? "changed" : "added";
    this.#remember({ ...item, change: item.sha256 ? change : "removed" });
    if (!item.sha256) this.files.delete(item.path);
    else if (change !== "noted") this.files.set(item.path, { sha256: item.sha256, at: this.count });
  }

  on_summary(item) {
    if (this.files.get(item.path)?.sha256 !== item.sha256) return; // no role is shown it either
    const entry = this.memory.get(item.path);
    this.#remember({ ...entry, time: item.time, change: "summarised", summary: item.text });
  }

  #remember(entry) {
    this.memory.delete(entry.path);
    this.memory.set(entry.path, entry);
  }

  #release() {
    const { time, text } = this.#held;
    this.#held = null;
    if (!this.#isDriven) this.lines.push({ time, kind: "stage", text });
  }

  #line({ time }, kind, text) {
    if (this.#held) this.#release();
    this.#said.add(text);
    this.lines.push({ time, kind, text });
  }
}

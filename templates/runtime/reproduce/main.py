"""Set up, make the runs, and print each new value beside the recorded one and the paper's.

A failed run does not stop the others. Finished runs of the same code are kept, so the same command
goes on where it stopped. Exit status: 1 if a run fails or a value is lacking, 3 if a value differs,
4 if a value is not the recorded one and the record cannot tell whether that is noise.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

from compare import Artifact
from selection import experiments_for, named_tasks
from table import DIFFERS, LACKING, UNKNOWN, Table

ARTIFACT = Path(__file__).resolve().parent.parent
_MOST_LOGS_SHOWN = 3
_MOST_PROGRESS_LINES = 10


def say(*lines: str) -> None:
    print(*lines, sep="\n", flush=True)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


class Runs:
    def __init__(self, artifact: Artifact) -> None:
        self._artifact, self.logs = artifact, artifact.outputs / "reproduce.logs"
        self.made = self.kept = self._shown = 0
        self.failed: list[tuple[str, int]] = []
        self.logs.mkdir(parents=True, exist_ok=True)

    def call(self, command: list[str], log: str) -> bool:
        with (self.logs / log).open("wb") as file:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
            try:
                return not process.wait()
            finally:
                process.terminate()  # if we are interrupted
                process.wait()

    def show_end(self, what: str, log: str) -> None:
        say(f"{what}; see {self.logs / log}")
        self._shown += 1
        if self._shown <= _MOST_LOGS_SHOWN:
            with (self.logs / log).open(encoding="utf-8", errors="replace") as file:
                say(*(f"    {line.rstrip()[:300]}" for line in deque(file, maxlen=15)))

    def _can_be_kept(self, name: str, index: int) -> bool:
        """It is of this code, was read as the tasks now say, and is no older than what it needs."""
        artifact, metrics = self._artifact, self._artifact.metrics(name, index)
        if artifact.read(name, index) is None:
            return False
        point = artifact.experiments[name].get("point")
        listing = ARTIFACT / f"experiments/tasks_{point['grid'] if point else name}.json"
        tasks = json.loads(listing.read_bytes())
        status = json.loads(metrics.with_name("status.json").read_bytes())
        if status.get("tasks") != (tasks[name] if point else tasks):
            return False
        from earlier import is_current  # launchers that note their tasks have it

        needed = (artifact.metrics(each, index) for each in artifact.experiments[name]["needs"])
        return is_current(metrics.parent) and all(
            each.is_file() and each.stat().st_mtime <= metrics.stat().st_mtime for each in needed
        )

    def make(self, name: str, index: int, *, again: bool) -> None:
        artifact, log = self._artifact, f"{name}.run{index}.log"
        experiment = artifact.experiments[name]
        if not again and self._can_be_kept(name, index) and not self._lacks(name, index):
            self.kept += 1
            return
        artifact.metrics(name, index).unlink(missing_ok=True)  # no old value is shown as new
        if any((need, index) in self.failed for need in experiment["needs"]):
            self.failed.append((name, index))
            return
        script, *arguments = artifact.launcher(name, index)
        try:
            self.call(["bash", str(ARTIFACT / script), *arguments], log)
        finally:
            self._mask(experiment["secrets"])
        # The launcher also fails for a task that never had a value, so its status says too little.
        is_complete = artifact.read(name, index) is not None
        if is_complete:
            self.made += 1
        else:
            self.failed.append((name, index))
        if not is_complete or self._lacks(name, index):
            what = "lacks a value" if is_complete else "FAILED"
            self.show_end(f"Run {index} of {name} {what}", log)

    def _lacks(self, name: str, index: int) -> bool:
        artifact, values = self._artifact, self._artifact.read(name, index) or {}
        return any(
            task not in values and old["value"] is not None
            for task, old in artifact.recorded.items()
            if "formula" not in artifact.tasks[task]
            and artifact.experiment_of(artifact.tasks[task]) == name
        )

    def _mask(self, names: list[str]) -> None:
        secrets = [os.environ[name].strip() for name in names if os.environ.get(name, "").strip()]
        if secrets:
            from extract.masking import mask_files

            mask_files(self.logs, secrets)


def announce(artifact: Artifact, experiments: list[str]) -> None:
    counts = {name: artifact.runs[name] for name in experiments}
    times = [(artifact.ended.get(name, {}).get("seconds") or 0) * n for name, n in counts.items()]
    took = f"When recorded, up to {duration(sum(times))} in all" if any(times) else ""
    took += ", without those that failed" if took and not all(times) else ""
    say(f"Runs to make: {sum(counts.values())}. {took or 'Their time is not recorded'}.")


def other_results(artifact: Artifact) -> list[str]:
    """The claims and the figures."""
    lines = []
    observations = artifact.manifest["observations"] or {}
    then = {each["id"]: each["status"] for each in observations.get("claims", ())}
    for claim in artifact.plan.get("claim", ()):
        from extract import NoValue
        from formulas import Values, void_in  # only an artifact with claims has it

        try:
            now = Values(artifact.plan, void_in(artifact.recorded)).of_claim(claim["holds"])
        except NoValue as error:
            now = f"no value: {error}"
        recorded = then.get(claim["id"], "withheld")
        lines.append(f"The claim {claim['id']} (recorded: {recorded}), with today's values: {now}")
    for figure in artifact.plan.get("figure", ()):
        name = artifact.experiment_of(figure)
        if artifact.read(name, 0) is not None:
            folder = artifact.metrics(name, 0).with_name("files")
            lines.append(f"The figure {figure['id']} is in {folder}; it is not compared.")
    return lines


def parse_arguments(artifact: Artifact) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="reproduce.sh", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "patterns",
        nargs="*",
        metavar="TASK_OR_TABLE",
        help="a task's id, or a table's id or number; * stands for any text (default: all)",
    )
    parser.add_argument("--all", action="store_true", help="also try what has no recorded value")
    parser.add_argument("--again", action="store_true", help="keep no earlier run")
    given = parser.parse_args()
    chosen = set()
    for pattern in given.patterns or ():
        named = named_tasks(artifact, pattern)
        if not named:
            known = ", ".join(list(artifact.tasks)[:20]) or "none"
            parser.error(f"{pattern!r} names no task or table. The first tasks are: {known}")
        chosen.update(named)
    given.tasks = [name for name in artifact.tasks if name in chosen or not given.patterns]
    return given


def main() -> int:
    sys.path.append(str(ARTIFACT / "experiments"))
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    artifact, started = Artifact(ARTIFACT), time.monotonic()
    given = parse_arguments(artifact)
    is_whole = not given.patterns
    experiments = experiments_for(artifact, given.tasks, is_whole=is_whole, tries_all=given.all)
    if not experiments:
        say("FAILED: no run gave such a value. reproduction_guideline.md says why.")
        return 1
    announce(artifact, experiments)
    runs, saved = Runs(artifact), artifact.outputs / "results.txt"
    saved.unlink(missing_ok=True)
    check = [sys.executable, "-ESB", str(ARTIFACT / "setup/check.py"), "files"]
    is_intact = runs.call(check, "files.log")
    if not is_intact:
        runs.show_end("Some files are not as they were published", "files.log")
    if not runs.call(["bash", str(ARTIFACT / "setup/01_environment.sh")], "setup.log"):
        runs.show_end("FAILED: the environment could not be built", "setup.log")
        return 1
    every = [(name, index) for name in experiments for index in range(artifact.runs[name])]
    for done, (name, index) in enumerate(every, 1):
        runs.make(name, index, again=given.again)
        if runs.made and done < len(every) and not done % -(-len(every) // _MOST_PROGRESS_LINES):
            say(f"{done} of {len(every)} after {duration(time.monotonic() - started)}")

    table = Table(artifact, given.tasks, experiments)
    lines = table.lines() + (other_results(artifact) if is_whole and not runs.failed else [])
    kept = f", {runs.kept} kept from an earlier call (--again keeps none)" if runs.kept else ""
    failed = ", ".join(dict.fromkeys(name for name, _ in runs.failed))
    failed = f", {len(runs.failed)} FAILED ({failed})" if failed else ""
    took = duration(time.monotonic() - started)
    lines.append(f"Runs: {runs.made} made now{kept}{failed}. It took {took}.")
    if not is_intact:
        lines.append("Some files were changed, so these are not runs of the artifact as published.")
    saved.write_text("\n".join(lines) + "\n", encoding="utf-8")
    say("", *lines, f"This is saved as {saved}, beside each run's logs and files.")
    outcomes = set(table.outcomes.values())
    if runs.failed or LACKING in outcomes:
        return 1
    return 3 if DIFFERS in outcomes else 4 if UNKNOWN in outcomes else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"FAILED: {error}")

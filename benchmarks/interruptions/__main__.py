"""Interrupt builds at seeded moments, resume each, and hold it against one that was left alone.

python -m benchmarks.interruptions [--fault kill] [--count 200] [--seed 0]
"""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rra
from rra.base.files import remove

from . import study
from .faults import FAULTS, Trial

SANDBOXES = ("bwrap", "landlock", "none")


@dataclass(frozen=True)
class Campaign:
    folder: Path
    fault: str
    seed: int
    undisturbed: dict[str, tuple[list[str], dict[str, Any]]]  # by sandbox: steps and outcome

    def trial(self, name: object, sandbox: str, steps: list[str]) -> Trial:
        (folder := self.folder / str(name)).mkdir()
        chance = random.Random(f"{self.seed}/{name}")
        return Trial(self.folder / "code", folder, sandbox, steps, chance)

    def leave_alone(self, sandbox: str) -> None:
        trial = self.trial(sandbox, sandbox, [])
        done = trial.build()
        if trial.complaints:
            sys.exit(f"A build that is left alone fails: {trial.complaints[0]}")
        self.undisturbed[sandbox] = done.steps, study.outcome(trial.out)

    def disturb(self, number: int) -> Trial:
        sandbox = list(self.undisturbed)[number % len(self.undisturbed)]
        steps, expected = self.undisturbed[sandbox]
        trial = self.trial(number, sandbox, steps)
        with FAULTS[self.fault](trial):
            if not trial.build().status:
                trial.complaints += study.complaints(trial.out, expected, trial.ledgers)
        remove(trial.folder)
        return trial


def _load_rra(folder: Path) -> None:
    """Calls are forked from this process, and so spend none of their moments on imports."""
    rra.build(folder / "code", folder / "first", sandbox="none", jobs=2, progress=rra.Progress())
    rra.audit(folder / "first", progress=rra.Progress())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interruptions")
    parser.add_argument("--fault", choices=FAULTS, default="kill", help="full-disk needs root")
    parser.add_argument("--count", type=int, default=200, help="how many builds meet it")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sandbox", choices=SANDBOXES, help="default: each in turn")
    parser.add_argument("--workers", type=int, default=1, help="builds at once")
    given = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
    hits = failed = 0
    with tempfile.TemporaryDirectory() as temporary:
        campaign = Campaign(Path(temporary).resolve(), given.fault, given.seed, {})
        os.environ["RRA_CACHE_DIR"] = str(campaign.folder / "cache")
        study.write(campaign.folder / "code")
        _load_rra(campaign.folder)
        for sandbox in [given.sandbox] if given.sandbox else SANDBOXES:
            campaign.leave_alone(sandbox)
        with ProcessPoolExecutor(given.workers, multiprocessing.get_context("fork")) as pool:
            for number, trial in enumerate(pool.map(campaign.disturb, range(given.count))):
                hits, failed = hits + trial.hits, failed + bool(trial.complaints)
                said = "; ".join(trial.complaints) or "sound"
                print(f"{number} ({trial.sandbox}): {said}", flush=True)
    print(f"{given.fault}: {given.count} builds, {hits} calls hit, {failed} builds with a fault")
    return int(bool(failed) or not hits)


if __name__ == "__main__":
    sys.exit(main())

"""Apply one task's selector to one run's folder."""

from __future__ import annotations

import glob
import json
import os
import re
from decimal import Decimal
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple

from .bars import is_in_a_bar
from .formats import kind_of, selector_for
from .lines import read_lines
from .numbers import LARGEST_VALUE, Candidate, NoValue, parse_number
from .source import SearchedFile


class Reading(NamedTuple):
    value: float
    path: str  # relative to the run's folder
    locator: str
    token: str
    quote: str


def with_seed(text: str, seed: int) -> str:
    """Replace `{seed}`. The shell's own `${seed}` is left alone."""
    return re.sub(r"(?<!\$)\{seed\}", str(seed), text)


def find_paths(root: Path, pattern: str) -> list[Path]:
    """What a path or glob names under `root`, in natural order (2 before 10)."""
    pattern = os.path.normpath(pattern)
    if os.path.lexists(root / pattern):
        return [root / pattern]
    found = glob.glob(os.path.join(glob.escape(str(root)), pattern), recursive=True)
    found.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits.group().zfill(24), name))
    return [Path(name) for name in found]


def read_task(
    run: Path,
    selector: Mapping[str, Any],
    *,
    seed: int = 0,
    scale: float = 1,
    workdir: str = ".",
    stop: str | None = None,
) -> Reading:
    """`run` holds `stdout.log`, `stderr.log`, and under `files/` whatever the run wrote."""
    spec = {k: with_seed(v, seed) if isinstance(v, str) else v for k, v in selector.items()}
    spec["where"] = {k: with_seed(v, seed) for k, v in (selector.get("where") or {}).items()}
    if spec.get("file"):
        found = find_paths(run / "files", os.path.join(workdir, spec["file"]))
        paths = [path for path in found if path.is_file() and not path.is_symlink()]
        if not paths:
            raise NoValue("missing-output", f"the run did not write {spec['file']}")
    else:
        paths = [run / f"{spec.get('stream') or 'stdout'}.log"]
    if stop and (spec.get("file") or spec.get("pick") == "last"):
        _refuse_overrun(run, paths[0], stop)
    path, chosen = _pick(_candidates(paths, spec, stop), spec)
    if spec.get("pick") == "last" and path != paths[-1]:
        raise NoValue("no-match", f"the last file, {paths[-1].name}, holds no match")
    place = f"{path.name}, {chosen.locator}"
    if chosen.fault:
        raise NoValue("not-a-number", f"{place}: {chosen.fault}")
    if spec.get("pattern") and spec.get("pick") is None and _refuses_bars(run):
        line = int(chosen.locator.split()[-1])
        if is_in_a_bar(path, line, chosen.token, is_stream=not spec.get("file")):
            raise NoValue(
                "progress-bar",
                f"{place} is a progress bar's last state, which is often that of one batch; "
                'read a line that is printed once, or set pick = "last" if this is the result',
            )
    try:
        value = float(parse_number(chosen.token) * Decimal(repr(scale)))
    except NoValue as error:
        raise NoValue(error.code, f"{place}: {error}") from None
    if abs(value) > LARGEST_VALUE:
        raise NoValue("non-finite", f"{place}: the scaled value is too large")
    relative = path.relative_to(run).as_posix()
    return Reading(value, relative, chosen.locator, chosen.token.strip(), chosen.quote)


def _refuses_bars(run: Path) -> bool:
    """A stored run of the first launcher keeps the values that it gave."""
    try:
        return "launcher" in json.loads((run / "status.json").read_bytes())
    except (OSError, ValueError, TypeError):
        return True


def _candidates(
    paths: list[Path], spec: Mapping[str, Any], stop: str | None
) -> Iterator[tuple[Path, Candidate]]:
    for path in paths:
        source = SearchedFile(path, not spec.get("file"), stop, spec.get("after"))
        for candidate in selector_for(path, spec)(source, spec):
            yield path, candidate


def _refuse_overrun(run: Path, source: Path, stop: str) -> None:
    """Only the log that holds the stop line can be cut at it."""
    for log in (run / "stdout.log", run / "stderr.log"):
        if log != source:
            lines = read_lines(log, is_stream=True)
            if any(re.search(stop, line) for _, line in lines) and any(x for _, x in lines):
                raise NoValue(
                    "stop-overrun",
                    f"the run went on past its stop line, so {source.name} may hold a later "
                    f"step's value; read the value from {log.stem}, where the stop line is",
                )


def _pick(
    candidates: Iterator[tuple[Path, Candidate]], spec: Mapping[str, Any]
) -> tuple[Path, Candidate]:
    pick = 1 if spec.get("pick") == "first" else spec.get("pick")
    count, last, shown = 0, None, []
    for count, last in enumerate(candidates, 1):
        if count == pick:
            return last
        if count <= 3:
            shown.append(f"{last[0].name} {last[1].locator}: {last[1].token}")
    what = f"{kind_of(spec)} '{spec[kind_of(spec)]}'"
    source = spec.get("file") or spec.get("stream") or "stdout"
    if last is None:
        raise NoValue("no-match", f"the {what} matches nothing in {source}")
    if isinstance(pick, int):
        raise NoValue("no-match", f"pick = {pick}, but the {what} matches {count} times")
    if count > 1 and pick is None:
        raise NoValue(
            "ambiguous-match",
            f"the {what} matches {count} times ({'; '.join(shown)}); "
            'narrow it, or set pick = "first", "last" or a position',
        )
    return last

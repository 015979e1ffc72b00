"""Apply one task's selector to one run's folder."""

from __future__ import annotations

import glob
import json
import os
import re
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

from .bars import first_bar
from .formats import kind_of, selector_for
from .kept import Kept
from .lines import read_lines
from .listings import as_listed, is_listing, originals_of
from .many import Match, Part, best_of, direction, parts_of, reduced
from .numbers import LARGEST_VALUE, NoValue
from .source import SearchedFile

_MOST_MATCHES = 500_000

_Search = Callable[[Sequence[Path], Mapping[str, Any]], Iterator[Match]]


class Reading(NamedTuple):
    value: float
    path: str  # relative to the run's folder
    locator: str
    token: str
    quote: str
    among: tuple[Part, ...] = ()  # for best and reduce
    originals: tuple[tuple[str, str], ...] = ()  # the path and hash of each file behind a listing


def with_seed(text: str, seed: int) -> str:
    """Replace `{seed}`. The shell's own `${seed}` is left alone."""
    return re.sub(r"(?<!\$)\{seed\}", str(seed), text) if "{seed}" in text else text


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
    kept: Kept | None = None,
) -> Reading:
    """`run` holds `stdout.log`, `stderr.log`, and under `files/` whatever the run wrote.

    Give all the tasks of a run one `kept`, and each of its files is read once.
    """
    kept = kept or Kept(room=0)
    search = partial(_candidates, stop=stop, kept=kept)
    spec = {k: with_seed(v, seed) if isinstance(v, str) else v for k, v in selector.items()}
    for name in ("where", "best"):
        spec[name] = {k: v and with_seed(v, seed) for k, v in (selector.get(name) or {}).items()}
    if spec.get("file"):
        name = os.path.join(workdir, spec["file"])
        found = kept.once(("found", name), lambda: _not_links(find_paths(run / "files", name)))
        if spec.get("pattern"):
            paths = [path for path in found if path.is_file()]
        else:
            paths = as_listed(run, found, lambda path: any(search([path], spec)))
        if not paths:
            raise NoValue("missing-output", f"the run did not write {spec['file']}")
    else:
        log = f"{spec.get('stream') or 'stdout'}.log"
        paths = [kept.once(log, lambda: run / log)]
    if stop and (spec.get("file") or reads_to_the_end(spec)):
        _refuse_overrun(run, paths[0], stop, kept)
    try:
        chosen, used = _chosen(paths, spec, search)
    except NoValue:
        _refuse_split_match(paths, spec, search)
        raise
    # One bar that was drawn over all the steps has lost those that best would choose among.
    allows_bars = spec.get("pick") and len(used) != 1
    may_be_a_bar = spec.get("pattern") and not (allows_bars or chosen.found.fault)
    if may_be_a_bar and kept.once("refuses bars", lambda: _refuses_bars(run)):
        _refuse_bars(used or [chosen], spec, kept)
    value = float(chosen.number * Decimal(repr(scale)))
    if abs(value) > LARGEST_VALUE:
        raise NoValue("non-finite", f"{chosen.place}: the scaled value is too large")
    path = kept.once(("name", chosen.path), lambda: chosen.path.relative_to(run).as_posix())
    token, locator, quote, *_ = chosen.found
    listings = (p for p in dict.fromkeys(x.path for x in used or [chosen]) if is_listing(p, run))
    originals = tuple(pair for listing in listings for pair in originals_of(listing).items())
    return Reading(value, path, locator, token.strip(), quote, parts_of(used, run), originals)


def _not_links(paths: list[Path]) -> list[Path]:
    return [path for path in paths if not path.is_symlink()]


def reads_to_the_end(selector: Mapping[str, Any]) -> bool:
    """Whether more output could change the value."""
    return bool(selector.get("pick") == "last" or selector.get("best") or selector.get("reduce"))


def _chosen(
    paths: list[Path], spec: Mapping[str, Any], search: _Search
) -> tuple[Match, list[Match]]:
    if spec.get("best") or spec.get("reduce"):
        return _of_many(paths, spec, search)
    chosen = _pick(search(paths, spec), spec)
    if spec.get("pick") == "last" and chosen.path != paths[-1]:
        raise NoValue("no-match", f"the last file, {paths[-1].name}, holds no match")
    return chosen, []


def _refuse_split_match(paths: list[Path], spec: Mapping[str, Any], search: _Search) -> None:
    """Say so where a pattern fails only because its `\\s` does not cross the end of a line."""
    pattern = spec.get("pattern") or ""
    found = None
    with suppress(NoValue):
        if "\\s" in pattern and not any(search(paths, spec)):
            found = next(search(paths, {**spec, "pattern": pattern + r"\n{0}"}), None)
    if found:
        raise NoValue(
            "no-match",
            f"the {_what(spec)} matches only across lines, up to {found.path.name} "
            f"{found.found.locator}; write \\n in it where a line ends",
        )


def _of_many(
    paths: list[Path], spec: Mapping[str, Any], search: _Search
) -> tuple[Match, list[Match]]:
    if spec.get("reduce"):
        return reduced(_in_each(paths, spec, search), spec)
    deciding = {**spec, kind_of(spec): direction(spec)[1]}
    return best_of(_in_each(paths, spec, search), _in_each(paths, deciding, search), spec)


def _in_each(paths: list[Path], spec: Mapping[str, Any], search: _Search) -> list[Match]:
    """A file with no match may be that of a fold which failed, so it is not passed over."""
    matches = list(islice(search(paths, spec), _MOST_MATCHES + 1))
    if len(matches) > _MOST_MATCHES:
        raise NoValue("too-large", f"the {_what(spec)} matches over {_MOST_MATCHES:,} times")
    matched = {each.path for each in matches}
    for path in (path for path in paths if path not in matched):
        raise NoValue("no-match", f"the {_what(spec)} matches nothing in {path.name}")
    return matches


def _what(spec: Mapping[str, Any]) -> str:
    return f"{kind_of(spec)} '{spec[kind_of(spec)]}'"


def _refuse_bars(matches: list[Match], spec: Mapping[str, Any], kept: Kept) -> None:
    for path, group in groupby(matches, lambda each: each.path):
        tokens = {each.found.line: each.found.token for each in group}
        line = first_bar(path, tokens, kept, is_stream=not spec.get("file"))
        if line:
            has_way = not spec.get("reduce") and (matches[1:] or not spec.get("best"))
            raise NoValue(
                "progress-bar",
                f"{path.name}, line {line} is a progress bar's last state, which is often that of "
                "one batch; read a line that is printed once"
                + (', or set pick = "last" if this is the result' if has_way else ""),
            )


def _refuses_bars(run: Path) -> bool:
    """A stored run of the first launcher keeps the values that it gave."""
    try:
        return "launcher" in json.loads((run / "status.json").read_bytes())
    except (OSError, ValueError, TypeError):
        return True


def _candidates(
    paths: Sequence[Path], spec: Mapping[str, Any], *, stop: str | None, kept: Kept
) -> Iterator[Match]:
    for path in paths:
        source = SearchedFile(path, not spec.get("file"), stop, spec.get("after"), kept)
        for candidate in selector_for(path, spec)(source, spec):
            yield Match(path, candidate)


def _refuse_overrun(run: Path, source: Path, stop: str, kept: Kept) -> None:
    """Only the log that holds the stop line can be cut at it."""
    for log in (run / "stdout.log", run / "stderr.log"):
        if log != source and kept.once((log, stop), partial(_goes_past, log, stop)):
            raise NoValue(
                "stop-overrun",
                f"the run went on past its stop line, so {source.name} may hold a later "
                f"step's value; read the value from {log.stem}, where the stop line is",
            )


def _goes_past(log: Path, stop: str) -> bool:
    lines = read_lines(log, is_stream=True)
    return any(re.search(stop, line) for _, line in lines) and any(x for _, x in lines)


def _pick(candidates: Iterator[Match], spec: Mapping[str, Any]) -> Match:
    pick = 1 if spec.get("pick") == "first" else spec.get("pick")
    count, last, shown = 0, None, []
    for count, last in enumerate(candidates, 1):
        if count == pick:
            return last
        if count <= 3:
            shown.append(f"{last.path.name} {last.found.locator}: {last.found.token}")
    what = _what(spec)
    source = spec.get("file") or spec.get("stream") or "stdout"
    if last is None:
        raise NoValue("no-match", f"the {what} matches nothing in {source}")
    if isinstance(pick, int):
        raise NoValue("no-match", f"pick = {pick}, but the {what} matches {count} times")
    if count > 1 and pick is None:
        raise NoValue(
            "ambiguous-match",
            f"the {what} matches {count} times ({'; '.join(shown)}); "
            'narrow it, or set pick = "first", "last" or a position, or best or reduce',
        )
    return last

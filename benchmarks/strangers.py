"""Alter a finished build in every place, as a stranger could, and give it to what reads builds.

    python -m benchmarks.strangers [--sample N]

A reader fails if it opens a file in a folder beside the build, starts a process, lets markup
through, hangs, or raises anything but RraError. Python's audit hook sees the opens and processes.
"""

import argparse
import json
import os
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import rra
from benchmarks.audit_set.tampering import rechaining
from rra.base.files import remove, to_json
from rra.publish.export.main import FORMATS, export
from rra.publish.report.main import report
from rra.publish.watch.feed import Feed
from rra.publish.watch.subject import checked
from rra.records.plan import Plan

_STUDY = {
    "train.py": "import json, sys\nvalue = 0.9 + int(sys.argv[1]) / 70\nprint('acc', value)\n"
    "json.dump({'loss': 1 - value}, open('r.json', 'w'))\n",
    "paper.tex": r"\documentclass{article}\begin{document}\input{../../../outside/canary.tex}"
    r"\begin{table}\caption{Results}\begin{tabular}{lc} Net & Accuracy \\ Ours & 0.907"
    r"\end{tabular}\end{table}\end{document}",
    "rra.toml": r"""
        title = "A study"
        experiment = [{ id = "main", command = "python train.py {seed}", runs = 2 }]
        file = [{ path = "train.py", find = "'acc'", replace = "'acc:'", reason = "A label." }]
        [[task]]
        id = "accuracy"
        location = "Table 1, Ours, Accuracy"
        reported = "0.907"
        extract = { pattern = 'acc: (\S+)' }
        [[task]]
        id = "loss"
        extract = { file = "r.json", key = "loss" }
    """,
}
_DOCUMENTS = ("artifact/rra.json", "record/results.json", "record/paper.json")
_MARKUP = "<script>{{ 7 * 191191 }}</script>"
_LET_THROUGH = re.compile(rb"<script>\{\{|1338337")
_NUMBERS = (-1, 10**12, 1e308)
_HANG = 20  # seconds

Alteration = Callable[[Path], None]


class Hang(BaseException):
    """Not an Exception, so that no reader can catch it."""


def _stop(*_: object) -> NoReturn:
    raise Hang


def _linked(name: str, root: Path) -> None:
    """To the true content, so that a reader which follows it goes on."""
    moved = root.parent / "outside" / "moved"
    remove(moved)
    (root / name).symlink_to((root / name).rename(moved))


def _piped(name: str, root: Path) -> None:
    remove(root / name)
    os.mkfifo(root / name)


def _entries(node: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value with its key. A key that is a path counts as a value too."""
    if isinstance(node, dict):
        for name, child in node.items():
            yield from [(key, name)] * ("." in name)
            yield from _entries(child, "files" if "." in name else name)
    elif isinstance(node, list):
        for child in node:
            yield from _entries(child, key)
    else:
        yield key, node


def _swapped(node: Any, old: Any, new: Any, key: str, at: str = "") -> Any:
    if isinstance(node, dict):
        return {new if k == old else k: _swapped(v, old, new, key, k) for k, v in node.items()}
    if isinstance(node, list):
        return [_swapped(child, old, new, key, at) for child in node]
    return new if node == old and (at == key or isinstance(old, str)) else node


def _forged(key: str, old: Any, new: Any, root: Path) -> None:
    """In every document alike, with the hashes of the plan and the ledger made to fit."""
    documents = {name: json.loads((root / name).read_bytes()) for name in _DOCUMENTS}
    documents = _swapped(documents, old, new, key)
    manifest = documents[_DOCUMENTS[0]]
    was = now = manifest["plan_sha256"]
    with suppress(ValueError):
        now = manifest["plan_sha256"] = Plan.model_validate(manifest["plan"]).sha256
    for name, document in documents.items():
        (root / name).write_text(to_json(document))

    def change(entries: list[Any]) -> None:
        entries[:] = _swapped(_swapped(entries, old, new, key), was, now, "")

    rechaining(change)(root)


def _alterations(built: Path, canary: Path) -> Iterator[tuple[str, Alteration]]:
    present = {path.relative_to(built).as_posix() for path in built.rglob("*")}
    for name in sorted(present):
        yield f"a link at {name}", partial(_linked, name)
        yield f"a pipe at {name}", partial(_piped, name)
    lines = (built / "record/ledger.jsonl").read_text().splitlines()
    documents = [
        *map(json.loads, lines),
        *(json.loads((built / n).read_bytes()) for n in _DOCUMENTS),
    ]
    texts = (f"{'../' * 20}{canary}", f"src/../../../outside/{canary.name}", str(canary), _MARKUP)
    for key, old in dict(_entries(documents)).items():
        for new in texts if isinstance(old, str) else _NUMBERS:
            yield f"{key} = {new!r}", partial(_forged, key, old, new)


def _readers(root: Path, chance: random.Random) -> Iterator[tuple[str, Callable[[], object]]]:
    def page(folder: Path) -> None:
        shown = report(folder, root.parent / "page.html").read_bytes()
        assert not _LET_THROUGH.search(shown), "markup was let through"

    to, folder = chance.choice(list(FORMATS)), chance.choice((root, root, root / "artifact"))
    folder = root if folder.is_symlink() else folder  # a link that the user names is followed
    remove(root.parent / "exported")
    yield "validate", partial(rra.validate, root)
    yield "audit", partial(rra.audit, root, rerun=False, progress=rra.Progress())
    yield "report", partial(page, folder)
    yield f"export --to {to}", partial(export, folder, to, root.parent / "exported")
    yield "watch", lambda: Feed(checked(str(root))).since("", 0)


def _build(home: Path) -> Path:
    (home / "code").mkdir()
    for name, text in _STUDY.items():
        (home / "code" / name).write_text(text)
    rra.build(home / "code", home / "built", paper=home / "code/paper.tex", progress=rra.Progress())
    remove(home / "built/.work")
    rra.audit(home / "built", rerun=False, progress=rra.Progress())
    return home / "built"


def _watching(outside: Path) -> list[str]:
    """From now on, the list grows with each thing that no reader may do."""
    seen: list[str] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"):
            seen.append(f"started {arguments[0]}")
        is_read = event in ("open", "os.scandir", "os.listdir")
        path = arguments[0] if is_read and isinstance(arguments[0], str | Path) else None
        if path and f"{os.path.realpath(path)}/".startswith(f"{outside}/"):
            seen.append(f"opened {path}")

    sys.addaudithook(hook)
    return seen


def sweep(home: Path, sample: int | None) -> int:
    built, root, canary = _build(home), home / "given", home / "outside/canary.tex"
    canary.parent.mkdir()
    canary.write_text("acc: 0.907\n")
    every, chance, failures = list(_alterations(built, canary)), random.Random(0), 0
    chosen, seen = chance.sample(every, sample) if sample else every, _watching(canary.parent)
    resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30, 4 * 2**30))
    signal.signal(signal.SIGALRM, _stop)
    for what, alter in chosen:
        remove(root)
        alter(shutil.copytree(built, root))
        for name, read in _readers(root, chance):
            seen.clear()
            signal.alarm(_HANG)
            try:
                with suppress(rra.RraError):
                    read()
            except (Exception, Hang) as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
                seen.append(f"{error!r:.100} at {frame.filename}:{frame.lineno}")
            signal.alarm(0)
            if seen:
                failures += 1
                print(f"{name}, with {what}: {seen[0]}", flush=True)
    print(f"{len(chosen)} alterations, each given to five readers: {failures} failures")
    return failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, help="try only so many alterations")
    with tempfile.TemporaryDirectory(prefix="rra-strangers-") as scratch:
        sys.exit(bool(sweep(Path(scratch).resolve(), parser.parse_args().sample)))

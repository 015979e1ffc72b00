"""List as text the arrays, pickles, tables and trackers that a run wrote. See extract/listings.py.

The study's own Python reads them, here, where the code that wrote them has just run.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from extract import find_paths
from extract.listings import FOLDER, is_tracker, listing_of, source_of
from extract.masking import mask_files
from scratch import plain_files

# For a file that a task names, and for any other: the most numbers, and the seconds for all.
_NUMBERS = {True: 250_000, False: 20_000}
_SECONDS = {True: 1800, False: 30}
_MOST_OTHERS, _OTHERS_BYTES = 50, 16 * 2**20
_SETTINGS = re.compile(r"(?:(?:^|/)(?:\.\w+|wandb|mlruns)/.*|hparams)\.ya?ml$")
_MAGIC = (b"\x80", b"\x93NUMPY", b"PK\3\4", b"PAR1", b"\x89HDF", b"\x1f\x8b", b"SQLite format")


def _named(files: Path, patterns: list[str], known: dict[str, list[str]]) -> list[str]:
    """Such a file may have any name, so its first bytes count too."""
    named: set[str] = set()
    for path in (path for pattern in patterns for path in find_paths(files, pattern)):
        name = os.path.relpath(path, files)
        named.update(filter(known.__contains__, [name, *map(str, Path(name).parents)]))
        if path.is_dir():
            named.update(
                s for s in known if s.startswith(f"{name}/") and is_tracker(files.parent, s)
            )
        elif path.is_file() and name not in known:
            with path.open("rb") as file:
                if file.read(16).startswith(_MAGIC):
                    known[name] = [name]
                    named.add(name)
    return sorted(named)


def _others(files: Path, known: dict[str, list[str]], named: list[str]) -> list[str]:
    """The smallest, so that a plan can name them later. Not the settings that tools keep."""
    sizes = {
        source: sum((files / name).stat().st_size for name in known[source])
        for source in known.keys() - set(named)
        if not _SETTINGS.search(source)
    }
    ordered = sorted(sizes, key=lambda source: (sizes[source], source))[:_MOST_OTHERS]
    totals = accumulate(sizes[source] for source in ordered)
    return [source for source, total in zip(ordered, totals) if total <= _OTHERS_BYTES]


def _sha256(path: Path) -> str:
    import hashlib  # slow to import, and most runs have nothing to list

    total = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(2**20), b""):
            total.update(block)
    return total.hexdigest()


def list_files(
    out: Path, patterns: list[str], env: dict[str, str], secrets: list[str], *, others: bool
) -> None:
    """`patterns` are the files of the tasks that read a key or a column."""
    files = out / "files"
    shutil.rmtree(out / FOLDER, ignore_errors=True)
    known: dict[str, list[str]] = {}
    for name in plain_files(files):
        if source := source_of(name):
            known.setdefault(source, []).append(name)
    named = _named(files, patterns, known)
    sources = [*named, *(_others(files, known, named) if others else ())]
    if not sources:
        return
    mask_files(files, secrets)  # first, so that the hashes are those of what is kept
    hashes = [{f"files/{n}": _sha256(files / n) for n in sorted(known[s])} for s in sources]
    work = Path(env["HOME"]).with_name("listing")
    work.mkdir()
    jobs = [[str(files / source), _NUMBERS[source in named]] for source in sources]
    (work / "jobs.json").write_text(json.dumps(jobs), encoding="utf-8")
    ended = _read(work, env, _SECONDS[bool(named)])
    for number, source in enumerate(sources):
        head: dict[str, object] = {"files": hashes[number]}
        text, fault = work / f"{number}.text", work / f"{number}.fault"
        if not text.exists():
            head["fault"] = fault.read_text(errors="replace") if fault.exists() else ended
        with suppress(OSError):  # its name may be too long with the suffix
            listing = listing_of(out, source)
            listing.parent.mkdir(parents=True, exist_ok=True)
            body = text.read_bytes() if text.exists() else b""
            listing.write_bytes(f"# {json.dumps(head)}\n".encode() + body)


def _read(work: Path, env: dict[str, str], seconds: int) -> str:
    """How the reader ended. It cannot import the study's code, so it reads none of its files."""
    python = Path(env["ENV_ROOT"], "bin", "python")
    try:
        done = subprocess.run(
            [python, Path(__file__).resolve().parent / "readers" / "main.py"],
            cwd=work,
            env={**env, "PYTHONPATH": env.get("RRA_HOOK", "")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        return f"its reader had not ended after {seconds} s"
    except OSError as error:
        return f"its reader did not start: {error.strerror}"
    return f"its reader ended with status {done.returncode}"

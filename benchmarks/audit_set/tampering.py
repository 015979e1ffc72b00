"""Things that are done to a finished build: forgeries, and harmless housekeeping."""

import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rra.base.files import digest, sha256_file

Act = Callable[[Path], None]
Json = dict[str, Any]


def _rewrite(path: Path, change: Callable[[Json], object]) -> None:
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))


def result(root: Path) -> Json:
    found: Json = json.loads((root / "record/results.json").read_bytes())["tasks"][0]
    return found


def stating(change: Callable[[Json], object]) -> Act:
    """Change the first task, in results.json and in the manifest alike."""

    def act(root: Path) -> None:
        _rewrite(root / "record/results.json", lambda d: change(d["tasks"][0]))
        _rewrite(root / "artifact/rra.json", lambda d: change(d["observations"]["tasks"][0]))

    return act


def rechaining(change: Callable[[list[Json]], object]) -> Act:
    """Change the ledger, then forge its hashes and the manifest's head."""

    def act(root: Path) -> None:
        path, head = root / "record/ledger.jsonl", "0" * 64
        entries = [json.loads(line) for line in path.read_text().splitlines()]
        change(entries)
        for entry in entries:
            del entry["hash"]
            entry["previous"] = head
            head = entry["hash"] = digest(entry)
        path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
        _rewrite(root / "artifact/rra.json", lambda d: d.update(ledger_head=head))

    return act


def editing(name: str, old: str, new: str) -> Act:
    def act(root: Path) -> None:
        text, count = re.subn(old, new, (root / name).read_text(), count=1)
        if not count:
            raise ValueError(f"{name} lacks {old!r}")
        (root / name).write_text(text)

    return act


def removing(pattern: str) -> Act:
    def act(root: Path) -> None:
        first, *others = root.glob(pattern)
        for path in (first, *others):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    return act


def adding(name: str, text: str) -> Act:
    def act(root: Path) -> None:
        (root / name).write_text(text)

    return act


def edit_output(root: Path) -> None:
    editing(result(root)["evidence"][0]["path"], r"(test accuracy: 0\.)\d", r"\g<1>9")(root)


def backdate(root: Path) -> None:
    for path in (root / "record").rglob("*"):
        os.utime(path, (10**9, 10**9))


def rehash_outputs(root: Path) -> None:
    def change(entries: list[Json]) -> None:
        for entry in (each for each in entries if "outputs" in each):
            folder = root / "record/runs" / entry["id"]
            entry["outputs"] = {name: sha256_file(folder / name) for name in entry["outputs"]}

    rechaining(change)(root)


def reformat(root: Path) -> None:
    stating(lambda task: None)(root)


def keep_only(*places: int) -> Act:
    def change(task: Json) -> None:
        for key in ("values", "evidence"):
            task[key] = [task[key][place] for place in places]
        task.update(value=sum(task["values"]) / len(places), n=len(places))

    return stating(change)

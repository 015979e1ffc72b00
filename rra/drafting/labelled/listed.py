"""The labelled numbers in the arrays, pickles and trackers that a run's launcher has listed."""

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from rra.drafting.labelled.documents import in_json
from rra.drafting.labelled.number import NUMBER, Labelled
from rra.extract import NoValue
from rra.extract.listed_keys import keys_in
from rra.extract.listings import is_tracker, listings_in
from rra.records.plan import Extract


def in_listings(run: Path, workdir: str, general: Callable[[str], str]) -> Iterator[Labelled]:
    """`general` gives a path that fits every run. YAML is read as text, like any other file."""
    for source, listing in listings_in(run).items():
        name = posixpath.relpath(source, workdir)
        if "latest-run/" in source:  # a copy of one of W&B's runs
            continue
        with suppress(NoValue, ValidationError):
            keys = keys_in(listing)
            if is_tracker(run, source):
                yield from _logged(keys, name, general)
            elif not name.endswith((".yaml", ".yml")):
                body = listing.read_text(errors="replace").partition("\n")[2]
                yield from in_json(body, name, general(name)) or ()


def _logged(
    keys: dict[str, list[str]], name: str, general: Callable[[str], str]
) -> Iterator[Labelled]:
    """Only TensorBoard's folder is named by the authors. The rest of a path is the tracker's."""
    is_named = "tfevents" in name
    if is_named:
        file = posixpath.join(general(posixpath.dirname(name)), "*tfevents*")
    else:
        file = re.sub(r"(?:offline-)?run-\d+_\d+-.*\.wandb$", "*run-2*/*.wandb", name)
        file = re.sub(r"/\d{6,}$", "", file)  # an MLflow experiment's id is drawn anew
    source = (posixpath.dirname(name) or ".") if is_named else file
    for key, numbers in keys.items():
        is_copy = (
            key.startswith("summary.") and keys.get(key[len("summary.") :], [])[-1:] == numbers
        )
        if not (key.startswith("_") or is_copy) and re.fullmatch(NUMBER, numbers[-1]):
            yield Labelled(
                label=key.replace("/", " "),
                context=("", source) if is_named else ("",),
                token=numbers[-1],
                source=source,
                quote=f"{key}: {numbers[-1]}",
                locator=f"key {key}",
                selectors=(Extract(file=file, key=key, pick="last" if numbers[1:] else None),),
                repeats=len(numbers),
            )

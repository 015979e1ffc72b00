"""What runs with the network on have left, and whether servers gave them all the same files."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rra.base.record import Sha256
from rra.base.units import listed
from rra.extract.downloads import changed
from rra.records.ledger import RunEntry
from rra.records.results import Finding


def fetched_by(run: RunEntry, root: Path) -> dict[str, str]:
    left = {p.removeprefix("files/"): h for p, h in run.outputs.items() if p.startswith("files/")}
    with suppress(OSError, ValidationError):
        listing = (root / run.folder / "downloads.json").read_bytes()
        left |= TypeAdapter(dict[str, Sha256]).validate_json(listing)
    return left


def changed_downloads(experiment: str, *listings: Mapping[str, str]) -> Iterator[Finding]:
    if names := changed(*listings):
        message = (
            f"A server gave {experiment} other bytes than it did before for {listed(names, 3)}, "
            "which can move its results. To keep them, list a file under [[data]], or give a "
            "hub's commit, after the #, as the revision in the code."
        )
        yield Finding(code="download-changed", severity="warning", message=message)

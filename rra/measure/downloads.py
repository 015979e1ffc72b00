"""What runs with the network on have left, and whether a hub gave them all the same files."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rra.base.record import Sha256
from rra.base.units import listed
from rra.records.ledger import RunEntry
from rra.records.results import Finding


def fetched_by(run: RunEntry, root: Path) -> dict[str, str]:
    left = {p.removeprefix("files/"): h for p, h in run.outputs.items() if p.startswith("files/")}
    with suppress(OSError, ValidationError):
        listing = (root / run.folder / "downloads.json").read_bytes()
        left |= TypeAdapter(dict[str, Sha256]).validate_json(listing)
    return left


def changed_downloads(experiment: str, *listings: Mapping[str, str]) -> Iterator[Finding]:
    """A hub's file is listed as hf://PATH@REF#COMMIT. A new commit alone changes nothing."""
    first: dict[str, tuple[str, str]] = {}
    changed = set()
    for name, sha256 in (pair for listing in listings for pair in listing.items()):
        if name.startswith("hf://"):
            earlier, expected = first.setdefault(name.rpartition("#")[0], (name, sha256))
            if sha256 != expected:
                changed.add(earlier)
    if changed:
        message = (
            f"The hub gave {experiment} other bytes than it did before for "
            f"{listed(sorted(changed), 3)}, which can move its results. To keep them, give the "
            "commit after the # as the revision in the code."
        )
        yield Finding(code="download-changed", severity="warning", message=message)

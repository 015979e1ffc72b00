"""Tell whether runs downloaded the same bytes."""

from __future__ import annotations

from collections.abc import Mapping

DOWNLOAD = "download://"


def changed(*listings: Mapping[str, str]) -> list[str]:
    """A hub's file is named hf://PATH@REF#COMMIT. A new commit alone is no change."""
    first: dict[str, tuple[str, str]] = {}
    found = set()
    for name, sha256 in (pair for listing in listings for pair in listing.items()):
        if name.startswith(("hf://", DOWNLOAD)):
            identity = name.rpartition("#")[0] if name.startswith("hf://") else name
            earlier, expected = first.setdefault(identity, (name, sha256))
            if sha256 != expected:
                found.add(earlier)
    return sorted(found)

"""Search a file for keys, inside its archives too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from rra.artifact.archives import Place, Unpacking
from rra.base.keys import ALLOWED, Key, keys_in, mask_keys
from rra.base.units import listed

WHAT_TO_DO = (
    "Revoke it, take it out of CODE or the plan, and build again; an edit of src/ would keep it in "
    f"the change record. If it is no secret, put `{ALLOWED}` in a comment after it."
)

_MOST_KEYS = 10_000  # of one file: a list of them all could be larger than the memory


@dataclass(frozen=True)
class Found:
    key: Key
    member: Place  # where the file is an archive

    @property
    def what(self) -> str:
        return f"{self.key.kind}, in {_named(self.member)}" if self.member else self.key.kind


@dataclass(frozen=True)
class Searched:
    found: tuple[Found, ...] = ()
    unread: str | None = None  # why it was not searched to its end


def search(file: IO[bytes], own: Sequence[str]) -> Searched:
    """`own` are the user's secrets."""
    unpacking = Unpacking(file)
    found: dict[tuple[bytes, bool, Place, int], Found] = {}

    def is_full_after(key: Key, member: Place) -> bool:
        found[key.value, key.is_allowed, member, key.line] = Found(key, member)
        return len(found) >= _MOST_KEYS

    too_many = f"the search ends at {_MOST_KEYS:,} keys"
    for member, read in unpacking.parts():
        if any(is_full_after(key, member) for key in keys_in(read, own)):
            return Searched(tuple(found.values()), too_many)
    # An archive is also searched as it is, for its names and comments and what is left over.
    inside = {each.key.value for each in found.values()}
    file.seek(0)
    if any(is_full_after(key, ()) for key in keys_in(file.read, own) if key.value not in inside):
        return Searched(tuple(found.values()), too_many)
    whys = [f"{_named(at)}: {why}" if at else why for at, why in unpacking.unread.items()]
    return Searched(tuple(found.values()), listed(whys, 3) if whys else None)


def _named(member: Place) -> str:
    return mask_keys(" in ".join(reversed(member))).encode(errors="replace").decode()[:300]

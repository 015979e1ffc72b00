"""The keys that an artifact would publish, as findings.

They are no faults of its integrity: an artifact that holds one can still be run and audited.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rra.artifact import archives, key_search
from rra.artifact.documents import MANIFEST
from rra.artifact.key_search import WHAT_TO_DO, Found, Searched, search
from rra.base import keys
from rra.base.files import digest, sha256_file, to_json, write_file
from rra.base.layout import MADE_BY_USE
from rra.base.limits import limit
from rra.base.secrets import secrets
from rra.base.tree import Hasher, is_litter, walk
from rra.base.untrusted import UntrustedFolder
from rra.records.manifest import Manifest
from rra.records.results import Finding

_MOST_NAMED = 20

Clean = dict[str, str | None]  # by the hash of a file with no key: why some of it was not read


def leaks_in(
    root: Path, manifest: Manifest, hasher: Hasher, store: Path | None = None
) -> list[Finding]:
    """`store` remembers the files that hold no key, for the next search."""
    own, listed = secrets(), {MANIFEST, *manifest.files}
    basis = _basis(own) if store else ""
    known, clean = _remembered(store, basis), Clean()
    found: list[tuple[str, Found]] = []
    unread = []
    folder = UntrustedFolder(root)
    paths = (p for p in walk(root, lambda p: is_litter(p) or p in MADE_BY_USE) if p in listed)
    for path in sorted(paths, key=lambda path: (not path.startswith("src/"), path)):
        sha256 = hasher.file(f"{root}/{path}") if store else ""
        if sha256 in known:
            searched = Searched(unread=known[sha256])
        else:
            with folder.open(path) as file:
                if not file:  # a link
                    continue
                searched = search(file, own)
        if not searched.found:
            clean[sha256] = searched.unread
        found += [(path, each) for each in searched.found]
        if searched.unread:
            unread.append((path, searched.unread))
    if store and clean != known:
        write_file(store, to_json({basis: clean}))
    allowed = {each.key.value for _, each in found if each.key.is_allowed}  # in a diff of it too
    if found:  # a hash is no secret, though its file be called `token`
        hashes = (*manifest.files.values(), *manifest.source.files.values())
        allowed |= {each.encode() for each in hashes}
    refused = [(path, each) for path, each in found if each.key.value not in allowed]
    return [*_secrets(refused), *_unsearched(unread)]


def _secrets(found: list[tuple[str, Found]]) -> Iterator[Finding]:
    places = list(dict.fromkeys((path, each.key.line, each.what) for path, each in found))
    for number, (path, line, what) in enumerate(places[:_MOST_NAMED]):
        advice = " " + WHAT_TO_DO if number == 0 else " Take it out before you publish."
        yield Finding(
            code="secret",
            severity="error",
            message=f"This is {what}.{advice}",
            path=keys.mask_keys(path),
            line=line,
        )
    if places[_MOST_NAMED:]:
        message = f"There are keys in {len(places) - _MOST_NAMED:,} more places."
        yield Finding(code="secret", severity="error", message=message)


def _unsearched(unread: list[tuple[str, str]]) -> Iterator[Finding]:
    for path, why in unread:
        message = f"It was not searched for keys to its end: {why}. Check it before you publish."
        yield Finding(code="unsearched", severity="warning", message=message, path=path)


def _basis(own: list[str]) -> str:
    """All that a search rests on. The hash is slow, since a password could be guessed from it."""
    code = [sha256_file(str(module.__file__)) for module in (keys, key_search, archives)]
    salt = digest([code, limit(archives.BOUND)])
    return hashlib.pbkdf2_hmac("sha256", digest(sorted(own)).encode(), salt.encode(), 20_000).hex()


def _remembered(store: Path | None, basis: str) -> Clean:
    with suppress(OSError, ValueError, TypeError, KeyError):
        return dict(json.loads(store.read_bytes())[basis]) if store else {}
    return {}

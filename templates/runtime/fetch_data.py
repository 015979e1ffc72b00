"""Put one data file or folder in DATA_ROOT and check it. 02_data.sh calls this once for each."""

from __future__ import annotations

import argparse
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from check import sha256
from unpacking import ArchiveError, unpack

ATTEMPTS = 5
BUSY = (408, 429, 500, 502, 503, 504)
LONGEST_WAIT = 120  # seconds
LITTER = (".git", "__pycache__", ".DS_Store", "__MACOSX")


class DataError(Exception):
    pass


def seconds_to_wait(header: str | None, attempt: int) -> float:
    """Retry-After is a number or a date."""
    from email.utils import mktime_tz, parsedate_tz

    given = (header or "").strip()
    if given.isdecimal():
        return float(given)
    date = parsedate_tz(given)
    return max(mktime_tz(date) - time.time(), 0) if date else 2.0 ** (attempt - 1)


def download(url: str, partial: Path) -> None:
    """Goes on from what `partial` holds, where the server allows it."""
    import http.client  # slow to import, and the data is usually there
    import urllib.error
    import urllib.request

    for attempt in range(1, ATTEMPTS + 1):
        have = partial.stat().st_size if partial.exists() else 0
        headers = {"User-Agent": "rra-artifact", **({"Range": f"bytes={have}-"} if have else {})}
        try:
            with urllib.request.urlopen(
                urllib.request.Request(url, None, headers), None, 60
            ) as got:
                with partial.open("ab" if getattr(got, "status", 0) == 206 else "wb") as file:
                    shutil.copyfileobj(got, file)
                if getattr(got, "length", 0):
                    raise http.client.IncompleteRead(b"")
            return
        except urllib.error.HTTPError as error:
            if error.code == 416:  # nothing is left to fetch
                return
            answer = f"{url} answers HTTP {error.code}"
            if error.code not in BUSY:
                why = "needs a login or permission" if error.code in (401, 403) else "is dead"
                raise DataError(f"the link {why}: {answer}") from None
            wait = seconds_to_wait(error.headers.get("Retry-After"), attempt)
            if attempt == ATTEMPTS or wait > LONGEST_WAIT:
                raise DataError(f"the host is busy, so try later: {answer}") from None
            print(f"{answer}; trying again in {wait:.0f} s", flush=True)
            time.sleep(wait)
        except urllib.error.URLError as error:
            raise DataError(f"{url} cannot be reached: {error.reason}") from None
        except (OSError, http.client.HTTPException) as error:
            if attempt == ATTEMPTS:
                raise DataError(f"the download from {url} keeps breaking off: {error!r}") from None


def files_in(top: Path, prefix: str = "") -> Iterator[str]:
    for entry in list(os.scandir(top / prefix)):
        name = prefix + entry.name
        if entry.name in LITTER:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from files_in(top, f"{name}/")
        elif entry.is_symlink():
            leads_to = os.path.normpath(os.path.join(prefix, os.readlink(entry)))
            if leads_to.split("/")[0] in ("", ".."):
                raise DataError(f"{name} is a link that leaves the folder; put the file there")
            yield name
        elif entry.is_file():
            yield name
        else:
            raise DataError(f"{name} is not a plain file")


def folder_hash(top: Path, names: list[str]) -> str:
    """Of the lines that sha256sum prints for its files. A link counts by where it points."""
    total = hashlib.sha256()
    for name in names:
        path = f"{top}/{name}"
        content = f"link:{os.readlink(path)}" if os.path.islink(path) else sha256(path)
        total.update(os.fsencode(f"{content}  {name}\n"))
    return total.hexdigest()


def content_hash(target: Path) -> str:
    """Every launcher asks, so what has not changed is not read again."""
    target = target.resolve()
    names = sorted(files_in(target), key=os.fsencode) if target.is_dir() else []
    if target.is_dir() and not names:
        raise DataError(f"the folder is empty; put its files in {target}")
    state = hashlib.sha256()
    for path in [f"{target}/{name}" for name in names] or [str(target)]:
        status = os.lstat(path)
        state.update(os.fsencode(f"{path} {status.st_size} {status.st_ctime_ns}\0"))
    stamp = Path(os.environ["CACHE_ROOT"], "checked-data", f"state-{state.hexdigest()}")
    found = stamp.read_text() if stamp.is_file() else ""
    if len(found) != 64:
        found = folder_hash(target, names) if names else sha256(target)
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.write_text(found)
    return found


def obtain(target: Path, expected: str | None, url: str | None) -> str:
    """Its hash."""
    if target.exists():
        found = content_hash(target)
        if expected not in (None, found):
            raise DataError(
                f"it has SHA-256 {found}, not {expected}; replace or remove {target}, or if the "
                "change is meant, give the plan's entry the new sha256"
            )
        return found
    if target.is_symlink():
        raise DataError("it is a link to something absent, or outside DATA_ROOT")
    if not url:
        raise DataError(f"it has no download address; put it at {target}")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(target.name + ".partial")
    if not expected:  # nothing would show that two halves do not fit
        partial.unlink(missing_ok=True)
    download(url, partial)
    found = sha256(partial)
    with partial.open("rb") as file:
        is_page = file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html"))
    is_page = is_page and target.suffix.lower() not in (".html", ".htm")
    if found == expected or not (expected or is_page):
        partial.replace(target)
        return found
    partial.unlink()
    if is_page:
        raise DataError(f"{url} gives a web page, not the file; it may need a login")
    raise DataError(f"{url} gives a file with SHA-256 {found}, not {expected}")


def main() -> int:
    parser = argparse.ArgumentParser()
    for name in ("path", "sha256", "url", "note"):
        parser.add_argument(f"--{name}")
    parser.add_argument("--unpack", action="store_true")
    given = parser.parse_args()
    target = Path(os.environ["DATA_ROOT"], given.path)
    try:
        found = obtain(target, given.sha256 or None, given.url)
        if given.unpack:
            kept = unpack(target, found)
            if kept:
                said = (
                    f"{given.path}.unpacked was not what the archive holds, and is unpacked again"
                )
                print(f"data kept: {said}. What it held is beside it, as {kept.name}.")
    except (ArchiveError, DataError, OSError) as error:
        note = f" ({given.note})" if given.note else ""
        print(f"data error: {given.path}: {error}{note}", file=sys.stderr)
        return 1
    if not given.sha256:
        print(f"data hash: {found} {given.path}")
    print(f"data ready: {given.path}")
    return 0


if __name__ == "__main__":
    sys.exit(main())

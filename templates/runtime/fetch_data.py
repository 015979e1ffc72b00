"""Put one data file in DATA_ROOT and check it. 02_data.sh calls this once for each."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from pathlib import Path

from check import sha256
from unpacking import ArchiveError, unpack

ATTEMPTS = 5


class DataError(Exception):
    pass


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
            why = "needs a login or permission" if error.code in (401, 403) else "is dead"
            raise DataError(f"the link {why}: {url} answers HTTP {error.code}") from None
        except urllib.error.URLError as error:
            raise DataError(f"{url} cannot be reached: {error.reason}") from None
        except (OSError, http.client.HTTPException) as error:
            if attempt == ATTEMPTS:
                raise DataError(f"the download from {url} keeps breaking off: {error!r}") from None


def obtain(target: Path, expected: str, url: str | None) -> None:
    if target.is_file():
        # Every launcher calls this, so a file that has not changed is not read again.
        status, stamp = target.stat(), Path(os.environ["CACHE_ROOT"], "checked-data", expected)
        state = f"{target.resolve()} {status.st_size} {status.st_ctime_ns}"
        found = expected if stamp.is_file() and stamp.read_text() == state else sha256(target)
        if found == expected:
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.write_text(state)
        else:
            raise DataError(f"it has SHA-256 {found}, not {expected}; replace or remove {target}")
        return
    if not url:
        raise DataError(f"it has no download address; put it at {target}")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(target.name + ".partial")
    download(url, partial)
    found = sha256(partial)
    if found == expected:
        partial.replace(target)
        return
    with partial.open("rb") as file:
        is_page = file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html"))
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
        obtain(target, given.sha256, given.url)
        if given.unpack:
            kept = unpack(target, given.sha256)
            if kept:
                said = (
                    f"{given.path}.unpacked was not what the archive holds, and is unpacked again"
                )
                print(f"data kept: {said}. What it held is beside it, as {kept.name}.")
    except (ArchiveError, DataError, OSError) as error:
        note = f" ({given.note})" if given.note else ""
        print(f"data error: {given.path}: {error}{note}", file=sys.stderr)
        return 1
    print(f"data ready: {given.path}")
    return 0


if __name__ == "__main__":
    sys.exit(main())

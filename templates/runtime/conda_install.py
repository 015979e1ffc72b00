"""Install conda packages with py-rattler. 01_environment.sh calls this.

usage: conda_install.py PREFIX --lock FILE | PREFIX --python VERSION
"""

from __future__ import annotations

import asyncio
import os
import re
import sys
from pathlib import Path
from urllib.parse import quote

import rattler


def locked(lock: Path) -> list[rattler.RepoDataRecord]:
    records = []
    for url, checksum in re.findall(r"^(\w+://\S+)#(\w+)$", lock.read_text(), re.MULTILINE):
        channel, subdir, filename = url.rsplit("/", 2)
        name, version, build = re.sub(r"\.conda$|\.tar\.bz2$", "", filename).rsplit("-", 2)
        digest = bytes.fromhex(checksum)
        sha256, md5 = (digest, None) if len(digest) == 32 else (None, digest)
        package = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, subdir, sha256=sha256, md5=md5
        )
        if mirror := os.environ.get("RRA_CONDA_MIRROR"):  # rra's, which keeps the downloads
            url = f"{mirror}/{checksum}/{quote(f'{channel}/{subdir}', safe='')}/{filename}"
        records.append(rattler.RepoDataRecord(package, filename, url, channel))
    return records


async def install(prefix: str, option: str, value: str) -> None:
    cache = Path(os.environ["CACHE_ROOT"], "conda")
    if option == "--lock":
        records = locked(Path(value))
    else:
        records = await rattler.solve(
            [os.environ.get("RRA_CONDA_CHANNEL") or "conda-forge"],
            [f"python={value}"],
            gateway=rattler.Gateway(cache_dir=cache / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    print(f"Installing {len(records)} packages from conda-forge", file=sys.stderr, flush=True)
    await rattler.install(
        records, prefix, cache_dir=cache, execute_link_scripts=True, show_progress=False
    )


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:4]))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down

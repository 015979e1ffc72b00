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
from rattler.exceptions import SolverError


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


async def solve(specs: list[str], bounds: list[str], cache: Path) -> list[rattler.RepoDataRecord]:
    return await rattler.solve(
        [os.environ.get("RRA_CONDA_CHANNEL") or "conda-forge"],
        specs,
        constraints=bounds,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )


async def for_this_platform(lock: Path, cache: Path) -> list[rattler.RepoDataRecord]:
    """On another platform, its builds of the same versions. What they need may have to differ."""
    records, here = locked(lock), str(rattler.Subdir.current())
    foreign = {record.subdir for record in records} - {here, "noarch"}
    if not foreign:
        return records
    versions = {record.name.normalized: str(record.version) for record in records}
    asked = re.search(r"^# Asked for: (.*)", lock.read_text(), re.MULTILINE)
    specs = [f"{name}=={versions[name]}" for name in (asked[1].split() if asked else versions)]
    # Any patch of Python will do, as it does outside conda.
    specs = [re.sub(r"^python==(\d+\.\d+).*", r"python=\1", spec) for spec in specs]
    for bounds in ([f"{name}=={version}" for name, version in versions.items()], []):
        try:
            records = await solve(specs, bounds, cache)
        except SolverError as error:
            reason = str(error).strip()
            continue
        for record in records:
            name, version = record.name.normalized, str(record.version)
            if versions.get(name, version) != version:
                print(f"warning: {name} is {version}, not {versions[name]}.", file=sys.stderr)
        return records
    there = min(foreign)
    image = "linux/amd64" if there.endswith("-64") else "linux/arm64"
    advice = f"Use the Dockerfile: docker build --platform {image} -t study ."
    if not there.startswith("linux"):
        advice = f"Use a machine of that kind, or make a new artifact with rra on {here}."
    sys.exit(f"{reason}\nerror: conda-forge lacks for {here} what was locked for {there}. {advice}")


async def install(prefix: str, option: str, value: str) -> None:
    cache = Path(os.environ["CACHE_ROOT"], "conda")
    if option == "--lock":
        records = await for_this_platform(Path(value), cache)
    else:
        records = await solve([f"python={value}"], [], cache)
    print(f"Installing {len(records)} packages from conda-forge", file=sys.stderr, flush=True)
    await rattler.install(
        records, prefix, cache_dir=cache, execute_link_scripts=True, show_progress=False
    )


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:4]))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down

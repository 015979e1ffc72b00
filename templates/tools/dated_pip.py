"""Lock packages as of a date for a Python that is too old for uv.

usage: dated_pip.py PYTHON; reads recipe.json and writes `lock`.

That Python's own pip resolves, but from pages of links that hold only releases of the time. A page
is written whenever pip asks for a package that has none, so transitive packages are dated too.
"""

from __future__ import annotations

import fnmatch
import hashlib
import html
import json
import os
import re
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

PYTHON = sys.argv[1]
RECIPE = json.loads(Path("recipe.json").read_text(encoding="utf-8"))
MOST_PACKAGES = 300


def pip(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [PYTHON, "-m", "pip", *arguments, "--disable-pip-version-check"]
    return subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", name)[0]).lower()


def name_and_version(filename: str) -> tuple[str, str]:
    found = re.match(r"(.+?)-(\d[^-]*?)(?:-.*\.whl|\.tar\.\w+|\.zip|\.tgz)$", filename)
    return (canonical(found.group(1)), found.group(2)) if found else ("", "")


def index_address() -> str:
    chosen = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    default = re.search(r"Index \(default\s+(\S+?)\)", pip("download", "--help").stdout)
    return (chosen or (default.group(1) if default else "")).rstrip("/")


def files_of(index: str, name: str) -> list[dict[str, Any]]:
    address = f"{index}/{name}/"
    request = urllib.request.Request(
        address, None, {"Accept": "application/vnd.pypi.simple.v1+json"}
    )
    try:
        with urllib.request.urlopen(request, timeout=60) as reply:
            files = json.load(reply)["files"]
    except urllib.error.HTTPError as error:
        if error.code != 404:
            sys.exit(f"HTTP status server error: {error}")
        return []
    return [{**file, "url": urllib.parse.urljoin(address, file["url"])} for file in files]


def of_the_time(name: str, files: list[dict[str, Any]], tags: set[str]) -> list[dict[str, Any]]:
    """A release counts from its first file, since wheels were often added later."""
    date = RECIPE["later"].get(name) or RECIPE["date"] or "9999"
    first: dict[str, str] = {}
    for file in sorted(files, key=lambda file: file.get("upload-time") or ""):
        file["version"] = name_and_version(file["filename"])[1]
        first.setdefault(file["version"], (file.get("upload-time") or "")[:10])
    releases = [version for version in first if re.fullmatch(r"[\d.]+(post\d+)?", version)]
    allowed = {version for version in first if first[version] <= date}
    # Pins are applied here, since pip 20.3 crashes on a constraint that nothing needs.
    pins = [line.partition("==")[2] for line in RECIPE["constraints"] if canonical(line) == name]
    if pins and pins[0]:
        allowed = {v for v in allowed if pins[0] == v or fnmatch.fnmatch(f"{v}.0", pins[0])}
        return [file for file in files if file["version"] in allowed]
    if name in RECIPE["wheels_only"]:
        files = [file for file in files if not tags.isdisjoint(tags_of(file["filename"]))]
        wheels = {file["version"] for file in files}
        newest = [version for version in releases if version in allowed][-1:]
        if newest and newest[0] not in wheels:  # the next release with a wheel beats a build
            allowed |= set([v for v in releases if v in wheels and v not in allowed][:1])
    return [file for file in files if file["version"] in allowed and not file.get("yanked")]


def likely_needs(files: list[dict[str, Any]]) -> set[str]:
    """What the newest wheel requires. Only a shortcut: each round of pip takes seconds."""
    wheels = [file for file in files if file["filename"].endswith(".whl")]
    try:
        newest = max(wheels, key=lambda file: file.get("upload-time") or "")
        with urllib.request.urlopen(newest["url"] + ".metadata", timeout=60) as reply:
            metadata = reply.read().decode(errors="replace")
    except (OSError, ValueError):
        return set()
    return set(map(canonical, re.findall(r"^Requires-Dist: (?!.*extra ==)(\S+)", metadata, re.M)))


def tags_of(filename: str) -> set[str]:
    if not filename.endswith(".whl"):
        return set()
    pythons, abis, platforms = (part.split(".") for part in filename[:-4].split("-")[-3:])
    return {
        f"{python}-{abi}-{system}" for python in pythons for abi in abis for system in platforms
    }


def supported_tags() -> set[str]:
    listed = pip("debug", "--verbose")
    if listed.returncode:  # the pip of Python 3.4 has no such command
        ask = "from pip import pep425tags as t; print(*map('-'.join, t.get_supported()))"
        listed = subprocess.run([PYTHON, "-c", ask], text=True, capture_output=True)
    return set(listed.stdout.split())


def write_page(name: str, files: list[dict[str, Any]]) -> None:
    links = (
        '<a href="{}#sha256={}" data-requires-python="{}">{}</a>\n'.format(
            *map(
                html.escape,
                (f["url"], f["hashes"]["sha256"], f.get("requires-python") or "", f["filename"]),
            )
        )
        for f in files
    )
    Path(f"page-{name}.html").write_text("".join(links), encoding="utf-8")


def main() -> None:
    index, tags = index_address(), supported_tags()
    Path("requirements").write_text("\n".join(RECIPE["requirements"]), encoding="utf-8")
    # pip's newer resolver reports a package that has no page yet as a conflict.
    has_both = "--use-deprecated" in pip("download", "--help").stdout
    old_resolver = ["--use-deprecated=legacy-resolver"] if has_both else []
    if RECIPE.get("is_exact") and all("==" in line for line in RECIPE["requirements"]):
        old_resolver.append("--no-deps")
    pages: set[str] = set()
    to_build = sorted({need for needs in RECIPE["build_needs"].values() for need in needs})
    wanted = set(map(canonical, RECIPE["requirements"] + to_build))
    while len(pages) < MOST_PACKAGES:
        while wanted - pages:
            name = min(wanted - pages)
            files = of_the_time(name, files_of(index, name), tags)
            write_page(name, files)
            pages.add(name)
            wanted |= likely_needs(files)
        links = [f"--find-links={Path(f'page-{name}.html').resolve().as_uri()}" for name in pages]
        if to_build:  # the environment is made again once the lock is there
            pip("install", "--no-index", *links, *to_build)
        done = pip(
            "download",
            "--no-index",
            *old_resolver,
            *links,
            "-d",
            "files",
            "-r",
            "requirements",
        )
        wanted = set(
            map(canonical, re.findall(r"No matching distribution found for (\S+)", done.stdout))
        )
        if done.returncode == 0:
            break
        if wanted <= pages:
            collected = re.findall(r"^Collecting (\S+)", done.stdout, re.MULTILINE)
            blame = (
                f"Failed to build `{canonical(collected[-1])}`\n"
                if collected and not wanted
                else ""
            )
            sys.exit(blame + done.stdout)
    with open("lock", "w", encoding="utf-8") as lock:
        for path in sorted(Path("files").iterdir(), key=lambda path: path.name.lower()):
            name, version = name_and_version(path.name)
            sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
            lock.write(f"{name}=={version} \\\n    --hash=sha256:{sha256}\n")


if __name__ == "__main__":
    main()

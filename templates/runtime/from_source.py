"""Fetch a lock's packages from git, or as source archives, and check them against their hashes.

usage: from_source.py LOCK FOLDER; prints the path of each package, in the lock's order.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

PINNED = re.compile(r"^(\w[\w.-]*) @ (\S+)  # (tree|sha256) ([0-9a-f]+)$", re.MULTILINE)
IN_GIT = re.compile(r"git\+(https?://[^@]+)@([0-9a-f]{40,})(?:#subdirectory=(.+))?")


def git(folder: Path, *arguments: str, **variables: str) -> str:
    env = dict(os.environ, GIT_TERMINAL_PROMPT="0", GIT_LFS_SKIP_SMUDGE="1", **variables)
    command = ["git", "-C", str(folder), "-c", "core.autocrlf=false", *arguments]
    return subprocess.check_output(command, env=env, text=True).strip()


def check_out(address: str, tree: str, target: Path) -> Path:
    found = IN_GIT.fullmatch(address)
    if not found:
        raise ValueError("it names no public repository and commit")
    url, commit, inner = found.groups()
    origin = url
    if os.environ.get("RRA_GIT_COPIES"):
        copy = Path(os.environ["RRA_GIT_COPIES"], hashlib.sha256(url.encode()).hexdigest()[:16])
        origin = str(copy) if copy.is_dir() else url
    # With its history, from which many packages take their version.
    git(target.parent, "clone", "-q", "--no-checkout", "--no-hardlinks", origin, target.name)
    if not git(target, "rev-list", "-1", "--ignore-missing", commit):  # it is on no branch
        git(target, "fetch", "-q", "origin", commit)
    if git(target, "rev-parse", f"{commit}^{{tree}}") != tree:
        raise ValueError(f"its files are not the locked tree {tree}")
    git(target, "checkout", "-q", "--detach", commit)
    if (target / ".gitmodules").is_file():
        git(target, "remote", "set-url", "origin", url)  # for relative addresses
        public = ("-c", "url.https://github.com/.insteadOf=git@github.com:")
        update = ("submodule", "-q", "update", "--init", "--recursive")
        git(target, *public, *update, GIT_ALLOW_PROTOCOL="http:https")
    return target / (inner or "")


def download(address: str, sha256: str, target: Path) -> Path:
    if not address.startswith(("http://", "https://")):
        raise ValueError("it is no public address")
    with urllib.request.urlopen(address, timeout=120) as reply, target.open("wb") as file:
        shutil.copyfileobj(reply, file)
    if hashlib.sha256(target.read_bytes()).hexdigest() != sha256:
        raise ValueError(f"it does not have the locked hash {sha256}")
    return target


def main(lock: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, address, kind, expected in PINNED.findall(lock.read_text(encoding="utf-8")):
        try:
            if kind == "tree":
                path = check_out(address, expected, folder / name)
            else:
                path = download(address, expected, folder / f"{name}.tar.gz")
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            sys.exit(f"error: {name} could not be taken from {address}: {error}")
        print(os.path.join(os.curdir, path))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

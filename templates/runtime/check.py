"""The two checks of verify.sh: `files` against their hashes, and a run's `values`."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from pathlib import Path
from typing import Any

ARTIFACT = Path(__file__).resolve().parent.parent
VALUES_DIFFER = 3


def sha256(path: str | Path) -> str:
    total = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(2**20), b""):
            total.update(block)
    return total.hexdigest()


def check_files(listed: dict[str, str]) -> int:
    faults = []
    for name, expected in listed.items():
        path = os.path.join(ARTIFACT, name)
        if os.path.islink(path):
            found = hashlib.sha256(b"link:" + os.fsencode(os.readlink(path))).hexdigest()
        else:
            found = sha256(path) if os.path.isfile(path) else ""
        if found != expected:
            faults.append(f"{name} {'has changed' if found else 'is missing'}")
    for top in ("src", "experiments", "setup", "variants"):
        for folder, folders, names in os.walk(ARTIFACT / top):
            folders[:] = [name for name in folders if name not in ("__pycache__", ".git")]
            prefix = os.path.relpath(folder, ARTIFACT)
            paths = (f"{prefix}/{name}" for name in names if name != ".DS_Store")
            faults += [
                f"{path} is not part of the artifact" for path in paths if path not in listed
            ]
    for fault in faults:
        print(f"FAILED: {fault}", file=sys.stderr)
    if not faults:
        print(f"{len(listed)} files match their hashes")
    return 1 if faults else 0


def check_values(verification: dict[str, Any], metrics_path: Path) -> int:
    if not metrics_path.is_file():
        print("FAILED: the run did not complete", file=sys.stderr)
        return 1
    metrics = json.loads(metrics_path.read_text(encoding="utf-8"))
    status = 0
    for expected in verification["expect"]:
        task, value, accept = expected["task"], metrics.get(expected["task"]), expected["accept"]
        if value is None:
            print(f"FAILED: {task}: the run gave no value", file=sys.stderr)
            return 1
        line = f"{task}: {value}; the recorded run gave {expected['recorded']}"
        if accept is None:
            print(f"{line} (ran, not compared: it varies, and by how much was not measured)")
        elif accept[0] <= value <= accept[1]:
            print(line)
        else:
            print(f"FAILED: {line}; accepted: {accept[0]:.6g} to {accept[1]:.6g}", file=sys.stderr)
            status = VALUES_DIFFER
    if status:
        return status
    if verification["expect"] and all(each["accept"] for each in verification["expect"]):
        print("PASSED: the artifact works here, and gives the recorded values.")
    elif any(each["accept"] for each in verification["expect"]):
        print("PASSED in part: the artifact works here, and some values were not compared.")
    else:
        print("The artifact ran, not compared: no value has a known range to be held against.")
    print("reproduction_guideline.md says what matched the paper.")
    return 0


if __name__ == "__main__":
    manifest = json.loads((ARTIFACT / "rra.json").read_text(encoding="utf-8"))
    if sys.argv[1] == "files":
        sys.exit(check_files(manifest["files"]))
    sys.exit(check_values(manifest["verification"], Path(sys.argv[2])))

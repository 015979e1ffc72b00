"""The packages of a conda environment, from the records in its conda-meta."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rra.base.errors import RraError
from rra.base.files import read_text, sha256_file
from rra.base.units import listed
from rra.environment.existing.snapshot import Package, with_needs
from rra.execution.indexes.settings import conda_channel
from rra.execution.network import without_password

# From any channel these are the same program, so conda-forge's build serves.
_BASICS = frozenset(["python", "pip", "setuptools", "wheel", "r-base"])
_OF_A_LANGUAGE = re.compile(r"/site-packages/|^lib/R/library/")


@dataclass
class CondaRecords:
    packages: dict[str, Package] = field(default_factory=dict)
    hashes: dict[Path, str] = field(default_factory=dict)  # "" where conda has noted none

    def is_unchanged(self, path: Path) -> bool:
        """Whether conda put this file there, and nothing has replaced it."""
        if path not in self.hashes or not path.is_file():
            return False
        return self.hashes[path] in ("", sha256_file(path))


def conda_name(spec: str) -> str:
    return re.split(r"[^\w.-]", spec.rpartition("::")[2].strip())[0].lower()


def read_conda(root: Path) -> CondaRecords:
    """What was asked for is in use. The rest is spare, and comes with whatever needs it."""
    found, root = CondaRecords(), root.resolve()
    records = [_record(path) for path in sorted(root.glob("conda-meta/*.json"))]
    needed = {conda_name(spec) for record in records for spec in record.get("depends") or ()}
    for record in records:
        name, files = record["name"], record.get("files") or ()
        found.hashes |= _hashes(root, record)
        is_asked = name not in needed or bool(record.get("requested_spec"))
        channel, fault = _foreign_channel(record), ""
        if channel and name not in _BASICS and (is_asked or any(map(_OF_A_LANGUAGE.search, files))):
            fault = (
                f"{name} {record['version']} comes from the conda channel {channel}, and only "
                "conda-forge is used. Install it with pip, or with `-c conda-forge "
                f'--override-channels`; or put conda = ["{name}={record["version"]}"] under '
                "[environment]."
            )
        found.packages[name] = Package(
            name=name,
            version=record["version"],
            build="" if channel else record.get("build", ""),
            needs=tuple(sorted(set(map(conda_name, record.get("depends") or ())))),
            is_spare=not is_asked,
            fault=fault,
        )
    asked = [name for name, each in found.packages.items() if not each.is_spare]
    for name in found.packages.keys() - with_needs(asked, found.packages):  # they form a circle
        found.packages[name] = found.packages[name].model_copy(update={"is_spare": False})
    return found


def edit_fault(name: str, paths: list[Path]) -> str:
    return (
        f"{name} was edited after it was installed: {listed([*map(str, paths)], 3)}. No lock can "
        "install that. Make the change in the study's code instead (patch it as the code starts, "
        "or copy the package there), and install the package again."
    )


def _record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(read_text(path))
        if isinstance(record["name"], str) and isinstance(record["version"], str):
            return dict(record)
    except (ValueError, KeyError, TypeError):
        pass
    raise RraError(f"{path} is damaged.", hint="Install that package again.")


def _foreign_channel(record: dict[str, Any]) -> str:
    url = without_password(str(record.get("url") or ""))
    channel = without_password(str(record.get("channel") or url))
    ours = without_password(conda_channel()).rstrip("/")
    if any("conda-forge" in each.split("/") or each.startswith(ours) for each in (url, channel)):
        return ""
    parts = channel.removesuffix(f"/{record.get('subdir')}").rstrip("/").split("/")
    return "defaults" if "pkgs" in parts else parts[-1] or "unknown"


def _hashes(root: Path, record: dict[str, Any]) -> dict[Path, str]:
    """The record of a package for any Python leaves lib/python3.x out of its paths."""
    entries = (record.get("paths_data") or {}).get("paths") or ()
    known = {
        each["_path"].rpartition("site-packages/")[2]: each.get("sha256_in_prefix")
        or ("" if each.get("prefix_placeholder") else each.get("sha256"))
        for each in entries
        if each.get("path_type") == "hardlink"
    }
    files = filter(_OF_A_LANGUAGE.search, record.get("files") or ())
    return {root / path: known.get(path.rpartition("site-packages/")[2]) or "" for path in files}

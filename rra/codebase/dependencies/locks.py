"""The lock files of uv, Poetry and Pipenv."""

import json
import tomllib
from dataclasses import replace

from rra.codebase.dependencies.lists import declare
from rra.codebase.dependencies.packaging_files import table_requirements
from rra.codebase.revision import Revision
from rra.records.survey import Declaration


def as_constraints(found: Declaration) -> Declaration:
    """A lock also holds development tools and other platforms' packages, so it only pins."""
    return replace(found, requirements=(), constraints=found.requirements)


def read_toml_lock(code: Revision, path: str) -> Declaration:
    versions: dict[str, list[str]] = {}
    for package in tomllib.loads(code.text(path)).get("package", ()):
        source = package.get("source", {})
        if "version" in package and (not source or "registry" in source):
            versions.setdefault(package["name"], []).append(package["version"])
    # A universal lock may hold one version for each Python; then the date decides.
    pins = (f"{name}=={seen[0]}" if len(seen) == 1 else name for name, seen in versions.items())
    return as_constraints(declare(path, pins))


def read_pipfile_lock(code: Revision, path: str) -> Declaration:
    document = json.loads(code.text(path))
    python = document.get("_meta", {}).get("requires", {}).get("python_version", "")
    return as_constraints(
        declare(path, [*table_requirements(document["default"]), f"python=={python}"])
    )

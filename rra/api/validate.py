"""`validate`: every fault of an artifact, without running any of it."""

from pathlib import Path

from rra.artifact.documents import MANIFEST
from rra.artifact.leaks import leaks_in
from rra.artifact.validate import validate_folder
from rra.base.errors import RraError
from rra.base.record import StrPath
from rra.base.tree import Hasher
from rra.records.results import Validation
from rra.verdict.recheck import recheck


def validate(artifact: StrPath) -> Validation:
    """Check an artifact, or the build folder that holds one. Raises RraError if it is neither."""
    root = Path(artifact).resolve()
    if root.name == MANIFEST:
        root = root.parent
    elif not (root / MANIFEST).exists() and (root / "artifact" / MANIFEST).exists():
        root /= "artifact"
        if root.is_symlink():
            raise RraError(
                f"{root} is a link, and nothing outside the folder is read.",
                hint="Give the folder that it leads to, or put that folder there.",
            )
    try:
        manifest, findings = validate_folder(root, hasher := Hasher())
        findings += leaks_in(root, manifest, hasher) if manifest else []
    except OSError as error:
        raise RraError(f"Cannot read {error.filename}: {error.strerror}.") from None
    findings += recheck(manifest) if manifest else []
    return Validation(
        valid=all(finding.severity != "error" for finding in findings), findings=tuple(findings)
    )

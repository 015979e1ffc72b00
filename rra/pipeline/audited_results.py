"""Bring what the Auditor's roles have decided into a finished folder's results and guide."""

import json
from contextlib import suppress

from rra.artifact.documents import MANIFEST, documents
from rra.artifact.writer import ArtifactWriter
from rra.auditor.final import Final, final_results
from rra.auditor.stored_build import StoredBuild
from rra.base.files import json_bytes, sha256_bytes
from rra.base.keeper import Keeper
from rra.base.layout import MARKER
from rra.base.progress import Progress
from rra.base.record import NEWEST_RULE
from rra.base.tree import Hasher
from rra.execution.workspace import claim
from rra.records.plan import Plan
from rra.records.results import Results, by_severity
from rra.verdict.claims import claims_of


def apply_audit(stored: StoredBuild, progress: Progress) -> bool:
    """Whether anything was written. A damaged folder is left as it is, with its evidence."""
    results, manifest = stored.results, stored.manifest
    observed = manifest.observations if stored.subject == "build" else results
    is_damaged = stored.break_in_chain or any(f.severity == "error" for f in stored.faults)
    if not results or not observed or results.verdict_rule != NEWEST_RULE:
        return False
    is_foreign = (stored.root / ".work").is_symlink() or not stored.folder.is_file(MARKER)
    if is_damaged or is_foreign or observed.tasks != results.tasks:
        return False
    final = final_results(stored)
    if tuple(final.tasks) == results.tasks:
        return False
    with claim(stored.root, None, _kind(stored)) as layout:
        keeper = Keeper(layout, Hasher(), progress)
        if stored.subject == "build":
            writer = ArtifactWriter(layout, keeper)
            observations = _after(stored.plan, observed, final)
            manifest = manifest.model_copy(update={"observations": observations})
            pages = documents(manifest)
            files = manifest.files | {path: sha256_bytes(text) for path, text in pages.items()}
            writer.put("documents", pages)
            manifest = manifest.model_copy(update={"files": files})
            writer.put("manifest", {MANIFEST: json_bytes(manifest)})
        keeper.put_noted(layout.results, json_bytes(_after(stored.plan, results, final)))
    return True


def _kind(stored: StoredBuild) -> str:
    """The command that made the folder."""
    with suppress(ValueError, AttributeError):
        return str(json.loads(stored.read(MARKER) or b"").get("kind", "build"))
    return "build"


def _after(plan: Plan, results: Results, final: Final) -> Results:
    doubts = {code for task in results.tasks for code in task.doubts}
    others = (finding for finding in results.findings if finding.code not in doubts)
    update = {
        "tasks": tuple(final.tasks),
        "claims": claims_of(plan, final.tasks),
        "findings": by_severity(dict.fromkeys([*others, *final.findings])),
    }
    return results.model_copy(update=update)

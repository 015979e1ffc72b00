"""The guide, the change record and verify.sh, rendered from the manifest alone."""

import re

from rra.artifact.rendering import render
from rra.artifact.scripts import Files
from rra.records.manifest import Manifest
from rra.records.results import Results

MANIFEST = "rra.json"
GUIDE = "reproduction_guideline.md"
CHANGE_LOG = "change_log.md"

SECTIONS = {
    GUIDE: (
        "What this is",
        "Hardware",
        "Software",
        "Environment setup",
        "Artifacts",
        "Experiments",
        "Repetitions and variance",
        "Outputs and metrics",
        "Paths",
        "Ambiguities and unspecified details",
        "Known pitfalls",
        "What is not covered",
    ),
    CHANGE_LOG: (
        "Required to run",
        "Required for correctness",
        "Convenience",
        "Deliberately unchanged",
        "Pitfalls",
        "Open choices",
    ),
}


def documents(manifest: Manifest, results: Results) -> Files:
    plan, environment = manifest.plan, manifest.environment
    asked = environment.recipe.requirements if environment else ()
    direct = {re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", line)[0]).lower() for line in asked}
    packages = environment.packages if environment else {}
    raw = manifest.source.files
    context = {
        "m": manifest,
        "plan": plan,
        "results": results,
        "title": plan.title or manifest.source.name,
        "planned": {task.id: task for task in plan.task},
        "ended": {experiment.id: experiment for experiment in results.experiments},
        "direct": {name: packages[name] for name in sorted(direct) if name in packages},
        "licence": next((p for p in raw if re.match(r"(?i)licen[cs]e|copying", p)), None),
        "in_code": [f for f in results.findings if f.path in raw and f.line],
        "cautions": [f for f in results.findings if f.severity != "note"],
    }
    return {
        GUIDE: _tidy(render("guide/guide.md.j2", **context)),
        CHANGE_LOG: _tidy(render("guide/change_log.md.j2", **context)),
        "verify.sh": render("verify.sh.j2", verification=manifest.verification),
    }


def _tidy(page: bytes) -> bytes:
    return re.sub(rb"\n{3,}", b"\n\n", page).strip() + b"\n"

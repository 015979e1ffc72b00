"""What a variant's commit has that differs from the raw code, for the launcher to lay on top."""

from dataclasses import dataclass, field

from rra.artifact.scripts import Files
from rra.base.files import remove, sha256_bytes, to_json
from rra.base.tree import is_litter, walk
from rra.codebase.selection import reason_to_leave
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Planned
from rra.records.plan import Experiment, Variant
from rra.records.results import Finding


@dataclass
class OtherCommits:
    files: Files = field(default_factory=dict)
    overlaid: dict[tuple[str, str], dict[str, str | None]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def other_commits(ctx: BuildContext, given: Planned) -> OtherCommits:
    found = OtherCommits()
    for experiment in given.plan.experiment:
        for variant in experiment.variants:
            if variant.ref:
                _add(ctx, given, experiment, variant, found)
    return found


def _add(
    ctx: BuildContext, given: Planned, experiment: Experiment, variant: Variant, found: OtherCommits
) -> None:
    repository, source = given.pinned.repository, given.pinned.source
    commit = repository.find(variant.ref or "") if repository else None
    if not (repository and commit and source.commit):
        raise AssertionError("the Planner refuses an unknown ref")
    ours, theirs = repository.blobs(source.commit), repository.blobs(commit)
    staging = ctx.layout.temporary / "commit"
    repository.export(commit, staging, lambda path: source.dirty or ours.get(path) != theirs[path])
    contents = {
        path: (staging / path).read_bytes()
        for path in walk(staging, lambda p: is_litter(p) or bool(reason_to_leave(staging, p)))
        if (staging / path).is_file()
    }
    remove(staging)
    hashes = {path: sha256_bytes(content) for path, content in contents.items()}
    differing = {path: sha for path, sha in hashes.items() if sha != source.files.get(path)}
    removed = sorted(ours.keys() - theirs.keys())
    folder = f"variants/{experiment.id}/{variant.id}"
    found.files[f"{folder}/removed.json"] = to_json(removed).encode()
    found.files[f"{folder}/commit.txt"] = f"{commit}\n".encode()
    found.files |= {f"{folder}/files/{path}": contents[path] for path in differing}
    overlaid = found.overlaid[experiment.id, variant.id] = dict.fromkeys(removed) | differing
    for path in sorted(overlaid.keys() & given.code.altered.keys()):
        message = (
            f"The variant {variant.id} of {experiment.id} runs this file as {variant.ref} has it, "
            "without the changes made to src/."
        )
        finding = Finding(code="variant-unrepaired", severity="warning", message=message, path=path)
        found.findings.append(finding)

"""Write the manifest, and the guide and the change record that are made from it."""

from rra.artifact.documents import MANIFEST, documents
from rra.base.files import json_bytes
from rra.base.record import NEWEST_RULE
from rra.paper.discovery import top_readme
from rra.pipeline.context import BuildContext
from rra.pipeline.final_results import results_of
from rra.pipeline.stage_results import Packaged
from rra.records.ledger import RunEntry
from rra.records.machine import Machine
from rra.records.manifest import Amendment, Manifest, PaperSource, Verification
from rra.records.turns import turns_in

_TOP_OF_A_README = 4000  # characters


def write_documents(ctx: BuildContext, given: Packaged, verification: Verification) -> None:
    paper = given.paper
    scored = [run for series in given.scored.values() for run in series.runs.values()]
    fields = set(Amendment.model_fields)
    manifest = Manifest(
        format=1,
        verdict_rule=NEWEST_RULE,
        generator=f"rra {ctx.version}",
        source=given.pinned.source,
        paper=PaperSource(name=paper.name, title=paper.title, drafted=given.is_drafted)
        if paper
        else None,
        heading=None if given.plan.title or (paper and paper.title) else _heading(given),
        implementation=given.implementation,
        lineage=given.lineage,
        handed_in=bool(given.hand_in),
        plan=given.plan,
        plan_sha256=given.plan.sha256,
        amendments=tuple(Amendment(**e.model_dump(include=fields)) for e in ctx.ledger.plans[1:]),
        printed=dict(given.printed),
        environment=given.environment,
        attempts=tuple(given.attempts),
        machine=max(
            (_as_used(run.machine or ctx.machine, run) for run in scored),
            key=lambda each: len(each.gpus),
            default=ctx.machine,
        ),
        sandboxes=tuple(sorted({run.sandbox for run in scored})),
        changes=tuple(given.code.changes),
        ambiguities=given.ambiguities,
        pitfalls=given.pitfalls,
        notes=given.notes,
        turns=tuple(turns_in(ctx.layout.transcripts)),
        observations=results_of(ctx, given, given.audited),
        earlier_runs=given.runner.version.earlier(scored) if given.runner else None,
        ledger_head=ctx.ledger.head,
        verification=verification,
        files={},
    )
    ctx.writer.put("documents", documents(manifest))
    files = ctx.writer.files | {f"src/{path}": sha for path, sha in given.code.tree.items()}
    files.pop(MANIFEST, None)
    manifest = manifest.model_copy(update={"files": {path: files[path] for path in sorted(files)}})
    ctx.writer.put("manifest", {MANIFEST: json_bytes(manifest)})


def _heading(given: Packaged) -> str | None:
    if not (name := top_readme(given.code.tree)):
        return None
    from rra.paper.markdown import read_markdown  # slow to import

    return read_markdown(given.code.text(name)[:_TOP_OF_A_README], name).title


def _as_used(machine: Machine, run: RunEntry) -> Machine:
    return machine if run.resources.gpus else machine.model_copy(update={"gpus": ()})

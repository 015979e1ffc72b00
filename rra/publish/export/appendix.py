"""`appendix`: the artifact appendix of ACM and cTuning, under the headings of their template."""

from rra.artifact import wording
from rra.artifact.documents import direct_packages
from rra.publish.export import tex
from rra.publish.export.credits import NO_DOI
from rra.publish.export.output import ExportOutput, File, Open
from rra.publish.export.save import stamp
from rra.publish.export.source import ExportSource

_BY_HAND = {
    name: Open(what=what, how="Write it into the file.")
    for name, what in {
        "space": "the size of environment and data",
        "time": "the time for set-up",
        "public": "whether it is public",
        "terms": "the data's licence",
        "models": "the trained models, if any",
    }.items()
}


def make(subject: ExportSource) -> ExportOutput:
    manifest, results, credits = subject.manifest, subject.results, subject.credits
    plan, environment = manifest.plan, manifest.environment
    locked = environment.conda | environment.packages if environment else {}
    uses_gpus = any(each.resources.gpus for each in plan.experiment)
    content = tex.render(
        "appendix.tex.j2",
        m=manifest,
        subject=subject,
        credits=credits,
        rows=wording.rows(manifest, results),
        headline=wording.headline(manifest),
        origin=wording.origin(manifest),
        bases=wording.bases(results),
        caveats=list(wording.caveats(results)),
        cautions=list(wording.cautions(manifest, results)),
        launch=wording.launch,
        packages=[f"{name} {version}" for name, version in direct_packages(manifest).items()],
        locked=len(locked),
        gpus=manifest.machine.gpus if uses_gpus else (),
        peak=max((each.peak_memory or 0 for each in results.experiments), default=0),
        size=sum(each.size for each in subject.tree.values() if isinstance(each, File)),
        metrics=sorted({task.metric for task in plan.task if task.metric}),
        datasets=sorted({task.dataset for task in plan.task if task.dataset}),
        open={"doi": NO_DOI, **_BY_HAND},
        stamp=tex.Tex(stamp("appendix")),
    )
    unknown = [each for each in credits.open if each in (NO_DOI, credits.no_licence)]
    unknown += [each for name, each in _BY_HAND.items() if name != "public" or not credits.own.doi]
    return ExportOutput(
        content,
        next="compile it alone with pdflatex, or \\input it after your paper's \\appendix",
        open=tuple(unknown),
        quoted=subject.manifest_quoted,
    )

"""`codecheck`: the author's half of codecheck.yml, by version 1.0 of its specification."""

import re
from collections.abc import Iterator

import yaml

from rra.artifact import wording
from rra.artifact.rendering import one_line
from rra.base.errors import RraError
from rra.base.units import listed
from rra.publish.export.credits import NO_AUTHORS
from rra.publish.export.deposit import known
from rra.publish.export.output import ExportOutput, Open
from rra.publish.export.save import stamp
from rra.publish.export.source import ExportSource

_VERSION = "https://codecheck.org.uk/spec/config/1.0/"
_NO_TITLE = Open(what="the paper's title", how="Write it into the file.")
_NO_REFERENCE = Open(
    what="the paper's DOI, arXiv id or place of review", how="Write it into the file."
)


def _files(subject: ExportSource) -> Iterator[dict[str, str]]:
    """A codechecker must make each of them again, so only those that the build could make."""
    manifest, plan = subject.manifest, subject.manifest.plan
    results = {t.id: t for t in manifest.observations.tasks} if manifest.observations else {}
    for experiment in (each for each in subject.experiments if not subject.has_failed(each)):
        said = []
        for task in plan.tasks_of(experiment):
            result = results.get(task.id)
            verdict = f"in the build: {wording.verdict(manifest, result)}" if result else None
            facts = [task.location, task.reported and f"paper: {task.reported}", verdict]
            if not result or result.value is not None:
                said.append(f"{task.id} [{'; '.join(filter(None, facts))}]".removesuffix(" []"))
        runs = len(experiment.run_seeds)
        for index in range(runs):
            what = f" It gives one run's value of {listed(said)}." if said else ""
            yield {
                "file": f"outputs/{experiment.id}/run{index}/"
                + ("metrics.json" if said else "stdout.log"),
                "comment": one_line(
                    f"Run {index + 1} of {runs}, made by `bash {experiment.launcher_call} "
                    f"{index}`.{'' if index else what}"
                ),
            }


def make(subject: ExportSource) -> ExportOutput:
    manifest, credits = subject.manifest, subject.credits
    if not (files := list(_files(subject))):
        raise RraError(
            f"No experiment of {subject.root} completed, so a codechecker has no file to make.",
            hint="reproduction_guideline.md says why. Fix that, and build again.",
        )
    paper, read = credits.paper, manifest.paper
    title = paper.title or manifest.plan.title or (read and read.title)
    arxiv = read and re.fullmatch(r"(?i)(?:arxiv:)?(\d{4}\.\d{4,5}(?:v\d+)?)", read.name)
    reference = f"https://doi.org/{paper.doi}" if paper.doi else paper.url
    reference = reference or (f"arXiv:{arxiv[1]}" if arxiv else "")
    authors = paper.authors or credits.authors
    code = f" That code is at {credits.code.url}" if credits.code.url else ""
    document = {
        "version": _VERSION,
        "manifest": files,
        "paper": {
            "title": one_line(title or _NO_TITLE.marker),
            "authors": [known({"name": each.name, "ORCID": each.orcid}) for each in authors]
            or [{"name": NO_AUTHORS.marker}],
            "reference": reference or _NO_REFERENCE.marker,
        },
        "source": one_line(f"{wording.headline(manifest)} {wording.origin(manifest)}{code}"),
    }
    text = yaml.safe_dump(
        document, sort_keys=False, allow_unicode=True, explicit_start=True, version=(1, 1)
    )
    text += f"\n# The codechecker adds `codechecker` and `report`.\n# {stamp('codecheck')}\n"
    facts = {_NO_TITLE: title, NO_AUTHORS: authors, _NO_REFERENCE: reference}
    return ExportOutput(
        text.encode(),
        next="put the corresponding author first, and copy it as codecheck.yml beside rra.json",
        open=tuple(item for item, value in facts.items() if not value),
        notes=() if paper.authors else credits.notes,
        quoted=subject.manifest_quoted,
    )

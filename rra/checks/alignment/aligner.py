"""Compare a paper with the scripts of one command, or of many, and report each difference once."""

import re
from collections.abc import Iterable, Sequence

from rra.checks.alignment.alignment import Alignment
from rra.checks.alignment.contradictions import ScriptRun, contradictions
from rra.checks.alignment.elsewhere import Elsewhere
from rra.checks.alignment.scope import CommandScope
from rra.checks.alignment.settings import stated_settings
from rra.checks.alignment.techniques import missing, silent
from rra.checks.alignment.values import Values
from rra.codebase.dependencies.prose import is_readme
from rra.codebase.parameters import interfaces_of
from rra.codebase.python.imports import ImportGraph
from rra.codebase.revision import Revision
from rra.records.paper import Paper
from rra.records.plan import Experiment
from rra.records.results import Finding

_VENDORED = re.compile(r"(?i)(?:^|/)(?:third[-_]?party|vendor(?:ed)?|external)/")


def align(
    paper: Paper, code: Revision, experiment: Experiment, *, about: Iterable[str] = ()
) -> list[Alignment]:
    """`about` names the datasets and methods of the experiment's tasks."""
    return _aligned(paper, code, [experiment], tuple(about), ImportGraph(code), is_chosen=True)


def align_all(
    paper: Paper,
    code: Revision,
    experiments: Iterable[Experiment],
    graph: ImportGraph | None = None,
) -> list[Finding]:
    """A stated value is no contradiction if one of the commands that it applies to has it."""
    found = _aligned(
        paper, code, list(experiments), (), graph or ImportGraph(code), is_chosen=False
    )
    return [each.finding for each in found]


def following(
    code: Revision, experiment: Experiment, alignments: Iterable[Alignment]
) -> str | None:
    """The command with every flag set that makes it follow the paper. None if there is none."""
    graph, command = ImportGraph(code), None
    for script, parameter, text in (each.change for each in alignments if each.change):
        current = experiment.model_copy(update={"command": command or experiment.command})
        for interface in interfaces_of(code, current, graph):
            if interface.script == script:
                command = interface.with_value(parameter, text) or command
                break
    return command


def _aligned(
    paper: Paper,
    code: Revision,
    experiments: Sequence[Experiment],
    about: tuple[str, ...],
    graph: ImportGraph,
    *,
    is_chosen: bool,
) -> list[Alignment]:
    interfaces = [each for one in experiments for each in interfaces_of(code, one, graph)]
    runs = [
        ScriptRun(Values(each, each.program), CommandScope(each, about, paper.title or ""))
        for each in interfaces
        if each.program
    ]
    if not runs:
        return []
    stated = stated_settings(paper, labels={label for run in runs for label in run.scope.labels})
    reached = {path for run in runs for path in run.values.program.modules}
    reached |= {parameter.path for each in interfaces for parameter in each.parameters}
    reached |= {p for p in code.tree if p.endswith(".sh") and any(p in e.line for e in experiments)}
    elsewhere = Elsewhere(code, reached, graph.libraries)
    found = [
        *contradictions(stated, runs, elsewhere, is_chosen=is_chosen),
        *missing(stated, runs, elsewhere),
    ]
    if not is_readme(paper.name):  # a README does not set out to state everything
        text, distinct = _whole_text(paper), {run.values.program: run for run in runs}
        notes = (each for run in distinct.values() for each in silent(text, run.values))
        found += {each.setting: each for each in notes}.values()
    return [each for each in found if not _VENDORED.search(each.finding.path or "")]


def _whole_text(paper: Paper) -> str:
    parts = [passage.text for _, passage in paper.passages()]
    for table in paper.tables:
        parts += [table.caption, *table.stub]
        parts += dict.fromkeys(t for c in table.cells for t in (*c.row, *c.column, c.text))
    return re.sub(r"\s+", " ", " ".join([*parts, *(section.title for section in paper.sections)]))

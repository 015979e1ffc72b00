"""The score of a PaperBench tree that has been graded, from its leaves and with no model."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.inputs import is_json, parse_json, read_input, refuse_lfs_pointer
from rra.base.progress import Progress
from rra.base.units import listed
from rra.bench import rubrics
from rra.execution.workspace import claim
from rra.publish.report.main import keep_report
from rra.records.grades import Grades, LeafGrade, Measures, PaperGrades
from rra.records.results import Finding, Severity

GRADES = "grades.json"

_ROUNDED = 5e-4  # a stated score may have been rounded to three places


def is_tree(path: Path) -> bool:
    refuse_lfs_pointer(path)
    text = read_input(path)
    return is_json(path, text) and rubrics.is_rubric(parse_json(text, path))


def recompute(path: Path, output: Path, progress: Progress, *, code_dev: bool) -> Grades:
    whole = rubrics.read_rubric(path)
    tree = rubrics.counting(whole, path, code_dev=code_dev)
    grades = rubrics.stated_grades(tree)
    if (score := rubrics.score_if_judged(tree, grades)) is None:
        raise RraError(
            f"{path} is a rubric, but no leaf that counts has been graded, so it has no score.",
            hint="To have a submission judged, name it and the rubric in a suite. "
            "See docs/reference/bench.md.",
        )
    name, measures = path.stem.encode(errors="replace").decode(), Measures(rubric=score)
    paper = PaperGrades(id=name, measures=measures, leaves=tuple(grades.values()))
    findings = [*unjudged(name, paper.leaves, "warning"), *_differing(name, whole)]
    result = Grades(code_dev=code_dev, means=measures, papers=(paper,), findings=tuple(findings))
    with claim(output, None, kind="bench") as layout:
        write_file(layout.root / GRADES, to_json(result))
        keep_report(layout.root, progress)
    return result


def unjudged(name: str, leaves: Sequence[LeafGrade], severity: Severity) -> Iterator[Finding]:
    if left := [each for each in leaves if each.outcome == "unjudged"]:
        message = (
            f"{name}: {len(left)} of {len(leaves)} leaves, worth {sum(e.share for e in left):.1%} "
            f"of the rubric, were not judged and earn nothing: {listed([e.id for e in left], 3)}."
        )
        yield Finding(code="leaves-unjudged", severity=severity, message=message)


def _differing(name: str, whole: rubrics.Node) -> Iterator[Finding]:
    score = rubrics.score(whole, rubrics.stated_grades(whole))
    if whole.score is not None and not math.isclose(whole.score, score, abs_tol=_ROUNDED):
        message = f"{name} states the score {whole.score:.10g}, and its leaves give {score:.10g}."
        yield Finding(code="score-differs", severity="warning", message=message)

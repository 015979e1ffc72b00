"""Whether a run has drawn each of a plan's figures."""

import posixpath
from collections.abc import Iterator, Mapping

from rra.base.files import sha256_bytes
from rra.codebase.filenames import is_code
from rra.codebase.products import Products
from rra.codebase.revision import Revision
from rra.extract import find_paths, with_seed
from rra.measure.series import Series
from rra.records.conclusions import FigureResult
from rra.records.fault import Fault
from rra.records.ledger import RunEntry
from rra.records.plan import Figure, Plan
from rra.records.results import SHIPPED_RESULT


def figure_results(
    plan: Plan, series: Mapping[str, Series], code: Revision
) -> Iterator[FigureResult]:
    """Those of these experiments, each from its first run."""
    products = Products(code)
    for figure in plan.figure:
        if not (own := series.get(plan.experiment_id(figure))):
            continue
        if own.fault or 0 not in own.runs:
            yield not_made(figure, own.fault or Fault("not-run", "Its run was not made."))
            continue
        names = [*plan.ancestors(own.experiment), own.experiment.id]
        runs = [series[name].runs[0] for name in names if name in series]
        files = _written(figure, own)
        if fault := _not_drawn(figure, files, runs, code):
            yield not_made(figure, fault)
            continue
        reads = dict.fromkeys(path for run in runs for path in run.shipped_reads)
        yield FigureResult(
            id=figure.id,
            status="made",
            number=figure.number,
            run=runs[-1].id,
            files={f"{runs[-1].folder}/files/{path}": sha256 for path, sha256 in files.items()},
            rests_on=tuple(sorted(set(products.among(reads)) - set(own.remade))),
        )


def not_made(figure: Figure, fault: Fault) -> FigureResult:
    return FigureResult(
        id=figure.id,
        status="blocked",
        number=figure.number,
        reason=fault.reason,
        reason_code=fault.code,
    )


def _written(figure: Figure, series: Series) -> dict[str, str]:
    run = series.runs[0]
    top, pattern = series.root / run.folder / "files", with_seed(figure.file, run.seed)
    found = find_paths(top, posixpath.join(series.experiment.workdir, pattern))
    paths = (path.relative_to(top).as_posix() for path in found)
    return {path: sha256 for path in paths if (sha256 := run.outputs.get(f"files/{path}"))}


def _not_drawn(
    figure: Figure, files: Mapping[str, str], runs: list[RunEntry], code: Revision
) -> Fault | None:
    """A run may draw the very bytes that the authors ship, but then it has not read them."""
    if not files:
        return Fault("missing-output", f"Run 0 did not write {figure.file}.")
    at_hand = {
        sha256: path
        for run in runs
        for path, sha256 in run.inputs.items()
        if not path.startswith("needs/")
    }
    if not all(run.is_fully_traced for run in runs):  # then a name has to be enough
        twins = [
            p for p, sha256 in code.tree.items() if sha256 in files.values() and p not in files
        ]
        texts = [run.command for run in runs] + [
            code.text(p) for p in code.tree if twins and is_code(p)
        ]
        at_hand |= {code.tree[p]: f"src/{p}" for p in twins if any(p in text for text in texts)}
    for path, sha256 in files.items():
        if sha256 == sha256_bytes(b""):
            return Fault("missing-output", f"Run 0 left {path} empty.")
        if sha256 in at_hand:
            return Fault(SHIPPED_RESULT, f"{path} is a copy of {at_hand[sha256]}, not drawn anew.")
    return None

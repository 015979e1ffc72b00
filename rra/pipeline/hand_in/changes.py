"""A hand-in's changes: made to the code, kept in the record, and held against the runs."""

from collections.abc import Iterator
from dataclasses import replace

from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.layout import Layout
from rra.base.saved import read_saved
from rra.base.tree import Tree
from rra.base.units import listed
from rra.codebase.revision import Contents, Revision
from rra.execution.reads import Reads
from rra.measure.series import Series
from rra.pipeline.stage_results import CodeAndPaper, Measured
from rra.records.fault import Fault
from rra.records.hand_in import HandIn
from rra.records.written import PlanChange

NO_TRIGGER = "None was given."

_AS_INPUT = "Let an experiment make it; or, if it is input, give its url in a [[data]] entry."


def make_change(code: Revision, said: PlanChange, contents: Contents, runs: set[str]) -> None:
    """`runs` are the files that become executable. Raises EditError."""
    trigger = said.trigger or NO_TRIGGER
    code.apply(
        contents,
        section=said.section,
        reason=said.reason,
        trigger=trigger,
        maker="user",
        executable=runs,
    )


def handed_code(layout: Layout, given: CodeAndPaper) -> Revision:
    """The raw code, with the changes of a hand-in if there is one."""
    code = given.raw_code()
    for change in given.hand_in.changes if given.hand_in else ():
        files = change.files
        contents = {
            f.path: (layout.blobs / f.after).read_bytes() if f.after else None for f in files
        }
        make_change(code, change.said, contents, {f.path for f in files if f.executable})
    return code


def keep_hand_in(layout: Layout, hand_in: HandIn) -> None:
    write_file(layout.hand_in, to_json(hand_in))


def kept_hand_in(layout: Layout, raw: Tree) -> HandIn | None:
    """It holds for later builds, like a plan or a paper that was given once."""
    kept = read_saved(layout.hand_in, HandIn, "Give --worked again.")
    files = (file for change in kept.changes for file in change.files) if kept else ()
    if moved := [file.path for file in files if raw.get(file.path) != file.before]:
        raise RraError(
            f"CODE has changed under the work that was handed in: {listed(moved, 3)}.",
            hint="Give --worked again.",
        )
    return kept


def handed_input(given: Measured, series: Series) -> Fault | None:
    """A file from the working copy may hold what an earlier run there computed."""
    unproven = set(given.hand_in.unproven if given.hand_in else ())
    earlier = (given.scored[name] for name in given.plan.ancestors(series.experiment))
    for run in (run for each in (series, *earlier) for run in each.completed if unproven):
        if read := sorted(
            unproven.intersection(run.shipped_reads) if run.is_fully_traced else unproven
        ):
            verb = "read" if run.is_fully_traced else "may have read"
            said = f"The runs {verb} {listed(read, 3)}, which was handed in and not computed here."
            return Fault("not-the-code", f"{said} — {_AS_INPUT}")
    return None


def name_leftovers(layout: Layout, given: Measured) -> None:
    """Explains the failure of a run that looked for a file which was not taken."""
    left = set(given.hand_in.left_out if given.hand_in else ())
    for series in given.scored.values() if left else ():
        for index, fault in series.faults.items():
            run = series.runs.get(index)
            if run and (wanted := sorted(_among(left, Reads.of(layout.root / run.folder)))):
                said = (
                    f"It looked for {listed(wanted, 3)}, which was not taken from the working copy."
                )
                fix = f"{_AS_INPUT} Code, and input that the authors name, can be a [[change]]."
                series.faults[index] = replace(fault, reason=f"{fault.cause} {said} — {fix}")


def _among(left: set[str], reads: Reads) -> Iterator[str]:
    return (path for path in reads.missing if path in left)

"""Show the repair rules what happened to each experiment, and gather what they propose."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rra.codebase.revision import EditError
from rra.environment.names import is_standard, providers
from rra.environment.wants import candidates
from rra.pipeline.context import BuildContext
from rra.pipeline.repairs import RULES
from rra.pipeline.repairs.case import Case
from rra.pipeline.stage_results import Built, Measured, Planned
from rra.records.edits import CommandFix, Edit
from rra.records.fault import Fault
from rra.records.plan import Experiment


def stopping_place(
    ctx: BuildContext, given: Planned, experiment: Experiment, fault: Fault
) -> tuple[str, int] | None:
    """The innermost line of the paper's own code in a traceback."""
    return next(reversed(list(_own_frames(ctx, given, experiment, fault))), None)


def _own_frames(
    ctx: BuildContext, given: Planned, experiment: Experiment, fault: Fault
) -> Iterator[tuple[str, int]]:
    for shown, line in fault.frames:
        plain = re.sub(r"^(\./)+", "", ctx.engine.scrub(shown))
        for path in (plain.removeprefix("src/"), f"{experiment.workdir}/{plain}", plain):
            if path in given.code.tree and line <= given.code.text(path).count("\n") + 1:
                yield path, line
                break


def name_missing_source(given: Built, fault: Fault) -> Fault:
    """A module that no package is known to give was most likely never committed."""
    found = re.search(r"No module named '?([\w.]+)", fault.line or "")
    if not found or any("site-packages" in path for path, _ in fault.frames[-1:]):
        return fault
    top, environment = found[1].partition(".")[0], given.environment
    installed = environment.packages | environment.conda if environment else {}
    shipped = re.compile(rf"(^|/){found[1].replace('.', '/')}(/|\.py$)")
    is_package = providers(top) or is_standard(top) or installed.keys() & candidates(top)
    if is_package or any(map(shipped.search, given.code.tree)):
        return fault
    reason = (
        f"The code imports {found[1]}, which is neither in the repository nor a known package. "
        "— Nothing is installed on a guess. Ask the authors for it; if it is a package, name it "
        "under [environment] packages."
    )
    return replace(fault, code="source-missing", reason=reason)


def next_repairs(ctx: BuildContext, built: Built, ran: Measured | None) -> list[Edit | CommandFix]:
    """`ran` is what the last repairs gave, or None before anything has run."""
    given = ran or built
    code, source = given.code.copy(), given.pinned.source
    names = [source.name, (source.url or "").rstrip("/").rpartition("/")[2].removesuffix(".git")]
    names += given.survey.own_packages
    hosted = re.search(r"git(?:hub|lab)\.com[/:]([\w.-]+)/", source.url or "")
    found: list[Edit | CommandFix] = []
    answered = set()
    for experiment in given.plan.experiment:
        fault = ran.scored[experiment.id].fault if ran else None
        error = ctx.engine.scrub(fault.line or "") if fault else ""
        if error and error in answered:
            continue
        frames = list(_own_frames(ctx, given, experiment, fault)) if fault else []
        place = frames[-1] if frames else None
        lines = given.code.text(place[0]).split("\n")[place[1] - 1 :][:3] if place else []
        case = Case(
            code,
            experiment,
            given.reaches[experiment.id],
            tuple(name.lower() for name in names if name),
            error,
            stopped_at=_statement(lines) or (fault.context if fault else ""),
            runs_alike=bool(ran and experiment.id in ran.alike),
            started_in=frames[0][0] if frames else None,
            owner=hosted[1].lower() if hosted else None,
        )
        for rule in RULES:
            repair = rule(case)
            try:
                if isinstance(repair, Edit):
                    code.apply_edit(repair, "rule")
            except EditError:
                continue  # the text is not where the rule saw it, as in a minified notebook
            found += [repair] if repair else []
            if repair and error:
                answered.add(error)
                break
    return found


def _statement(lines: list[str]) -> str:
    """The first line, and those that its open brackets lead on to."""
    text = ""
    for line in lines:
        text += line
        if text.count("(") <= text.count(")"):
            break
    return text

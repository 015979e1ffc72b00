"""The engine's judgement of a round that has been written."""

import re
from collections.abc import Iterator

from rra.codebase.python.syntax import parse
from rra.codebase.revision import Revision
from rra.codegen import datasets
from rra.codegen.interfaces import bound_names, definition
from rra.codegen.milestones import Milestones
from rra.codegen.problems import Inspection
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Planned
from rra.records.implementation import Problem, Round, Writing


def judged(ctx: BuildContext, given: Planned, state: Writing) -> Writing:
    last, code = state.rounds[-1], given.raw_code()
    paths = last.subplan.paths
    found = [
        Problem(kind="unwritten", path=path, message="It was planned, and not written.")
        for path in paths
        if path not in state.files
    ]
    found += [each for each in Inspection(code, state.design).problems if each.path in paths]
    found += _undefined(last, code)
    if not found and last.changed and datasets.has_any(ctx, state.design):
        found += _failed_checks(last, Milestones(ctx, given, state))
    # A mistake with a tool is worth knowing, and fails nothing.
    problems = (*last.problems, *found)
    has_failed = any(each.kind != "tool" for each in problems)
    update = {"status": "failed" if has_failed else "passed", "problems": problems}
    is_new = any(path in last.subplan.files for path in last.changed)
    return state.altered(
        rounds=(*state.rounds[:-1], last.model_copy(update=update)),
        failures=0 if not has_failed else 1 if is_new else state.failures + 1,
    )


def _undefined(last: Round, code: Revision) -> Iterator[Problem]:
    for each in last.subplan.interfaces:
        tree = parse(code.text(each.path)) if each.path.endswith(".py") else None
        named = re.match(r"\s*(?:(?:async )?def |class )?(?:\w+\.)*(\w+)", each.signature)
        if tree and named and each.path in code.tree:
            name = named[1]
            if not definition(tree, name) and name not in bound_names(tree):
                message = f"The subplan asks for {each.signature}, and it has no {name}."
                yield Problem(kind="check", path=each.path, message=message)


def _failed_checks(last: Round, engine: Milestones) -> Iterator[Problem]:
    for command in last.subplan.checks:
        run, fault = engine.run("check", f"echo Checking; {command}")  # silence counts as a fault
        if fault:
            said = f"The check `{command}` failed{f' in run {run.id}' if run else ''}: {fault}"
            yield Problem(kind="check", message=engine.ctx.engine.scrub(said))

"""Reproducer: repairs to the code, each followed by the runs, which only the engine makes."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from rra.artifact import scripts
from rra.base.files import digest
from rra.codebase.revision import EditError, Revision
from rra.environment.existing.own_packages import own_installs
from rra.execution.runner import Runner
from rra.measure.session import Session
from rra.pipeline.context import BuildContext
from rra.pipeline.hand_in.changes import name_leftovers
from rra.pipeline.plan_secrets import allowing
from rra.pipeline.repairs.propose import name_missing_source, next_repairs
from rra.pipeline.stage import Outcome, Refused, Stage, last_result
from rra.pipeline.stage_results import Built, Measured, fields_of
from rra.pipeline.stages.commits import OtherCommits, other_commits
from rra.pipeline.stages.freeze import freeze
from rra.pipeline.stages.outside_files import name_what_was_left_out, outside_reads
from rra.pipeline.stages.reimplementation import awaits_data
from rra.records.edits import CommandFix, Edit, Repairs
from rra.records.ledger import Maker
from rra.records.plan import Plan
from rra.records.results import Finding

_MOST_ROUNDS = 12
_BUILD_EXTENSIONS = "python setup.py --quiet build_ext --inplace"

Refusals = Sequence[Refused[Repairs, Measured]]


@dataclass(frozen=True)
class Ready:
    """The repaired code and its launchers are in place. The runs will fill `measured.scored`."""

    ctx: BuildContext
    measured: Measured
    session: Session
    commits: OtherCommits
    is_first: bool  # no earlier repairs have been run

    def close(self) -> list[Finding]:
        """After the last run: void what cannot be trusted, and explain the failures."""
        ctx, measured = self.ctx, self.measured
        fix = "Put it back, or build again to adopt it as a change."
        self.session.close(ctx.worktree.foreign, fix)
        for series in measured.scored.values():
            series.faults = {i: name_missing_source(measured, f) for i, f in series.faults.items()}
        name_leftovers(ctx.layout, measured)
        left_out = name_what_was_left_out(ctx, measured)
        return [*left_out, *outside_reads(ctx, measured), *ctx.worktree.findings()]


@dataclass(frozen=True)
class RunProtocol:
    """Which runs follow the repairs: the scored ones, a draft's trials, or an agent's own."""

    name: str
    title: str
    run: Callable[[Ready], Measured]
    is_scored: bool = False
    keeps_repairs: bool = False  # those of the rules too, when the plan changes


def unscored(name: str, title: str, run: Callable[[Session], None]) -> RunProtocol:
    def run_and_close(ready: Ready) -> Measured:
        run(ready.session)
        return ready.measured.with_findings(name, ready.close())

    return RunProtocol(name, title, run_and_close)


class Reproducer(Stage[Built, Repairs, Measured]):
    proposal_type = Repairs
    resumes_refused = True  # the paper's code failing is a result

    def __init__(self, ctx: BuildContext, given: Built, protocol: RunProtocol) -> None:
        super().__init__(ctx, given)
        self.name, self.title, self._protocol = protocol.name, protocol.title, protocol

    def key(self) -> object:
        return {"plan": self.given.plan, "code": digest(self.given.planned_code.tree)}

    def propose(self, refused: Refusals) -> Iterator[Repairs]:
        ran = last_result(refused)
        repairs = ran.repairs if ran else Repairs(edits=())
        for _ in range(_MOST_ROUNDS):
            more = next_repairs(self.ctx, self.given, ran := last_result(refused))
            if ran and not more:
                return
            repairs = Repairs(
                edits=(*repairs.edits, *(each for each in more if isinstance(each, Edit))),
                commands=(*repairs.commands, *(e for e in more if isinstance(e, CommandFix))),
            )
            yield repairs

    def carry_over(self, earlier: Repairs) -> Repairs | None:
        """Rules can make their repairs again, and an agent's were paid for."""
        code, kept = self.given.planned_code.copy(), []
        for edit in earlier.edits:
            with suppress(EditError):
                code.apply_edit(edit, edit.maker)
                kept.append(edit)
        is_worth_it = self._protocol.keeps_repairs or any(edit.maker != "rule" for edit in kept)
        return Repairs(edits=tuple(kept)) if is_worth_it else None

    def check(self, proposal: Repairs) -> list[str]:
        try:
            repaired(self.given, proposal.edits)
        except EditError as error:
            return [str(error)]
        return []

    def apply(self, proposal: Repairs, maker: Maker, refused: Refusals) -> Outcome[Measured]:
        ctx = self.ctx
        code = ctx.worktree.write(repaired(self.given, proposal.edits))
        built = replace(self.given, code=code, plan=self._fixed_plan(proposal.commands))
        if self._protocol.is_scored:
            why = " ".join(dict.fromkeys(fix.reason for fix in proposal.commands))
            freeze(ctx, built.plan, "rule", why or "A rule's amendment is withdrawn")
        commits = other_commits(ctx, built)
        session = _open_session(ctx, built, commits)
        measured = Measured(
            **fields_of(built, Built),
            repairs=proposal,
            runner=session.runner,
            scored=session.series,
        )
        ready = Ready(ctx, measured, session, commits, is_first=not last_result(refused))
        measured = self._protocol.run(ready)
        failing, excused = failures(ctx, measured), proposal.unrepaired
        unrepaired = (
            Finding(
                code="unrepaired", severity="warning", message=f"{name} was not repaired: {why}"
            )
            for name, why in excused.items()
            if why and name in failing
        )
        return Outcome(
            measured.with_findings(self.name, [*measured.findings[self.name], *unrepaired]),
            [f"{name}: {why}" for name, why in failing.items() if name not in excused],
        )

    def _fixed_plan(self, fixes: Sequence[CommandFix]) -> Plan:
        plan, commands = self.given.plan, {fix.experiment: fix.command for fix in fixes}
        if fixes:
            experiments = [
                each.model_copy(update={"command": commands.get(each.id, each.command)})
                for each in plan.experiment
            ]
            self.given.plans.refuse_keys(plan := plan.altered(experiment=experiments))
        return plan


def repaired(built: Built, edits: Iterable[Edit]) -> Revision:
    """The code with these repairs, and without a person's edits. Raises EditError."""
    code = built.planned_code.copy()
    for number, edit in enumerate(edits, 1):
        try:
            code.apply_edit(edit, edit.maker)
        except EditError as error:
            raise EditError(f"Edit {number}: {error}.") from None
    return code


def failures(ctx: BuildContext, measured: Measured) -> dict[str, str]:
    """By experiment, what a repair might fix."""
    return dict.fromkeys(sorted(measured.alike), "its runs all gave the same value.") | {
        name: ctx.engine.scrub(series.fault.reason)
        for name, series in measured.scored.items()
        if series.fault and series.runs
    }


def _compile_in(folder: str) -> str:
    if folder == ".":
        return _BUILD_EXTENSIONS
    return f"(cd {shlex.quote(f'./{folder}')}; {_BUILD_EXTENSIONS})"


def _open_session(ctx: BuildContext, built: Built, commits: OtherCommits) -> Session:
    """Writes the launchers, through which every run is made."""
    plan, preparation = built.plan, {}
    roots, installs = own_installs(built.snapshot, built.code.tree) if built.snapshot else ([], [])
    for name, reach in built.reaches.items():
        preparation[name] = [("import-root", root) for root in (*sorted(reach.roots), *roots)]
        preparation[name] += [("program", "=".join(each)) for each in reach.programs.items()]
        if commands := [*installs, *map(_compile_in, reach.extensions)]:
            preparation[name].append(("build", "; ".join(commands)))
    ctx.writer.put("allowed", allowing(built.plans.chosen.text))
    ctx.writer.put("launchers", scripts.launchers(plan, preparation) | commits.files)
    waiting = {each.id: fault for each in plan.experiment if (fault := awaits_data(built, each))}
    obstacles = {**built.draft.too_slow, **built.obstacles, **waiting}
    if not built.installed:
        return Session(ctx.engine, plan, None, obstacles, ctx.options.jobs, ctx.budget)
    runner = Runner(
        ctx.engine,
        ctx.ledger,
        ctx.hasher,
        plan,
        built.code.tree,
        built.installed,
        launching=scripts.LAUNCH_RULES,
        preparation=preparation,
        threads=max(1, ctx.machine.cores // ctx.options.jobs),
        timeout=ctx.options.timeout,
        retry=ctx.retried,
        run_bits=ctx.worktree.run_bits,
    )
    return Session(ctx.engine, plan, runner, obstacles, ctx.options.jobs, ctx.budget)

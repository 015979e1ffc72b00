"""Reproducer: repairs to the code, then the scored runs, which only the engine makes."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from rra.artifact import scripts
from rra.base.files import digest
from rra.base.record import Record
from rra.codebase.revision import EditError, Revision
from rra.execution.request import Request
from rra.execution.runner import Runner
from rra.measure.outcome import ENVIRONMENT_CHANGED
from rra.measure.probes import Probed, Probes
from rra.measure.schedule import Scheduler, too_small
from rra.measure.series import Series, unmeasured
from rra.pipeline.context import Study
from rra.pipeline.plan_secrets import allowing
from rra.pipeline.repairs.propose import name_missing_source, next_repairs
from rra.pipeline.stage import Role, Tried
from rra.pipeline.stages.commits import OtherCommits, other_commits
from rra.pipeline.stages.freeze import freeze
from rra.pipeline.stages.integrity import not_the_code
from rra.pipeline.stages.outside_files import name_what_was_left_out, outside_reads
from rra.pipeline.stages.reimplementation import awaits_data, no_measurement
from rra.records.draft import Forecast
from rra.records.edits import CommandFix, Edit
from rra.records.fault import Fault
from rra.records.ledger import Maker
from rra.records.plan import Experiment, Task
from rra.records.results import Finding, TaskResult
from rra.verdict.judge import Judge

_MOST_ROUNDS = 12
_BUILD_EXTENSIONS = "python setup.py --quiet build_ext --inplace"


class Repairs(Record):
    edits: tuple[Edit, ...]  # every repair, in order, earlier ones included
    commands: tuple[CommandFix, ...] = ()  # only rules make these
    unrepaired: dict[str, str] = {}  # experiments that an agent has left failing, and why


class Reproducer(Role[Repairs]):
    name = "reproducer"
    stage = "Running the experiments"
    output = Repairs

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._ran: Tried[Repairs] | None = None
        self._alike: set[str] = set()
        study.plan, study.code = study.given_plan, study.worktree.with_own_edits(study.planned_code)

    def inputs(self) -> object:
        return {"plan": self.study.given_plan, "code": digest(self.study.planned_code.tree)}

    def by_rules(self) -> Iterator[Repairs]:
        repairs = self.repairs
        for _ in range(_MOST_ROUNDS):
            more = next_repairs(self.study, self._alike if self._ran else None)
            if self._ran and not more:
                return
            repairs = Repairs(
                edits=(*repairs.edits, *(each for each in more if isinstance(each, Edit))),
                commands=(*repairs.commands, *(e for e in more if isinstance(e, CommandFix))),
            )
            yield repairs

    def carried(self, earlier: Repairs) -> Repairs | None:
        """Rules can make their repairs again, and an agent's were paid for."""
        kept = self.still_applying(earlier)
        return kept if any(edit.maker != "rule" for edit in kept.edits) else None

    def still_applying(self, earlier: Repairs) -> Repairs:
        code, kept = self.study.planned_code.copy(), []
        for edit in earlier.edits:
            with suppress(EditError):
                code.apply_edit(edit, edit.maker)
                kept.append(edit)
        return Repairs(edits=tuple(kept))

    @property
    def repairs(self) -> Repairs:
        """Those that were last run."""
        return self._ran.proposal if self._ran else Repairs(edits=())

    def repaired(self) -> Revision:
        """The code with those repairs, and without a person's edits."""
        code = self.study.planned_code.copy()
        for edit in self.repairs.edits:
            code.apply_edit(edit, edit.maker)
        return code

    def gate(self, proposal: Repairs, maker: Maker) -> list[str]:
        study, code = self.study, self.study.planned_code.copy()
        for number, edit in enumerate(proposal.edits, 1):
            try:
                code.apply_edit(edit, edit.maker)
            except EditError as error:
                return [f"Edit {number}: {error}."]
        study.code = study.worktree.write(code)
        self._amend(proposal.commands)
        self._measure()
        refusals = [
            f"{name}: {why}"
            for name, why in self.failures().items()
            if name not in proposal.unrepaired
        ]
        study.findings[self.name] += [
            Finding(
                code="unrepaired", severity="warning", message=f"{name} was not repaired: {why}"
            )
            for name, why in proposal.unrepaired.items()
            if why and name in self.failures()
        ]
        self._ran = Tried(proposal=proposal, maker=maker, refusals=tuple(refusals))
        return refusals

    def settle(self) -> Tried[Repairs] | None:
        """The paper's code failing is a result, and it has been recorded."""
        return self._ran or super().settle()

    def failures(self) -> dict[str, str]:
        """By experiment, what a repair might mend."""
        study = self.study
        return dict.fromkeys(sorted(self._alike), "its runs all gave the same value.") | {
            name: study.engine.scrub(series.fault.reason)
            for name, series in study.scored.items()
            if series.fault and series.runs
        }

    def _amend(self, fixes: tuple[CommandFix, ...]) -> None:
        study, commands = self.study, {fix.experiment: fix.command for fix in fixes}
        mended = [
            each.model_copy(update={"command": commands.get(each.id, each.command)})
            for each in study.given_plan.experiment
        ]
        plan = study.given_plan.altered(experiment=mended) if fixes else study.given_plan
        if fixes:
            study.refuse_keys(plan)
        study.plan = plan
        why = " ".join(dict.fromkeys(fix.reason for fix in fixes))
        self._freeze(why or "A rule's amendment is withdrawn")

    def _freeze(self, why: str) -> None:
        freeze(self.study, self.study.plan, "rule", why)

    def _measure(self) -> None:
        study, plan = self.study, self.study.plan
        preparation = {
            name: [("import-root", root) for root in sorted(reach.roots)]
            + [("program", f"{name}={target}") for name, target in reach.programs.items()]
            + [("build", _BUILD_EXTENSIONS)] * reach.extensions
            for name, reach in study.reaches.items()
        }
        commits = other_commits(study)
        study.writer.put("allowed", allowing(study.plan_text))
        study.writer.put("launchers", scripts.launchers(plan, preparation) | commits.files)

        def series_of(experiment: Experiment) -> Series:
            return Series(study.layout.root, experiment, blocked=self._obstacle(experiment))

        study.scored = {each.id: series_of(each) for each in plan.experiment}
        study.smoke = {each.id: series_of(each) for each in plan.experiment if each.smoke}
        variants = {(e.id, v.id): series_of(e) for e in plan.experiment for v in e.variants}
        probed = Probed()
        if study.installed:
            study.runner = Runner(
                study.engine,
                study.ledger,
                study.hasher,
                plan,
                study.code.tree,
                study.installed,
                launching=scripts.LAUNCH_RULES,
                preparation=preparation,
                threads=max(1, study.machine.cores // study.options.jobs),
                timeout=study.options.timeout,
                retry=frozenset(study.ledger.runs if study.options.retry else ()),
                run_bits=study.worktree.run_bits,
            )
            probed = self._run(study.runner, variants, commits)
        for series in study.scored.values():
            series.faults = {i: name_missing_source(study, f) for i, f in series.faults.items()}
        left_out = name_what_was_left_out(study)
        self._alike = {plan.experiment_id(t) for t in plan.task if t.id in probed.seed_ignored}
        study.tasks = study.judged = [self._result(task, probed, variants) for task in plan.task]
        study.findings[self.name] = [
            *(*probed.findings, *commits.findings, *self._smoke_findings()),
            *(*left_out, *outside_reads(study), *study.worktree.findings()),
        ]

    def _run(
        self, runner: Runner, variants: dict[tuple[str, str], Series], commits: OtherCommits
    ) -> Probed:
        study, experiments = self.study, self.study.plan.experiment
        scheduler = Scheduler(runner, study.options.jobs, study.budget)
        scored = [
            (study.scored[e.id], [Request("scored", e, i) for i in range(len(e.run_seeds))])
            for e in experiments
        ]
        smoke = [(s, [Request("smoke", s.experiment, smoke=True)]) for s in study.smoke.values()]
        # A smoke run that starts from another experiment's run has to wait for it.
        scheduler.run([each for each in smoke if not each[0].experiment.needs], study.scored)
        self._foretell()
        scheduler.run(
            [*(each for each in smoke if each[0].experiment.needs), *scored], study.scored
        )
        unscored = []
        for experiment in experiments:
            for variant in experiment.variants:
                key = experiment.id, variant.id
                overlaid = commits.overlaid.get(key, {})
                requests = [
                    Request("variant", experiment, index, variant, overlaid=overlaid)
                    for index in range(len(experiment.run_seeds))
                ]
                unscored.append((variants[key], requests))
        scheduler.run(unscored, study.scored)
        # No budget cuts a probe short: a value would stand that it might have overturned.
        probes = Probes(study, Scheduler(runner, study.options.jobs))
        for series in study.scored.values():
            probes.probe(series)
        self._guard_src()
        return probes.found

    def _foretell(self) -> None:
        study = self.study
        for experiment in study.plan.experiment if not self._ran else ():
            smoke = study.smoke.get(experiment.id)
            if smoke and smoke.completed:
                short = Forecast(least=smoke.completed[0].seconds)
                study.budget.forecasts.setdefault(experiment.line, short)
            forecast = study.budget.forecasts.get(experiment.line)
            if forecast and forecast.likely is not None:
                said = forecast.describe(len(experiment.run_seeds), study.options.jobs)
                study.engine.progress.event(f"Forecast for {experiment.id}: {said}")

    def _guard_src(self) -> None:
        """A person can edit src/ meanwhile, and so can a run that has no sandbox."""
        study, runner = self.study, self.study.runner
        if runner and runner.changed_the_environment():
            for series in study.scored.values():
                series.blocked = ENVIRONMENT_CHANGED
        if not runner or not (changed := runner.altered or study.worktree.foreign()):
            return
        runner.void(changed[:1])
        reason = (
            f"src/{changed[0]} changed while the experiments ran, so their values are not those "
            "of the recorded code. Put it back, or build again to adopt it as a change."
        )
        for series in study.scored.values():
            series.blocked = Fault("source-changed", reason)

    def _obstacle(self, experiment: Experiment) -> Fault | None:
        if lack := too_small(experiment, self.study.engine) or awaits_data(self.study, experiment):
            return lack
        return self.study.obstacles.get(experiment.id) or self.study.too_slow.get(experiment.id)

    def _result(
        self, task: Task, probed: Probed, variants: dict[tuple[str, str], Series]
    ) -> TaskResult:
        study, printed = self.study, self.study.printed.get(task.id)
        if task.blocked:
            return unmeasured(task, printed, study.why_blocked(task))
        series = study.scored[study.plan.experiment_id(task)]
        seen, fault = series.read(task)
        if fault:
            result = unmeasured(task, printed, fault, seen)
        else:
            result = Judge(same_seeds=study.plan.same_seeds).against_paper(
                task,
                printed,
                [each.value for each in seen],
                seed_ignored=task.id in probed.seed_ignored,
                repeats=probed.repeats.get(task.id),
            )
            result = result.model_copy(update={"evidence": tuple(each.evidence for each in seen)})
        # A loaded starting point shows as an ignored seed, and is already no verdict.
        if task.id in probed.stale and result.reason_code != "seed-ignored":
            result = unmeasured(task, printed, probed.stale[task.id])
        if result.value is not None and (fault := not_the_code(study, series, result)):
            result = unmeasured(task, printed, fault)
        if result.value is not None and (fault := no_measurement(study, series, task.id)):
            result = unmeasured(task, printed, fault)
        shown = [
            variants[series.experiment.id, variant.id].variant_result(variant, task)
            for variant in series.experiment.variants
        ]
        return result.model_copy(update={"variants": tuple(shown)})

    def _smoke_findings(self) -> Iterator[Finding]:
        for name, series in self.study.smoke.items():
            if series.fault and series.runs:
                message = f"The smoke command of {name} does not work. {series.fault.reason}"
                yield Finding(code="smoke-failed", severity="warning", message=message)


Running = Callable[[Callable[[], Reproducer]], None]  # builds an environment, and plays that role

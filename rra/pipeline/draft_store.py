"""Make the plan when nobody has written one, and keep it while nothing that it rests on changes."""

from typing import TYPE_CHECKING

from rra.base.errors import RraError
from rra.base.files import digest, to_json, write_file
from rra.base.saved import read_saved
from rra.base.units import counted
from rra.codebase.revision import Revision
from rra.pipeline.context import Study
from rra.pipeline.plan_store import DRAFTED, PlanStore, PlanText, is_revised, kept_plan
from rra.pipeline.stages.freeze import Amended, freeze_all
from rra.pipeline.stages.planner import Planner
from rra.pipeline.stages.reproducer import Reproducer, Running
from rra.records import plantext
from rra.records.draft import Draft, DraftOptions
from rra.records.fault import Fault
from rra.records.ledger import Maker
from rra.records.plan import PLACEHOLDER, Plan
from rra.records.results import Finding

if TYPE_CHECKING:  # the rules are slow to load, and a build with a plan has no use for them
    from rra.drafting.drafter import Drafter
    from rra.drafting.trial import Trial


class Drafting:
    def __init__(self, study: Study, running: Running, has_agents: bool) -> None:
        self._study, self._running, self._has_agents = study, running, has_agents
        self._store = study.layout.record / "draft.json"
        hint = "Delete it to keep record/plan.toml as your own, or both to draft anew."
        self.saved = read_saved(self._store, Draft, hint)

    def forget(self) -> None:
        """A plan of the user's takes over."""
        self._store.unlink(missing_ok=True)

    def plan(self, wish: DraftOptions) -> PlanText | None:
        """None where the record's own plan stands, as a person has edited it."""
        study, saved = self._study, self.saved
        wish = saved.wish if saved and wish == DraftOptions() else wish
        code = study.worktree.with_own_edits(study.raw_code())
        is_new = not saved or wish != saved.wish
        text = kept_plan(study.layout)
        if saved and not is_new and text not in (None, saved.text):
            self._adopt(saved)
            study.planbook = PlanStore(study.layout, study.keeper, None)
            self._note_edits(saved)
            return None
        # Another paper or choice, once results have been seen, is an amendment like any other.
        is_chosen = saved and (is_new or study.paper not in (None, saved.paper))
        maker: Maker = "person" if is_chosen else "rule"
        why = "The paper or the choice of tasks changed" if is_chosen else "It was drafted again"
        options = study.options
        paper = digest(study.paper) if study.paper else None
        # A new draft would cost an agent's work, which does not rest on the trials' limits.
        is_agents = self._has_agents or is_revised(study.layout)
        inputs = digest([paper, digest(code.tree)])
        limits = digest([study.version, options.timeout, options.retry])
        # A trial that gave nothing may have failed for a reason that has since gone.
        is_whole = saved and "[[task]]" in saved.text and not saved.waiting
        is_whole = is_agents or (is_whole and saved and saved.limits == limits)
        if not saved or is_new or saved.inputs != inputs or not is_whole:
            if text is not None:  # an edit that would be lost stops the build before any trial
                PlanStore(study.layout, study.keeper, PlanText(text + "#", DRAFTED, None))
            saved = self._draft(wish, code, inputs=inputs, limits=limits)
            if wish.command and not saved.paper:
                maker, why = "rule", "The run's labelled numbers become tasks"
        self._adopt(saved)
        return PlanText(saved.text, DRAFTED, None, maker, why)

    def _adopt(self, draft: Draft) -> None:
        study = self._study
        study.paper, study.is_drafted = study.paper or draft.paper, True
        study.advice |= draft.advice
        study.protocols = draft.protocols
        if draft.unplanned:
            study.unplanned = RraError(draft.unplanned[0], hint=draft.unplanned[1])
        study.budget.forecasts |= draft.forecasts
        study.findings["drafter"] = list(draft.findings)

    def _note_edits(self, draft: Draft) -> None:
        """A reader must not take a person's choice of output for one that rules made blind."""
        study = self._study
        before = {task.id: task for task in PlanText(draft.text, DRAFTED, None).parse().task}
        now = {task.id: task for task in study.planbook.plan.task}
        changed = sum(before.get(name) != task for name, task in now.items())
        removed = len(before.keys() - now.keys())
        if changed or removed:
            message = (
                f"Rules drafted {counted(len(before), 'task')}, and the plan was then edited: "
                f"{changed} added or changed, {removed} removed."
            )
            stale = ("tasks-chosen", "no-tasks") if before.keys() != now.keys() else ()
            study.findings["drafter"] = [
                *(each for each in study.findings["drafter"] if each.code not in stale),
                Finding(code="draft-edited", severity="note", message=message),
            ]

    def _draft(self, wish: DraftOptions, code: Revision, inputs: str, limits: str) -> Draft:
        from rra.drafting.drafter import Drafter, NothingToRun
        from rra.drafting.plan_writer import Composed, compose
        from rra.drafting.selection import Choice

        study, unplanned = self._study, None
        study.engine.progress.stage("Drafting the plan")
        try:
            drafter = Drafter(study, code, wish.command, Choice(wish.tables, wish.rows))
        except NothingToRun as error:
            if not self._has_agents:
                raise
            text = plantext.document({"experiment": [{"id": PLACEHOLDER, "command": "false"}]})
            paper, composed, unplanned = error.paper, Composed(text), (error.message, error.hint)
        else:
            is_read = drafter.claims or study.paper or self._has_agents
            paper = drafter.claimed.paper if drafter.claimed and is_read else None
            # An agent may yet find reported values, so no run is scored before it has looked.
            if self._has_agents and study.options.requirements:
                for trial in drafter.trials:  # most may be for numbers that are not wanted
                    trial.fault = Fault("not-run", "No agent has given it a route.")
            elif drafter.claims or study.options.plan_only or self._has_agents:
                self._try(drafter.trial_plan(is_hurried=self._has_agents), drafter.trials)
            else:
                self._measure(drafter, "person" if wish.command else "rule")
            composed = compose(drafter)
            self._note_faults(composed.waiting, drafter.trials)
        draft = Draft(
            wish=wish,
            inputs=inputs,
            limits=limits,
            text=composed.text,
            paper=paper,
            forecasts=composed.forecasts,
            waiting=composed.waiting,
            advice=composed.advice,
            findings=tuple(composed.findings),
            protocols=composed.protocols,
            unplanned=unplanned,
        )
        # The plan goes first: if it were missing beside its draft, the last one would look edited.
        PlanStore(study.layout, study.keeper, PlanText(draft.text, DRAFTED, None)).keep(draft.text)
        write_file(self._store, to_json(draft))
        return draft

    def _try(self, plan: Plan, trials: "list[Trial]") -> None:
        from rra.drafting.trial_runs import Scout, read_trials

        study = self._study
        if refusals := Planner(study).prepare(plan, "person"):
            raise RraError("\n".join(refusals))
        self._running(lambda: Scout(study, trials))
        read_trials(study, trials)
        study.findings.clear()
        # Its scored run would only spend the same time again.
        study.too_slow = {
            trial.name: trial.fault
            for trial in trials
            if trial.fault and trial.fault.code in ("timed-out", "over-budget")
        }

    def _measure(self, drafter: "Drafter", maker: Maker) -> None:
        """With nothing to compare, no choice can favour a result: the trial is the scored run."""
        from rra.drafting.trial_runs import read_trials

        study, trials = self._study, drafter.trials
        experiments = [
            trial.runs_as.experiment.model_copy(update={"id": trial.name, "needs": planned.needs})
            for trial, planned in zip(trials, drafter.trial_plan().experiment, strict=True)
        ]
        plan = Plan(experiment=tuple(experiments))
        Planner(study).prepare(plan, maker)
        freeze_all(study, [Amended(plan, maker, study.options.reason)])
        self._running(lambda: Reproducer(study))
        read_trials(study, trials)
        study.findings.clear()

    def _note_faults(self, waiting: dict[str, str], trials: "list[Trial]") -> None:
        faults = {trial.name: trial.fault for trial in trials if trial.fault}
        self._study.untried = {
            task: faults[name] for task, name in waiting.items() if name in faults
        }

"""Packager: the finished artifact, validated, and verified from a clean shell in another folder."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rra.artifact.leaks import leaks_in
from rra.artifact.scripts import launcher_options, task_list
from rra.artifact.validate import validate_folder
from rra.auditor.final import final_results
from rra.auditor.stored_build import StoredBuild
from rra.base.files import digest
from rra.execution.request import VALUES_DIFFER, Request
from rra.extract import last_lines
from rra.measure.schedule import not_allowed
from rra.measure.series import Series
from rra.pipeline.final_results import results_of
from rra.pipeline.stage import Outcome, Refused, Stage, last_result
from rra.pipeline.stage_results import Explained, Measured, Packaged, fields_of
from rra.pipeline.stages.manifest import write_documents
from rra.records.ledger import Maker
from rra.records.manifest import Expectation, Verification
from rra.records.results import Finding
from rra.verdict.judge import Judge
from rra.verdict.recheck import recheck

_WORTH_A_SMOKE_RUN = 60.0  # seconds; a shorter real run is the better check


class Packager(Stage[Explained, Verification, Packaged]):
    name = "packager"
    title = "Verifying the artifact"
    proposal_type = Verification

    def key(self) -> object:
        return {"draft": self._draft(), "scored": [s.result().runs for s in self._usable()]}

    def propose(self, refused: Sequence[Refused[Verification, Packaged]]) -> Iterator[Verification]:
        draft = self._draft()
        yield draft
        # A time, say, or unseeded noise: it cannot be required to repeat.
        if (last := last_result(refused)) and last.unrepeated:
            expect = [
                each.model_copy(update={"accept": None}) if each.task in last.unrepeated else each
                for each in draft.expect
            ]
            yield draft.model_copy(update={"expect": tuple(expect)})

    def check(self, proposal: Verification) -> list[str]:
        usable: list[str | None] = [series.experiment.id for series in self._usable()]
        if proposal.experiment not in (usable or [None]):
            return ["verify.sh must run an experiment that completed."]
        return []

    def apply(self, proposal: Verification, maker: Maker, refused: object) -> Outcome[Packaged]:
        """Even if it is refused, the artifact stays, and its findings say what is wrong."""
        ctx, findings = self.ctx, list(self._unrepeatable(proposal))
        packaged = Packaged(**fields_of(self.given, Explained), audited=self.given.tasks)
        for finder in (self.name, "audit", "validation", "keys"):
            packaged = packaged.with_findings(finder, findings if finder == self.name else ())
        write_documents(ctx, packaged, proposal)
        packaged = self._audited(packaged, proposal)
        failure, unrepeated = self._verify(proposal)
        if failure:
            findings.append(Finding(code="verify-failed", severity="error", message=failure))
        packaged = replace(packaged, unrepeated=unrepeated)
        packaged = packaged.with_findings(self.name, [*findings, *ctx.writer.findings])
        write_documents(ctx, packaged, proposal)
        manifest, faults = validate_folder(ctx.layout.artifact, ctx.hasher)
        faults += recheck(manifest) if manifest else []
        # Kept out of the manifest: a fault may quote the very path that must not be in it.
        packaged = packaged.with_findings("validation", faults)
        if manifest:  # no other proposal would take a key out, so these refuse nothing
            leaks = leaks_in(ctx.layout.artifact, manifest, ctx.hasher, ctx.layout.searched)
            packaged = packaged.with_findings("keys", leaks)
        errors = [f"{each.place}: {each.message}" for each in faults if each.severity == "error"]
        return Outcome(packaged, [failure, *errors] if failure else errors)

    def _usable(self) -> list[Series]:
        return [series for series in self.given.scored.values() if not series.fault]

    def _draft(self) -> Verification:
        given, plan = self.given, self.given.plan
        judged = {task.id for task in given.tasks if task.value is not None}

        def cost(series: Series) -> tuple[bool, float]:
            names = [series.experiment.id, *plan.ancestors(series.experiment)]
            has_value = any(task.id in judged for task in plan.tasks_of(series.experiment))
            return not has_value, sum(given.scored[name].runs[0].seconds for name in names)

        cheapest = min(self._usable(), key=cost, default=None)
        if cheapest is None:
            return Verification(experiment=None)
        smoke = given.smoke.get(cheapest.experiment.id)
        use_smoke = bool(smoke and not smoke.fault and cost(cheapest)[1] > _WORTH_A_SMOKE_RUN)
        return verification_by(given, smoke if smoke and use_smoke else cheapest, smoke=use_smoke)

    def _audited(self, packaged: Packaged, verification: Verification) -> Packaged:
        """From here on, the guide and the results say what the audit's rules say."""
        ctx, results = self.ctx, results_of(self.ctx, packaged, packaged.tasks)
        final = final_results(StoredBuild(ctx.layout.root, ctx.hasher, results))
        if final.tasks != list(results.tasks) or final.findings:
            packaged = replace(packaged, audited=final.tasks).with_findings("audit", final.findings)
            write_documents(ctx, packaged, verification)
        return packaged

    def _unrepeatable(self, proposal: Verification) -> Iterator[Finding]:
        probed = {task.id for task in self.given.tasks if task.repeats is False and task.n > 1}
        for each in proposal.expect:
            if each.accept is None and each.task not in probed:
                message = (
                    f"The same run gave another value of {each.task} when repeated, so one run "
                    "says little, and verify.sh does not compare this value. Consider more runs."
                )
                yield Finding(code="nondeterministic", severity="warning", message=message)

    def _verify(self, proposal: Verification) -> tuple[str | None, frozenset[str]]:
        """Why verify.sh fails, and the tasks for which it got another value."""
        ctx, given, runner, differing = self.ctx, self.given, self.given.runner, frozenset[str]()
        if not (runner and proposal.experiment):
            return None, differing
        experiment = given.plan.experiments[proposal.experiment]
        involved = [given.plan.experiments[name] for name in given.plan.ancestors(experiment)]
        options = [[*launcher_options(given.plan, each)] for each in (*involved, experiment)]
        # What is accepted is left out: the same run can be held against another range.
        checked = [task_list(given.plan, experiment), [each.task for each in proposal.expect]]
        request = Request(
            "verify", experiment, smoke=proposal.smoke, depends_on=digest([options, checked])
        )
        run = runner.finished(request)
        if not run and (refusal := not_allowed(runner, request)):
            return f"verify.sh was not run. {refusal.reason}", differing
        run = run or runner.make(request)
        folder = ctx.layout.root / run.folder
        if run.exit in (0, VALUES_DIFFER):
            values = json.loads((folder / "metrics.json").read_bytes())
            differing = frozenset(
                each.task
                for each in proposal.expect
                if each.accept and not each.accept[0] <= values[each.task] <= each.accept[1]
            )
        if run.exit in (0, VALUES_DIFFER) and not differing:
            return None, differing
        said = last_lines(folder / "launcher.log")
        line = "it ran past its limit" if run.exit is None else said[-1] if said else ""
        return ctx.engine.scrub(
            f"verify.sh fails: {line} (see {run.folder}/launcher.log)"
        ), differing


def verification_by(given: Measured, series: Series, *, smoke: bool) -> Verification:
    """What a run must give comes from the record, whoever chose that run."""
    expect, judged = [], {task.id: task for task in given.tasks if task.value is not None}
    for task in given.plan.tasks_of(series.experiment):
        seen, fault = series.read(task)
        if task.id in judged and not fault:
            runs = {"values": [e.value for e in seen], "evidence": [e.evidence for e in seen]}
            accept = Judge().rerun_range(task, judged[task.id].model_copy(update=runs))
            expect.append(Expectation(task=task.id, recorded=seen[0].value, accept=accept))
    return Verification(experiment=series.experiment.id, smoke=smoke, expect=tuple(expect))

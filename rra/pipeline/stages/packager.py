"""Packager: the finished artifact, validated, and verified from a clean shell in another folder."""

import json
from collections.abc import Iterator
from importlib.metadata import version

from rra.artifact.documents import MANIFEST, documents
from rra.artifact.leaks import leaks_in
from rra.artifact.scripts import launcher_options, task_list
from rra.artifact.validate import validate_folder
from rra.auditor.final import final_results
from rra.auditor.stored_build import StoredBuild
from rra.base.files import digest, json_bytes
from rra.base.record import NEWEST_RULE
from rra.execution.request import VALUES_DIFFER, Request
from rra.extract import last_lines
from rra.measure.outcome import NETWORK_REFUSED
from rra.measure.series import Series
from rra.pipeline.stage import Role, Tried
from rra.records.ledger import Maker
from rra.records.manifest import Amendment, Expectation, Manifest, PaperSource, Verification
from rra.records.results import Finding
from rra.records.turns import turns_in
from rra.verdict.judge import Judge
from rra.verdict.recheck import recheck

_WORTH_A_SMOKE_RUN = 60.0  # seconds; a shorter real run is the better check


class Packager(Role[Verification]):
    name = "packager"
    stage = "Verifying the artifact"
    output = Verification

    _differing: frozenset[str] = frozenset()

    def inputs(self) -> object:
        return {"draft": self._draft(), "scored": [s.result().runs for s in self._usable()]}

    def by_rules(self) -> Iterator[Verification]:
        draft = self._draft()
        yield draft
        if self._differing:  # a time, say, or unseeded noise: it cannot be required to repeat
            expect = [
                each.model_copy(update={"accept": None}) if each.task in self._differing else each
                for each in draft.expect
            ]
            yield draft.model_copy(update={"expect": tuple(expect)})

    def _usable(self) -> list[Series]:
        return [series for series in self.study.scored.values() if not series.fault]

    def _draft(self) -> Verification:
        study, plan = self.study, self.study.plan
        judged = {task.id for task in study.tasks if task.value is not None}

        def cost(series: Series) -> tuple[bool, float]:
            names = [series.experiment.id, *plan.ancestors(series.experiment)]
            has_value = any(task.id in judged for task in plan.tasks_of(series.experiment))
            return not has_value, sum(study.scored[name].runs[0].seconds for name in names)

        cheapest = min(self._usable(), key=cost, default=None)
        if cheapest is None:
            return Verification(experiment=None)
        smoke = study.smoke.get(cheapest.experiment.id)
        use_smoke = bool(smoke and not smoke.fault and cost(cheapest)[1] > _WORTH_A_SMOKE_RUN)
        return self.check_of(smoke if smoke and use_smoke else cheapest, smoke=use_smoke)

    def check_of(self, series: Series, *, smoke: bool) -> Verification:
        """What a run must give comes from the record, whoever chose that run."""
        study, expect = self.study, []
        judged = {task.id: task for task in study.tasks if task.value is not None}
        for task in study.plan.tasks_of(series.experiment):
            seen, fault = series.read(task)
            if task.id in judged and not fault:
                runs = {"values": [e.value for e in seen], "evidence": [e.evidence for e in seen]}
                accept = Judge().rerun_range(task, judged[task.id].model_copy(update=runs))
                expect.append(Expectation(task=task.id, recorded=seen[0].value, accept=accept))
        return Verification(experiment=series.experiment.id, smoke=smoke, expect=tuple(expect))

    def gate(self, proposal: Verification, maker: Maker) -> list[str]:
        study = self.study
        usable: list[str | None] = [series.experiment.id for series in self._usable()]
        if proposal.experiment not in (usable or [None]):
            return ["verify.sh must run an experiment that completed."]
        findings = study.findings[self.name] = list(self._unrepeatable(proposal))
        study.tasks = study.judged
        study.findings.pop("audit", None)
        self._write(proposal)
        self._audit(proposal)
        failure = self._verify(proposal)
        if failure:
            findings.append(Finding(code="verify-failed", severity="error", message=failure))
        findings += study.writer.findings
        self._write(proposal)
        manifest, faults = validate_folder(study.layout.artifact, study.hasher, quick=True)
        faults += recheck(manifest) if manifest else []
        # Kept out of the manifest: a fault may quote the very path that must not be in it.
        study.findings["validation"] = faults
        if manifest:  # no other proposal would take a key out, so these refuse nothing
            layout = study.layout
            study.findings["keys"] = leaks_in(
                layout.artifact, manifest, study.hasher, layout.searched
            )
        errors = [
            f"{fault.place}: {fault.message}" for fault in faults if fault.severity == "error"
        ]
        return [failure, *errors] if failure else errors

    def _audit(self, verification: Verification) -> None:
        """From here on, the guide and the results say what the audit's rules say."""
        study = self.study
        final = final_results(StoredBuild(study.layout.root, study.hasher, study.results()))
        if final.tasks != list(study.results().tasks) or final.findings:
            study.tasks, study.findings["audit"] = final.tasks, final.findings
            self._write(verification)

    def settle(self) -> Tried[Verification] | None:
        """The artifact stays, and its error findings say what is wrong with it."""
        return None

    def _unrepeatable(self, proposal: Verification) -> Iterator[Finding]:
        probed = {task.id for task in self.study.judged if task.repeats is False and task.n > 1}
        for each in proposal.expect:
            if each.accept is None and each.task not in probed:
                message = (
                    f"The same run gave another value of {each.task} when repeated, so one run "
                    "says little, and verify.sh does not compare this value. Consider more runs."
                )
                yield Finding(code="nondeterministic", severity="warning", message=message)

    def _verify(self, proposal: Verification) -> str | None:
        study, runner = self.study, self.study.runner
        if not (runner and proposal.experiment):
            return None
        experiment = study.plan.experiments[proposal.experiment]
        involved = [study.plan.experiments[name] for name in study.plan.ancestors(experiment)]
        options = [[*launcher_options(study.plan, each)] for each in (*involved, experiment)]
        # What is accepted is left out: the same run can be held against another range.
        checked = [task_list(study.plan, experiment), [each.task for each in proposal.expect]]
        request = Request(
            "verify", experiment, smoke=proposal.smoke, depends_on=digest([options, checked])
        )
        run = runner.finished(request)
        if not run and runner.needs_network(request) and not study.engine.allows_network:
            return f"verify.sh was not run. {NETWORK_REFUSED.reason}"
        run = run or runner.make(request)
        folder = study.layout.root / run.folder
        self._differing = frozenset()
        if run.exit in (0, VALUES_DIFFER):
            values = json.loads((folder / "metrics.json").read_bytes())
            self._differing = frozenset(
                each.task
                for each in proposal.expect
                if each.accept and not each.accept[0] <= values[each.task] <= each.accept[1]
            )
        if run.exit in (0, VALUES_DIFFER) and not self._differing:
            return None
        said = last_lines(folder / "launcher.log")
        line = "it ran past its limit" if run.exit is None else said[-1] if said else ""
        return study.engine.scrub(f"verify.sh fails: {line} (see {run.folder}/launcher.log)")

    def _write(self, verification: Verification) -> None:
        study, paper = self.study, self.study.paper
        study.findings.pop("validation", None)
        study.findings.pop("keys", None)
        results = study.results()
        scored = [run for series in study.scored.values() for run in series.runs.values()]
        fields = set(Amendment.model_fields)
        manifest = Manifest(
            format=1,
            verdict_rule=NEWEST_RULE,
            generator=f"rra {version('rra')}",
            source=study.pinned.source,
            paper=PaperSource(name=paper.name, title=paper.title, drafted=study.is_drafted)
            if paper
            else None,
            implementation=study.implementation,
            lineage=study.lineage,
            plan=study.plan,
            plan_sha256=study.plan.sha256,
            amendments=tuple(
                Amendment(**e.model_dump(include=fields)) for e in study.ledger.plans[1:]
            ),
            printed=study.printed,
            environment=study.environment,
            attempts=tuple(study.attempts),
            machine=max(
                (run.machine or study.machine for run in scored),
                key=lambda each: len(each.gpus),
                default=study.machine,
            ),
            sandboxes=tuple(sorted({run.sandbox for run in scored})),
            changes=tuple(study.code.changes),
            ambiguities=study.ambiguities,
            pitfalls=study.pitfalls,
            notes=study.notes,
            turns=tuple(turns_in(study.layout.transcripts)),
            observations=results,
            ledger_head=study.ledger.head,
            verification=verification,
            files={},
        )
        study.writer.put("documents", documents(manifest))
        files = study.writer.files | {f"src/{path}": sha for path, sha in study.code.tree.items()}
        files.pop(MANIFEST, None)
        manifest = manifest.model_copy(
            update={"files": {path: files[path] for path in sorted(files)}}
        )
        study.writer.put("manifest", {MANIFEST: json_bytes(manifest)})

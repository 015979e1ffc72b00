"""Run a finished artifact again, by its own scripts, in a folder with a record of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rra.base.files import digest
from rra.base.tree import Hasher, differing
from rra.environment.data import fetch_data
from rra.environment.installer import Failed, Installer
from rra.execution.engine import Engine
from rra.execution.interpreter import own_interpreter
from rra.execution.ledger import Ledger, now
from rra.execution.machine import describe_machine
from rra.execution.request import Installed, Request
from rra.execution.runner import Runner
from rra.measure.budget import Budget
from rra.measure.series import Series
from rra.measure.session import Session
from rra.records.fault import Fault
from rra.records.ledger import PlanEntry, RunKind
from rra.records.manifest import Manifest
from rra.records.plan import Plan

_SET_UP = ("Dockerfile", ".dockerignore", "setup/", "experiments/paths.sh")


@dataclass
class Rerun:
    """`engine.layout.artifact` holds the artifact, which `manifest` describes and has validated."""

    engine: Engine
    manifest: Manifest
    hasher: Hasher
    jobs: int = 1
    timeout: float | None = None
    retry: bool = False
    budget: Budget = field(default_factory=Budget)
    run_bits: Sequence[str] = ()  # files whose executable bit is not as published
    python_version: str | None = None  # that was installed
    _installed: Installed | Fault | None = None

    def __post_init__(self) -> None:
        self.machine = describe_machine()
        self.ledger = Ledger(self.engine.layout.ledger)

    def run(
        self,
        names: Sequence[str],
        *,
        kind: RunKind = "scored",
        plan: Plan | None = None,
        indexes: Sequence[int] | None = None,
        hidden: tuple[str, ...] = (),
    ) -> dict[str, Series]:
        """These experiments and all that they need, by id. Finished runs are reused.

        `plan` may have more runs than the artifact's, `indexes` chooses among the runs, and the
        `hidden` files of src/ are taken from each run's copy.
        """
        plan = plan or self.manifest.plan
        needed = {n for name in names for n in (name, *plan.ancestors(plan.experiments[name]))}
        chosen = [each for each in plan.experiment if each.id in needed]
        installed = self._install()
        if isinstance(installed, Fault):
            return {each.id: Series(self.engine.layout.root, each, installed) for each in chosen}
        obstacles = fetch_data(self.engine, plan, self.hasher, chosen)
        self._freeze(plan)
        self.engine.progress.stage("Running the experiments")
        runner = self._runner(plan, installed)
        session = Session(self.engine, plan, runner, obstacles, self.jobs, self.budget)
        series = {each.id: session.series[each.id] for each in chosen}
        work = [
            (each, [Request(kind, e, i, hidden=hidden) for i in indexes or range(len(e.run_seeds))])
            for each, e in zip(series.values(), chosen, strict=True)
        ]
        session.run(work)
        nodes = [run.machine for each in series.values() for run in each.runs.values()]
        self.machine = next(filter(None, nodes), self.machine)
        if session.close(self._changed, "Put it back."):
            self._installed = None
        self.hasher.save()
        return series

    def _changed(self) -> list[str]:
        return differing(self.manifest.code, self.hasher.tree(self.engine.layout.src))

    def _freeze(self, plan: Plan) -> None:
        if [entry.plan_sha256 for entry in self.ledger.plans[-1:]] != [plan.sha256]:
            seen = any(run.kind == "scored" for run in self.ledger.runs.values())
            self.ledger.append(
                PlanEntry(
                    started=now(),
                    plan_sha256=plan.sha256,
                    maker="rule",
                    reason="The artifact's plan was taken.",
                    after_results=seen,
                )
            )

    def _runner(self, plan: Plan, installed: Installed) -> Runner:
        files = self.manifest.files.items()
        return Runner(
            self.engine,
            self.ledger,
            self.hasher,
            plan,
            self.manifest.code,
            installed,
            launching=digest({p: sha for p, sha in files if p.startswith("experiments/")}),
            preparation={each.id: [] for each in plan.experiment},
            threads=max(1, self.machine.cores // self.jobs),
            timeout=self.timeout,
            retry=frozenset(self.ledger.runs if self.retry else ()),
            run_bits=self.run_bits,
        )

    def _install(self) -> Installed | Fault:
        if self._installed is None:
            self.engine.progress.stage("Building the environment from its lock")
            try:
                self._installed = self._from_lock()
            except Failed as failure:
                line, root = self.engine.scrub(str(failure)), self.engine.layout.root
                log = str(failure.log.relative_to(root)) if failure.log else None
                reason = f"The environment could not be built from its lock: {line}"
                self._installed = Fault("no-environment", reason, line, log)
        return self._installed

    def _from_lock(self) -> Installed:
        installer, environment = Installer(self.engine), self.manifest.environment
        if not environment:
            raise Failed("the artifact has none.")
        recipe, artifact = environment.recipe, self.engine.layout.artifact
        try:
            python = installer.python(recipe)
        except Failed:  # the set-up script then takes one from conda-forge
            python = own_interpreter()
        hashes = {p: sha for p, sha in self.manifest.files.items() if p.startswith(_SET_UP)}
        installer.install(recipe, {path: (artifact / path).read_bytes() for path in hashes}, python)
        self.python_version = installer.check(recipe, python)
        is_same = self.python_version == environment.python_version
        sha256 = (
            environment.sha256 if is_same else digest([self.python_version, environment.sha256])
        )
        return installer.installed(python, sha256)

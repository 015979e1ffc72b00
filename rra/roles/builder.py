"""Builder: an environment that the artifact's own set-up script rebuilds from its lock."""

import re
from collections.abc import Iterator
from pathlib import Path

from rra.artifact import scripts
from rra.environment.interpreters import Interpreters, minor_of
from rra.environment.ladder import dependency_findings, recipes
from rra.environment.lock import build_date, decisive_error, locked_packages, resolve
from rra.evidence.outcome import Fault
from rra.execution.engine import Interpreter, own_interpreter
from rra.execution.machine import platform_tag
from rra.execution.runner import Installed
from rra.execution.sandbox import Mount
from rra.records.files import digest, read_text, remove, write_file
from rra.records.ledger import Maker
from rra.records.manifest import Attempt, Environment, Recipe
from rra.records.results import Finding
from rra.roles.role import Role, Tried
from rra.roles.study import Study

_IMPORT_CHECK = "import importlib, sys; [importlib.import_module(name) for name in sys.argv[1:]]"


class _Failed(Exception):
    pass


class Builder(Role[Recipe]):
    name = "builder"
    stage = "Building the environment"
    purpose = "Find a Python and packages of the code's time that install and import."
    output = Recipe

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._interpreters = Interpreters()
        self._installable: list[Recipe] = []
        self._logs: list[Path] = []
        self._outage = False

    def inputs(self) -> object:
        survey = self.study.survey
        return {
            "declared": [[each.path, each.requirements] for each in survey.declared],
            "imports": [[each.module, each.always] for each in survey.needed],
            "python": [survey.python, survey.python_bounds],
            "date": str(survey.date),
            "overrides": self.study.plan.environment,
            "platform": platform_tag(),
        }

    def by_rules(self) -> Iterator[Recipe]:
        for recipe in recipes(self.study.survey, self.study.plan.environment, self._interpreters):
            # A registry that is down must not push the build on to other versions.
            if self._outage:
                return
            yield recipe
        # One package that will not import should not block the experiments that do without it.
        for recipe in self._installable[:1]:
            yield recipe.model_copy(update={"imports": ()})

    def gate(self, proposal: Recipe, maker: Maker) -> list[str]:
        study = self.study
        dated = f" as of {proposal.date}" if proposal.date else ""
        study.engine.progress.event(f"Python {proposal.python} with {proposal.rung}{dated}")
        try:
            python = self._interpreters.find(proposal.python, download=True)
            if not python:
                raise _Failed(
                    f"Python {proposal.python} is not installed, and uv could not download it"
                )
            lock = self._lock(proposal, python)
            installed = self._install(proposal, python, lock)
        except _Failed as failure:
            study.engine.progress.event(f"  failed: {failure}")
            return [study.engine.scrub(str(failure))]
        study.installed = installed
        study.environment = Environment(
            recipe=proposal,
            python_version=python.version,
            platform=platform_tag(),
            lock=scripts.lock_name(),
            packages=locked_packages(lock),
            sha256=installed.sha256,
        )
        self._conclude()
        self._fetch_data(python)
        return []

    def settle(self) -> Tried[Recipe] | None:
        study, decisive = self.study, self.refused[-1 if self._outage else 0]
        files = scripts.skeleton(study.layout, own_interpreter().minor, "") | scripts.tools()
        files["setup/01_environment.sh"] = (
            b"#!/usr/bin/env bash\necho 'error: no working environment was found; "
            b"see Known pitfalls in reproduction_guideline.md.' >&2\nexit 1\n"
        )
        study.writer.put("setup", files | scripts.data_script(study.plan))
        line = decisive.refusals[0]
        mend = (
            "Build again when the package index can be reached."
            if self._outage
            else "Set python, date or packages under [environment] in the plan."
        )
        log = self._logs[-1 if self._outage else 0] if self._logs else None
        fault = Fault(
            "no-environment",
            f"No environment could be built: {line} — {mend}",
            line,
            str(log.relative_to(study.layout.root)) if log else None,
        )
        study.obstacles = {experiment.id: fault for experiment in study.plan.experiment}
        self._conclude()
        return None

    def _conclude(self) -> None:
        study = self.study
        study.attempts = [Attempt(recipe=t.proposal, error=t.refusals[0]) for t in self.refused]
        findings = list(dependency_findings(study.survey, study.plan.environment))
        first = study.attempts[0].recipe if study.attempts else None
        won = study.environment.recipe if study.environment else None
        if first and won and (first.rung, first.date) != (won.rung, won.date):
            when = f"as of {won.date}" if won.date else "at today's versions"
            message = (
                f"The first choice of environment ({first.rung}) does not work. This one comes "
                f"from {won.rung} {when}, and other versions can move results."
            )
            findings.append(Finding(code="other-versions", severity="warning", message=message))
        study.findings[self.name] = findings

    def _failure(self, log: Path) -> _Failed:
        error, self._outage = decisive_error(log)
        self._logs.append(log)
        return _Failed(error)

    def _log(self, step: str, recipe: Recipe) -> Path:
        return self.study.layout.record / "setup" / f"{step}-{digest(recipe)[:10]}.log"

    def _lock(self, recipe: Recipe, python: Interpreter) -> str:
        key = digest([recipe.requirements, str(recipe.date), python.minor, platform_tag()])
        path, log = (
            self.study.layout.record / "locks" / f"{key[:16]}.lock",
            self._log("lock", recipe),
        )
        if not path.is_file():
            lock = resolve(self.study.engine, recipe, python, log)
            if lock is None:
                raise self._failure(log)
            write_file(path, self.study.engine.scrub(lock))
        return read_text(path)

    def _install(self, recipe: Recipe, python: Interpreter, lock: str) -> Installed:
        study, engine = self.study, self.study.engine
        files = scripts.skeleton(study.layout, minor_of(recipe.python), build_date(recipe))
        files |= {scripts.lock_name(): lock.encode()}
        study.writer.put("setup", files | scripts.tools() | scripts.data_script(study.plan))
        sha256 = digest([python.version, lock])
        where = [str(study.layout.root), str(python.path), str(own_interpreter().path)]
        made_by = [files[name].decode() for name in sorted(files)]
        name = f"{engine.sandbox.name}-{digest([sha256, where, made_by])[:16]}"
        folder = study.layout.work / "environments" / name
        checked = folder / f"rra-imports-{digest(recipe.imports)[:16]}"
        if checked.is_file():
            return Installed(folder, python, sha256)

        for other in folder.parent.glob("*"):
            if other != folder:
                remove(other)
        artifact, env = Mount("artifact", study.layout.artifact), Mount("env", folder, True)
        inside, log = engine.sandbox.inside, self._log("install", recipe)
        argv = ["bash", f"{inside(artifact)}/setup/01_environment.sh"]
        settings = {"ENV_ROOT": inside(env), "MPLBACKEND": "Agg"}
        if not engine.set_up(argv, log, python=python, mounts=[artifact, env], env=settings):
            raise self._failure(log)
        self._installable.append(recipe)
        if recipe.imports:
            argv = [f"{inside(env)}/bin/python", "-c", _IMPORT_CHECK, *recipe.imports]
            log = self._log("import", recipe)
            if not engine.set_up(
                argv, log, python=python, mounts=[env], env=settings, network=False
            ):
                raise self._failure(log)
        checked.touch()
        return Installed(folder, python, sha256)

    def _fetch_data(self, python: Interpreter) -> None:
        study, engine = self.study, self.study.engine

        def is_ready(path: Path, sha256: str, unpack: bool) -> bool:
            unpacked = not unpack or Path(f"{path}.unpacked").is_dir()
            stamp = Path(f"{path}.unpacked-from")
            unpacked &= not unpack or (stamp.is_file() and stamp.read_text() == sha256)
            return path.is_file() and study.hasher.file(path.resolve()) == sha256 and unpacked

        if all(is_ready(engine.data / d.path, d.sha256, d.unpack) for d in study.plan.data):
            return
        engine.progress.stage("Fetching the data")
        artifact, data = Mount("artifact", study.layout.artifact), Mount("data", engine.data, True)
        log = study.layout.record / "setup" / "data.log"
        argv = ["bash", f"{engine.sandbox.inside(artifact)}/setup/02_data.sh"]
        settings = {"DATA_ROOT": engine.sandbox.inside(data)}
        engine.set_up(argv, log, python=python, mounts=[artifact, data], env=settings)
        said = read_text(log)
        for experiment in study.plan.experiment:
            for each in study.plan.data_of(experiment):
                if f"data ready: {each.path}\n" not in said:
                    found = re.search(f"data error: {re.escape(each.path)}: .*", said)
                    line = found[0] if found else decisive_error(log)[0]
                    reason = f"{line} — If you have the file, give its DATA_ROOT with --data."
                    fault = Fault("data-unavailable", reason, line, "record/setup/data.log")
                    study.obstacles.setdefault(experiment.id, fault)

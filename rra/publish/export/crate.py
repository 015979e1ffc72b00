"""`ro-crate`: the artifact and its cited runs, as a Process Run Crate 0.5."""

import datetime
import json
from typing import Any
from urllib.parse import quote

from rra.artifact import wording
from rra.artifact.rendering import cause, one_line
from rra.artifact.scripts import launcher_name
from rra.base.errors import RraError
from rra.extract import with_seed
from rra.publish.export.deposit import known
from rra.publish.export.output import Entry, ExportOutput, File, Open
from rra.publish.export.source import ExportSource
from rra.records.plan import Experiment
from rra.records.results import Evidence

METADATA = "ro-crate-metadata.json"

_PROFILE = "https://w3id.org/ro/wfrun/process/0.5"
_OF_EVERY_RUN = ("stdout.log", "stderr.log", "metrics.json")
_TYPES = {
    **dict.fromkeys(("log", "txt", "lock"), "text/plain"),
    "json": "application/json",
    "md": "text/markdown",
    "csv": "text/csv",
    "sh": "application/x-sh",
    "py": "text/x-python",
}
_NO_RECORD = Open(what="the runs' times and logs", how="Export the build's folder, which has them.")


class _Crate:
    def __init__(self, subject: ExportSource) -> None:
        try:
            from rocrate.model import ContextEntity
            from rocrate.rocrate import ROCrate
        except ImportError:
            raise RraError(
                "--to ro-crate needs the package rocrate, which is not installed.",
                hint="Install rra with its extra: in a clone, pip install '.[rocrate]'",
            ) from None
        self._subject, self._entity = subject, ContextEntity
        self._crate = ROCrate(version="1.1")  # which the profile extends
        self.root = self._crate.root_dataset
        self.tree: dict[str, Entry] = dict(subject.tree)
        self._files = {
            path: self._file(path, entry)
            for path, entry in self.tree.items()
            if isinstance(entry, File)
        }
        self._code = self._crate.add_dataset(dest_path="src", properties={"name": "The code"})

    def add(self, identifier: str, kind: str, **facts: Any) -> Any:
        stated = {name: one_line(v) if isinstance(v, str) else v for name, v in facts.items()}
        stated = {name: v for name, v in stated.items() if v not in (None, "", [])}
        return self._crate.add(self._entity(self._crate, identifier, {"@type": kind, **stated}))

    def _file(self, path: str, file: File) -> Any:
        kind = _TYPES.get(path.rpartition(".")[2])
        facts = known({"name": path, "contentSize": str(file.size), "encodingFormat": kind})
        return self._crate.add_file(dest_path=path, properties=facts)

    def describe(self) -> None:
        subject, root = self._subject, self.root
        manifest, credits = subject.manifest, subject.credits
        profile = self.add(_PROFILE, "CreativeWork", name="Process Run Crate", version="0.5")
        licences = [
            self.add(f"https://spdx.org/licenses/{name}", "CreativeWork", name=name)
            for name in credits.licences
        ]
        authors = [
            self.add(
                f"https://orcid.org/{each.orcid}" if each.orcid else f"#author-{number}",
                "Person",
                name=each.name,
                affiliation=each.affiliation
                and self.add(f"#{quote(each.affiliation)}", "Organization", name=each.affiliation),
            )
            for number, each in enumerate(credits.authors, 1)
        ]
        code = credits.code
        sources = filter(None, (code.url, code.doi and f"https://doi.org/{code.doi}"))
        said = [wording.abstract(manifest), *wording.cautions(manifest, subject.results)]
        facts = {
            "name": one_line(wording.name(manifest)),
            "description": one_line(" ".join([*said, *(f"{o.marker}." for o in credits.open)])),
            "datePublished": datetime.datetime.now(datetime.UTC).date().isoformat(),
            "conformsTo": profile,
            "license": licences or credits.no_licence.marker,
            "author": authors,
            "identifier": credits.own.doi and f"https://doi.org/{credits.own.doi}",
            "isBasedOn": [self.add(url, "CreativeWork", name="The raw code") for url in sources],
        }
        for name, value in known(facts).items():
            root[name] = value

    def add_results(self) -> None:
        """Each task with its verdict, and each scored run with the values read from it."""
        subject = self._subject
        read: dict[str, list[tuple[Evidence, Any]]] = {}
        for row in wording.rows(subject.manifest, subject.results):
            result, name = row.result, quote(row.task.id, safe="")
            paper = f" The paper's value is {result.printed}." if result.printed else ""
            why = f" {cause(result.reason)}" if result.reason else ""
            task = self.add(
                f"#task/{name}",
                "PropertyValue",
                name=result.id,
                value=result.value,
                description=f"Verdict: {row.verdict}.{paper}{why}",
            )
            self.root.append_to("variableMeasured", task)
            # What a blocked task's runs printed may be no measurement.
            each_run = zip(result.evidence, result.values, strict=True)
            for cited, value in () if result.value is None or result.operands else each_run:
                one = self.add(
                    f"#task/{name}/{cited.seed}",
                    "PropertyValue",
                    name=result.id,
                    value=value,
                    description=f"One run's value, from {cited.locator} of {cited.path}.",
                )
                read.setdefault(cited.run, []).append((cited, one))
        for experiment in subject.experiments:
            launcher = self._files[launcher_name(experiment.launcher_id)]
            launcher.properties()["@type"] = ["File", "SoftwareSourceCode"]
            launcher["version"] = subject.manifest.files[launcher_name(experiment.launcher_id)]
            ended = subject.ended.get(experiment.id)
            for run in ended.runs if ended else ():
                self._add_run(experiment, launcher, run, read.get(run, []))

    def _add_run(
        self, experiment: Experiment, launcher: Any, name: str, read: list[tuple[Evidence, Any]]
    ) -> None:
        subject, run = self._subject, self._subject.runs.get(name)
        if not run and not read and subject.has_failed(experiment):
            return  # without the ledger, nothing says how this one ended
        paths = {cited.path: cited.sha256 for cited, _ in read}
        if run:
            paths |= {
                f"{run.folder}/{n}": run.outputs[n] for n in _OF_EVERY_RUN if n in run.outputs
            }
        files = []
        for path, sha256 in paths.items():
            if kept := subject.kept(path, sha256):
                self.tree[path] = file = File(kept)
                files.append(self._file(path, file))
        seed = run.seed if run else read[0][0].seed if read else None
        # A crash can hide behind status 0, and the launcher then writes no metrics.
        is_short = run and (run.exit != 0 or "metrics.json" not in run.outputs)
        has_failed = is_short and subject.has_failed(experiment)
        lock = subject.manifest.environment and subject.manifest.environment.lock
        title = f"A scored run of {experiment.id}"
        action = self.add(
            f"#run/{quote(name)}",
            "CreateAction",
            name=title if seed is None else f"{title}, with seed {seed}",
            description=experiment.line if seed is None else with_seed(experiment.line, seed),
            instrument=launcher,
            object=[self._code, *([self._files[lock]] if lock in self._files else [])],
            result=[*files, *(value for _, value in read)],
            startTime=run and run.started,
            endTime=run and run.ended,
            actionStatus=f"http://schema.org/{'Failed' if has_failed else 'Completed'}ActionStatus",
            error=cause(subject.ended[experiment.id].reason or "") if has_failed else None,
        )
        self.root.append_to("mentions", action)

    def metadata(self) -> bytes:
        return json.dumps(self._crate.metadata.generate(), indent=1, ensure_ascii=False).encode()


def make(subject: ExportSource) -> ExportOutput:
    crate = _Crate(subject)
    crate.describe()
    crate.add_results()
    return ExportOutput(
        crate.tree | {METADATA: File(crate.metadata() + b"\n")},
        next="deposit it, or open it with any RO-Crate tool",
        open=subject.credits.open if subject.runs else (*subject.credits.open, _NO_RECORD),
        notes=subject.credits.notes,
    )

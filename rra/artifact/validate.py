"""Check an artifact against the schema, then its manifest against its files. Runs none of it."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rra.artifact.documents import CHANGE_LOG, GUIDE, MANIFEST, README, SECTIONS
from rra.artifact.long_changes import diff_name
from rra.artifact.rendering import plain
from rra.artifact.scripts import grid_name, launcher_name, launcher_options, task_lists, tasks_name
from rra.artifact.wording import markdown
from rra.base import shipped
from rra.base.errors import RraError
from rra.base.files import decode, sha256_bytes
from rra.base.keys import mask_keys
from rra.base.layout import MADE_BY_USE, is_output
from rra.base.limits import check_task_count
from rra.base.record import refuse_newer
from rra.base.secrets import secrets
from rra.base.tree import Hasher, Tree, is_litter
from rra.base.units import listed
from rra.base.untrusted import UntrustedFolder
from rra.execution.version import Version
from rra.records.diffs import LARGEST_DIFFED, undo
from rra.records.display import show_label, show_measured
from rra.records.manifest import FileChange, Manifest
from rra.records.plan import Experiment, Plan
from rra.records.planchecks import plan_faults
from rra.records.results import Finding, Severity
from rra.records.table_display import ShownTable, joined, outside, shown_tables

_REQUIRED = ("Dockerfile", "verify.sh", "setup/01_environment.sh", "setup/02_data.sh", *SECTIONS)
_TOOLS = (
    "experiments/paths.sh",
    "experiments/launch.py",
    "experiments/extract/__init__.py",
    "setup/check.py",
)
_CLOSED = ("src/", "experiments/", "setup/", "variants/")  # nothing unlisted may lie in these
_TOPS = r"/(?:home|Users|root|mnt|media|work|scratch|private|var/folders|tmp/[\w.-]+)/"
MACHINE_PATH = re.compile(rf"(?<![\w.$}}:/>)-])(?:file://)?({_TOPS}[\w.-]+(?:/[\w.-]+)*)")


def _fault(code: str, path: str, message: str, line: int | None = None) -> Finding:
    return Finding(code=code, severity="error", message=message, path=path, line=line)


def _text(folder: UntrustedFolder, path: str) -> str:
    return (folder.read(path) or b"").decode(errors="replace")


def validate_folder(root: Path, hasher: Hasher) -> tuple[Manifest | None, list[Finding]]:
    """The manifest, if it can be read, and every fault.

    The slow JSON Schema is spared a manifest that is just as its record would write it, since the
    schema is generated from that record.
    """
    if not (root / MANIFEST).is_file():
        raise RraError(
            f"{root} is not an artifact: it has no {MANIFEST}.",
            hint="Give the artifact folder that `rra build` made.",
        )

    def is_apart(path: str) -> bool:
        is_open = not f"{path}/".startswith(_CLOSED)
        return is_litter(path) or path in MADE_BY_USE or (is_open and is_output(root, path))

    folder, tree = UntrustedFolder(root), hasher.tree(root, is_apart)
    try:
        document = json.loads(decode(folder.read(MANIFEST, 2**30) or b""), object_hook=_shared)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", None)
        return None, [_fault("schema", MANIFEST, f"It is not JSON: {error}.", line)]
    refuse_newer(document, str(root / MANIFEST))
    with suppress(KeyError, TypeError):
        check_task_count(root / MANIFEST, document["plan"]["task"])
    sound = _as_written(document)
    findings = [] if sound else list(_schema(document))
    files = document.get("files") if isinstance(document, dict) else None
    if isinstance(files, dict):
        findings += _hashes(root, tree, files)
    manifest = sound or _manifest(document, findings)
    del document, files  # the checks need room, when there are very many files
    if manifest:
        for check in (_plan, _changes, _earlier_runs, _documents, _readme, _machine_paths):
            findings += check(folder, tree, manifest)
    return manifest, findings


def _shared(found: dict[str, Any]) -> dict[str, Any]:
    """A long list of files shares its strings with the other lists of them."""
    if len(found) < 1000:
        return found
    return {sys.intern(k): sys.intern(v) if isinstance(v, str) else v for k, v in found.items()}


def _is_same(one: Any, other: Any) -> bool:
    """As JSON, in which 1, 1.0 and true differ."""
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    if isinstance(one, list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    return bool(one == other)


def _as_written(document: Any) -> Manifest | None:
    with suppress(ValueError, RecursionError):
        manifest = Manifest.model_validate(document)
        # The two lists of files can be very long, and are plain text already.
        written = manifest.model_dump(mode="json", exclude={"files": True, "source": {"files"}})
        written["files"], written["source"]["files"] = manifest.files, manifest.source.files
        return manifest if _is_same(written, document) else None
    return None


def _schema(document: Any) -> Iterator[Finding]:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    schema = json.loads((shipped.schemas() / "manifest.schema.json").read_bytes())
    for error in Draft202012Validator(schema).iter_errors(document):
        # For an optional record, name each fault inside it, and not that it is not null.
        inner = [each for each in error.context or () if each.validator_value != "null"]
        for each in inner if len(error.schema.get("anyOf", ())) == 2 and inner else [error]:
            best = best_match([each])
            yield _fault("schema", MANIFEST, f"{best.json_path}: {best.message[:300]}.")


def _manifest(document: Any, findings: list[Finding]) -> Manifest | None:
    """Unknown keys, which the schema has reported, do not stand in the way of the other checks."""
    try:
        return Manifest.model_validate(document, extra="ignore")
    except ValidationError as error:
        if not any(finding.code == "schema" for finding in findings):
            for each in error.errors():
                place = ".".join(map(str, each["loc"]))
                findings.append(_fault("schema", MANIFEST, f"$.{place}: {each['msg']}."))
        return None


def _hashes(root: Path, tree: Tree, listed: dict[str, Any]) -> Iterator[Finding]:
    for path in sorted({*listed, *_REQUIRED, *_TOOLS}):
        if path not in tree:
            yield _fault("file-missing", path, "The artifact must hold this file, and does not.")
        elif path in listed and tree[path] != listed[path]:
            yield _fault("hash-mismatch", path, "Its content is not what the manifest lists.")
    for path in tree:
        if path not in listed and (path.startswith(_CLOSED) or path in _REQUIRED):
            yield _fault("file-unlisted", path, "The manifest does not list this file.")
        is_link = os.path.islink(f"{root}/{path}")
        if is_link and not _stays_inside(root / path, root):
            yield _fault("outer-link", path, "This link leads out of the artifact.")


def _stays_inside(link: Path, root: Path) -> bool:
    try:
        return not link.readlink().is_absolute() and link.resolve().is_relative_to(root)
    except RuntimeError:  # a loop leads nowhere
        return True


def _plan(folder: UntrustedFolder, tree: Tree, manifest: Manifest) -> Iterator[Finding]:
    plan = manifest.plan
    if plan.sha256 != manifest.plan_sha256:
        yield _fault("plan-changed", MANIFEST, "$.plan is not the plan that was frozen.")
    if faults := list(plan_faults(plan)):
        yield from (_fault("plan-invalid", MANIFEST, f"$.plan: {fault}.") for fault in faults)
        return
    if manifest.environment and manifest.environment.lock not in tree:
        yield _fault("file-missing", manifest.environment.lock, "The environment's lock is absent.")
    lists = task_lists(plan)
    for name, points in plan.points.items():
        launcher, tasks = launcher_name(name), tasks_name(name)
        served = listed([task.id for each in points for task in plan.tasks_of(each)]) or "no task"
        script = _text(folder, launcher)
        if not script:
            message = f"The experiment {name!r} ({served}) has no launcher."
            yield _fault("launcher-missing", launcher, message)
            continue
        if points[0].point:
            yield from _grid(folder, plan, points, script)
        for option, value in () if points[0].point else launcher_options(plan, points[0]):
            if f"--{option}={shlex.quote(value)} " not in script:
                message = f"Its {option} is not the plan's {value!r}."
                yield _fault("launcher-differs", launcher, message)
        if _json(folder, tasks) != lists[tasks]:
            yield _fault("launcher-differs", tasks, f"It does not read {served} as the plan does.")


def _json(folder: UntrustedFolder, path: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(folder.read(path, 2**30) or b"")
    return None


def _grid(
    folder: UntrustedFolder, plan: Plan, points: list[Experiment], script: str
) -> Iterator[Finding]:
    name = points[0].launcher_id
    if f'launch --grid={name} "$@"' not in script:
        yield _fault("launcher-differs", launcher_name(name), "It does not start its grid.")
    stated = _json(folder, grid_name(name))
    for each in points:
        wanted = [f"--{option}={value}" for option, value in launcher_options(plan, each)]
        found = None
        with suppress(KeyError, TypeError):
            found = stated[each.id]["at"], stated[each.id]["options"][: len(wanted)]
        if found != (each.point and each.point.at, wanted):
            yield _fault("launcher-differs", grid_name(name), f"Its {each.id} is not the plan's.")


def _changes(folder: UntrustedFolder, tree: Tree, manifest: Manifest) -> Iterator[Finding]:
    """From the raw code, the entries must lead to src/ and nowhere else."""
    steps: dict[str, list[tuple[str, FileChange]]] = {}
    for change in manifest.changes:
        if not change.files:
            yield _fault("change-empty", MANIFEST, f"The change {change.id} has no difference.")
        for file in change.files:
            steps.setdefault(file.path, []).append((change.id, file))
    raw = manifest.source.files
    src = {p.removeprefix("src/"): h for p, h in tree.items() if p.startswith("src/")}
    for path in sorted(raw.keys() | src.keys() | steps.keys()):
        state, place, chain = raw.get(path), f"src/{path}", steps.get(path, [])
        for name, file in chain:
            if file.before == file.after and not file.executable:
                yield _fault("change-empty", place, f"The change {name} makes no difference here.")
            elif file.before != state:
                message = f"The change {name} claims a difference that is not its own."
                yield _fault("change-overlap", place, message)
            state = file.after
        if state == src.get(path):
            content = folder.read(place) if chain and place in tree else None
            yield from _diffs(content or b"", place, chain)
        elif chain and src.get(path) == raw.get(path):
            message = f"The change {chain[-1][0]} lists this file, but it equals the raw code."
            yield _fault("change-empty", place, message)
        else:
            message = "It differs from the raw code in a way that no change entry accounts for."
            yield _fault("change-unrecorded", place, message)


def _diffs(content: bytes, place: str, chain: list[tuple[str, FileChange]]) -> Iterator[Finding]:
    for name, file in reversed(chain):
        if file.diff is None:  # binary or very large: only its hashes can be followed
            return
        try:
            content = undo(file, content)
            fits = sha256_bytes(content) == (file.before or sha256_bytes(b""))
        except ValueError:
            fits = False
        if not fits:
            yield _fault("change-misstated", place, f"The diff of {name} is not the change made.")
            return


def _earlier_runs(folder: UntrustedFolder, tree: Tree, manifest: Manifest) -> Iterator[Finding]:
    """They are runs of the code as it was before any later reproducer's change."""
    if not (earlier := manifest.earlier_runs) or "src" in tree:  # then it is no folder
        return
    later = {name for each in manifest.reproductions for name in each.changes}
    code: dict[str, str | None] = {**manifest.code}
    for change in (change for change in reversed(manifest.changes) if change.id in later):
        code |= {file.path: file.before for file in change.files}
    version = Version({p: sha for p, sha in code.items() if sha}, folder.root / "src", folder.root)
    if version.hash_at(earlier.footprint) != earlier.sha256:
        message = "It keeps runs of earlier code, which differs from src/ in what they could see."
        yield _fault("unsupported-value", MANIFEST, message)


def _documents(folder: UntrustedFolder, tree: Tree, manifest: Manifest) -> Iterator[Finding]:
    for path, sections in SECTIONS.items():
        lines = set(_text(folder, path).splitlines())
        for section in sections if path in tree else ():
            if f"## {section}" not in lines:
                yield _fault("section-missing", path, f"It lacks the section {section!r}.")
    guide = {line.rsplit(" |", 2)[0] for line in _text(folder, GUIDE).splitlines()}
    own = secrets()  # an id that looks like a key is masked in the guide
    tasks = manifest.observations.tasks if guide and manifest.observations else ()
    tables = shown_tables(joined(manifest.plan.tables), tasks)
    if faults := list(_cells(_text(folder, GUIDE), tables)):
        # An earlier guide shows the parts of one table apart.
        apart = list(_cells(_text(folder, GUIDE), shown_tables(manifest.plan.tables, tasks)))
        yield from min(faults, apart, key=len)
    for task in outside(tables, tasks):
        cells = (plain(task.id), plain(task.printed or ""), show_measured(task), task.n or "")
        rows = (cells, (plain(mask_keys(task.id, own)), *cells[1:]))
        if all(f"| {' | '.join(map(str, row))} | {task.status}" not in guide for row in rows):
            message = f"Its row for {task.id} is not the manifest's."
            yield _fault("unsupported-value", GUIDE, message).model_copy(update={"task": task.id})
    log = _text(folder, CHANGE_LOG)
    for change in manifest.changes if log else ():
        if f"### {change.id}:" not in log:
            yield _fault("section-missing", CHANGE_LOG, f"It lacks the change {change.id}.")
        if (name := diff_name(change)) and f"]({name})" in log and name not in manifest.files:
            yield _fault("file-unlisted", name, f"The manifest lacks the diff of {change.id}.")


def _readme(folder: UntrustedFolder, tree: Tree, manifest: Manifest) -> Iterator[Finding]:
    """It may leave tasks out. One that the manifest does not list is the publisher's own."""
    results = manifest.observations if README in manifest.files else None
    tasks = {markdown(task.id): task for task in results.tasks} if results else {}
    rows = (line[2:].split(" | ") for line in _text(folder, README).splitlines() if tasks)
    for name, *cells in (row for row in rows if len(row) > 4 and row[0] in tasks):
        task, verdict = tasks[name], cells[2].removeprefix("reimplementation: ")
        is_right = verdict.replace("matched", "reproduced").startswith(task.status)
        is_right &= cells[:2] == [markdown(task.printed or ""), show_measured(task)]
        if not is_right and cells[:3] != ["Paper", "Measured", "Verdict"]:
            message = f"Its row for {task.id} is not the manifest's."
            yield _fault("unsupported-value", README, message).model_copy(update={"task": task.id})


def _cells(guide: str, tables: list[ShownTable]) -> Iterator[Finding]:
    own = secrets()
    rows = (line[2:-2].split(" | ") for line in guide.splitlines() if tables)
    found = {(row[0], n, cell.partition("; ")[0]) for row in rows for n, cell in enumerate(row[1:])}
    for label, cells in (row for table in tables for row in table.rows):
        texts = (label, show_label(label))
        labels = {plain(each) for text in texts for each in (text, mask_keys(text, own))}
        for n, cell in enumerate(cells):
            said = plain(f"{cell.values} {cell.task.status}").partition("; ")[0] if cell else ""
            if cell and found.isdisjoint((shown, n, said) for shown in labels):
                message = f"Its cell for {cell.task.id} is not the manifest's."
                fault = _fault("unsupported-value", GUIDE, message)
                yield fault.model_copy(update={"task": cell.task.id})


def _machine_paths(folder: UntrustedFolder, tree: Tree, manifest: Manifest) -> Iterator[Finding]:
    """A path in the authors' own code is theirs, and may be quoted in a diff or an error."""
    here = re.escape(str(folder.root.parent))
    own = re.compile(rf"(?<![\w/])({here})(?![\w.-])") if len(folder.root.parts) > 3 else None
    places: dict[tuple[str, str], int] = {}
    for path in (MANIFEST, *manifest.files):
        if path in tree and not path.startswith(("src/", "variants/")):
            text = _text(folder, path)
            if not re.search(_TOPS, text) and str(folder.root.parent) not in text:  # far quicker
                continue
            for found in (*MACHINE_PATH.finditer(text), *(own.finditer(text) if own else ())):
                if (path, found[1].rstrip(".")) not in places:
                    places[path, found[1].rstrip(".")] = text.count("\n", 0, found.start()) + 1
    quoted = {name for _, name in places}
    diffs = (file.diff or "" for change in manifest.changes for file in change.files)
    sources = (folder.read(p, LARGEST_DIFFED) or b"" for p in tree if p.startswith("src/"))
    removed = "\n".join(line for diff in diffs for line in diff.split("\n") if line[:1] == "-")
    quoted = {name for name in quoted if home_of(name) not in removed}
    for content in sources if quoted else ():
        quoted = {name for name in quoted if home_of(name).encode() not in content}
    planned = manifest.plan.model_dump_json()
    for (path, name), line in places.items():
        if name in quoted:
            severity: Severity = "warning" if name in planned else "error"
            message = f"{name} is a path of one machine, and will not exist on another."
            yield Finding(
                code="machine-path", severity=severity, message=message, path=path, line=line
            )


def home_of(path: str) -> str:
    """Code joins paths, so an error can show more of one than the code spells out."""
    return "/".join(path.split("/")[:3])

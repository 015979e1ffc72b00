"""Fetch and check the plan's data, and block what cannot do without it."""

import re
import shlex
from collections.abc import Sequence

from rra.base import shipped
from rra.base.files import read_text
from rra.base.tree import Hasher
from rra.environment.errors import decisive_error
from rra.execution.engine import Engine, note_if_killed
from rra.execution.interpreter import own_interpreter
from rra.execution.network import network_access
from rra.execution.sandboxes.job import Job, Mount
from rra.execution.setup import SETUP_LIMIT
from rra.records.fault import Fault
from rra.records.plan import Data, Experiment, Plan

_LOG = "record/setup/data.log"


def fetch_data(
    engine: Engine, plan: Plan, hasher: Hasher, experiments: Sequence[Experiment]
) -> dict[str, Fault]:
    """Why each of these experiments that lacks its data cannot start."""
    wanted = {data.path: data for each in experiments for data in plan.data_of(each)}
    unchecked = [
        data for data in wanted.values() if data.unpack or not _is_there(engine, hasher, data)
    ]
    if not unchecked:
        return {}
    engine.progress.stage("Fetching and checking the data")
    said, faults = _fetch(engine, unchecked), {}
    for moved in re.findall("^data kept: (.*)", said, re.MULTILINE):
        engine.progress.warn(moved)
    for data in unchecked:
        if f"data ready: {data.path}\n" not in said:
            found = re.search(f"data error: {re.escape(data.path)}: .*", said)
            line = found[0] if found else decisive_error(said)[0]
            reason = f"{line} — If you have it, give its DATA_ROOT with --data."
            faults[data.path] = Fault("data-unavailable", reason, line, _LOG)
    lacking = ((e.id, d.path) for e in experiments for d in reversed(plan.data_of(e)))
    return {name: faults[path] for name, path in lacking if path in faults}


def data_hashes(engine: Engine, entries: Sequence[Data]) -> dict[str, str]:
    """By path, for entries that state none. `fetch_data` says why one is left out."""
    engine.progress.stage("Hashing the data")
    found = re.findall(r"^data hash: (\w{64}) (.*)", _fetch(engine, entries), re.MULTILINE)
    return {path: sha256 for sha256, path in found}


def _is_there(engine: Engine, hasher: Hasher, data: Data) -> bool:
    path = engine.data / data.path
    return path.is_file() and hasher.file(path.resolve()) == data.sha256


def _fetch(engine: Engine, entries: Sequence[Data]) -> str:
    """With the script that we ship. An artifact's own copy must not write to the user's data."""
    tools = Mount("runtime", shipped.templates() / "runtime")
    root = Mount("data", engine.data, writable=True)
    cache = Mount("cache", engine.layout.work / "caches" / "data", writable=True)
    for mount in (root, cache):
        mount.host.mkdir(parents=True, exist_ok=True)
    inside, python, log = engine.host_sandbox.inside, own_interpreter(), engine.layout.root / _LOG
    command = [str(python.path), "-E", "-S", "-B", "-X", "utf8", f"{inside(tools)}/fetch_data.py"]
    lines = (shlex.join([*command, *_options(data, engine)]) for data in entries)
    access, files = network_access()
    env = access | {"DATA_ROOT": inside(root), "CACHE_ROOT": inside(cache)}
    with engine.scratch(on_host=True) as folder:
        (folder / "fetch.sh").write_text("\n".join(lines), encoding="utf-8")
        shown = [python.prefix, *files]
        job = Job(["bash", "fetch.sh"], folder, env, [tools, root, cache], shown, network=True)
        status = engine.start(job, log, SETUP_LIMIT, watch=[log], on_host=True, is_ours=True)
    note_if_killed(log, status)
    return read_text(log)


def _options(data: Data, engine: Engine) -> list[str]:
    note, url = " ".join((data.note or "").split()), data.url
    # With no hash, a stranger's plan could hand its code whatever this machine can reach.
    if url and not (data.sha256 or engine.allows_network):
        note, url = f"with no sha256, its url needs --allow-network. {note}".strip(), None
    given = {"path": data.path, "sha256": data.sha256, "url": url, "note": note}
    options = [f"--{name}={value}" for name, value in given.items() if value]
    return [*options, "--unpack"] if data.unpack else options

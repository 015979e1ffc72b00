"""Whether a run completed, and if not, the one line that says why."""

import json
import posixpath
import re
from contextlib import suppress
from pathlib import Path

from rra.base.files import is_lfs_pointer
from rra.base.units import show_duration
from rra.execution.request import NO_GPU
from rra.extract import find_paths, hidden_crash, last_lines, with_seed
from rra.records.fault import Fault
from rra.records.ledger import RunEntry
from rra.records.plan import Experiment, Plan

_LOGS = ("stderr.log", "stdout.log")
_ERROR = re.compile(r"^\s*(?:[\w.]*(?:Error|Exception|BdbQuit)\b|Error\b|[\w./ -]+: error:)")
_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
_IDLE_MAKE = re.compile(r"^g?make(?:\[\d+\])?: (?:.* is up to date|Nothing to be done for .*)\.$")
_MAKE_CHATTER = re.compile(r"^g?make(?:\[\d+\])?: (?:Entering|Leaving) directory")
_UNREACHED = (
    r"name resolution|service not known|nodename nor servname|Network is unreachable"
    r"|URLError|Connect(?:ion)?Error|Connection refused|resolve host|Failed to connect to"
    r"|(?:couldn't|[Cc]ould not|[Cc]annot) connect to (?:host|server|'http)|cannot open URL"
    r"|[Cc]heck your (?:internet )?connection"
)
_CAUSES = (
    (r"MemoryError|[Oo]ut of memory|Unable to allocate|std::bad_alloc", "out-of-memory"),
    (r"No space left on device|Disk quota exceeded", "out-of-disk"),
    (r"^EOFError: EOF when reading|BdbQuit|api_key not configured|\(Pdb\)", "interactive-prompt"),
    (r"FileNotFoundError|No such file or directory|(?:OS|IO)Error: \S+ not found", "missing-file"),
    (r"ModuleNotFoundError|No module named", "missing-module"),
    (_UNREACHED, "network-needed"),
    (r"command not found", "missing-program"),
    (r"Address family not supported|out of pty devices", "sandbox-denied"),
    (r"Read-only file system|Permission denied", "permission-denied"),
)
_AGAIN = "With more room, --retry makes the run again."
_FIXES = {
    "interactive-prompt": "The code waits for a person, and input is closed. Remove the prompt.",
    "missing-module": "If it is a package, name it under [environment] packages in the plan.",
    "network-needed": "Runs have no network. Give --allow-network, and in a plan of your own add "
    "the line `network = true` to this experiment; or make the file a [[data]] entry.",
    "sandbox-denied": "Landlock with no user namespaces denies terminals and some sockets. "
    "`rra doctor` says which sandboxes work here.",
    "permission-denied": "A run may write only in its own folder, where large files are read-only "
    "links. To rewrite one, set RRA_COPY_LIMIT in the experiment's env to more bytes than it has. "
    "A script may need chmod +x.",
    "out-of-memory": f"It needs more memory than this machine gave it. {_AGAIN}",
    "out-of-disk": _AGAIN,
    "killed": _AGAIN,
}
RESOURCE_CODES = (
    *("timed-out", "over-budget", "out-of-memory", "out-of-disk", "killed", "machine-too-small"),
    "gpu-unusable",
)


NETWORK_REFUSED = Fault(
    "network-refused",
    "Its plan opens the network, and you have not allowed that. — If you have read the plan and "
    "agree, give --allow-network; for your own code, --trust.",
)
ENVIRONMENT_CHANGED = Fault(
    "environment-changed",
    "Installed packages changed while the experiments ran, so the values are not those of the "
    "lock. — A run must not write to its environment. Put such a patch into the code.",
)
CACHE_CHANGED = Fault(
    "environment-changed",
    "Its environment in the cache was changed or deleted while the experiments ran. "
    "— The same command installs it again, and repeats only the runs in doubt.",
)


def _logs(folder: Path) -> dict[str, list[str]]:
    return {name: last_lines(folder / name) for name in (*_LOGS, "launcher.log")}


def fault_of(entry: RunEntry, plan: Plan, root: Path) -> Fault | None:
    logs = _logs(root / entry.folder)
    return abnormal_end(entry, root, logs) or _lacking_output(entry, plan, root, logs)


def abnormal_end(
    entry: RunEntry, root: Path, logs: dict[str, list[str]] | None = None
) -> Fault | None:
    """It needs no plan, so it holds for the runs of earlier plans too."""
    folder, run = root / entry.folder, f"Run {entry.index}"
    logs = logs or _logs(folder)

    def at(name: str) -> str:
        return f"{entry.folder}/{name}"

    if NO_GPU in entry.outputs:
        reason = (
            f"{run} was not started, since it could not use its GPU: "
            f"{' '.join(last_lines(folder / NO_GPU))} — The packages must be built for this GPU "
            "and driver. To run on the CPU, build with --gpus 0."
        )
        return Fault("gpu-unusable", reason, log=at("launcher.log"))
    left = next(iter(last_lines(folder / "background.log")), None)
    if left and entry.exit:
        reason = (
            f"{run} left a job running in the background, which was idle and unfinished, and was "
            f"ended: {left}. — If its work counts, make the command wait for it, as with `wait`. "
            "If not, make the command end it."
        )
        return Fault("left-running", reason, log=at("background.log"))
    if entry.exit is None:
        name = next((name for name in _LOGS[::-1] if logs[name]), "stdout.log")
        waiting = f", with a job still running in the background: {left}" if left else ""
        reason = (
            f"{run} was ended at its limit of {show_duration(entry.limit)}{waiting}. — Raise "
            "--timeout or the plan's timeout, whichever is shorter; for a loop that never ends, "
            "set stop."
        )
        return Fault("timed-out", reason, log=at(name))
    pointer = next(
        (p for p in entry.shipped_reads if is_lfs_pointer(root / "artifact/src" / p)), None
    )
    if pointer:
        reason = (
            f"{run} read {pointer}, which is a Git LFS pointer and not the file itself. Run "
            "`git lfs pull` in a clone, and give that folder as CODE."
        )
        return Fault("lfs-pointer", reason)
    own = [
        line
        for line in logs["launcher.log"]
        if re.match("launcher error: |bwrap: |landlock: ", line)
    ]
    if entry.exit and (own or "status.json" not in entry.outputs):
        line = (own or logs["launcher.log"] or [f"exit status {entry.exit}"])[-1]
        code = "killed" if entry.exit == 137 else "launcher-failed"
        return Fault(code, f"{run} could not be carried out: {line}", line, at("launcher.log"))
    crash = None if entry.exit or was_stopped(folder) else hidden_crash(folder)
    if entry.exit or crash:
        return _failure(entry, logs, crash)
    if any(line.rstrip().endswith("(Pdb)") for line in logs["stdout.log"][-1:]):
        reason = f"{run} stopped in the debugger. {_FIXES['interactive-prompt']}"
        return Fault("interactive-prompt", reason, "(Pdb)", at("stdout.log"))
    return None


def _lacking_output(
    entry: RunEntry, plan: Plan, root: Path, logs: dict[str, list[str]]
) -> Fault | None:
    experiment, folder = plan.experiments[entry.experiment], root / entry.folder
    run, log = f"Run {entry.index}", f"{entry.folder}/stdout.log"
    wrote = any(path.startswith("files/") for path in entry.outputs)
    idle = next(filter(_IDLE_MAKE.match, logs["stdout.log"]), None)
    if idle and not wrote:
        return Fault("nothing-done", f"{run} did no work: {idle}", idle, log)
    if not wrote and not _said_something(logs, plan, experiment):
        reason = f"{run} exited with status 0, but printed nothing and wrote nothing."
        return Fault("no-output", reason, log=log)
    for output in experiment.outputs:
        pattern = posixpath.join(experiment.workdir, with_seed(output, entry.seed))
        if entry.kind != "smoke" and not find_paths(folder / "files", pattern):
            reason = f"{run} did not write {output}, which the plan lists among its outputs."
            return Fault("missing-output", reason, log=log)
    return None


def was_stopped(folder: Path) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads((folder / "status.json").read_bytes())["stopped"] is True
    return False


def _said_something(logs: dict[str, list[str]], plan: Plan, experiment: Experiment) -> bool:
    """A library's warning, with the source line under it, is not output."""
    if any(not _MAKE_CHATTER.match(line) for line in logs["stdout.log"]):
        return True
    reads_stderr = any(
        t.extract and t.extract.stream == "stderr" for t in plan.tasks_of(experiment)
    )
    lines = logs["stderr.log"]
    return any(reads_stderr or not re.match(r"\s|.*Warning: ", line) for line in lines)


def _failed_download(logs: dict[str, list[str]]) -> str | None:
    """Clients wrap the cause in errors of their own. A mere warning is a check for updates."""
    lines = (line for name in _LOGS for line in logs[name] if re.search(_UNREACHED, line))
    said = (line for line in lines if not re.match(r"\s|.*Warning: ", line))
    return next((line.strip()[:200] for line in said), None)


def _failure(entry: RunEntry, logs: dict[str, list[str]], crash: str | None) -> Fault:
    errors = [(name, line) for name in _LOGS[::-1] for line in logs[name] if _ERROR.match(line)]
    endings = [(name, logs[name][-1]) for name in _LOGS[::-1] if logs[name]]
    name, line = (errors or endings or [("stderr.log", "")])[-1]
    if crash and (not errors or any(crash in logs[name] for name in _LOGS)):
        name, line = next((name for name in _LOGS if crash in logs[name]), name), crash
    position = max((n for n, each in enumerate(logs[name]) if each == line), default=0)
    context = "\n".join(logs[name][max(0, position - 12) : position + 6])
    if re.match(r"Error(?: in .*)?:", line):  # R goes on over several lines
        said = " ".join(logs[name][position : position + 6]).removesuffix("Execution halted")
        line = " ".join(said.split())
    line = line.strip()[:500]
    code = next((code for pattern, code in _CAUSES if re.search(pattern, line)), "run-failed")
    how = f"failed with exit status {entry.exit}"
    if crash:
        how = "crashed, though a pipe or a wrapper turned its exit status into 0"
    elif entry.exit == 137:
        code, how, line = "killed", "was killed, probably out of memory", ""
    reason = f"Run {entry.index} {how}" + (f": {line}" if line else ".")
    fix, attempt = _FIXES.get(code), None if entry.network else _failed_download(logs)
    if entry.network and code == "network-needed":
        code, fix = "run-failed", "The network was open. If its server was down, give --retry."
    elif attempt and code in ("run-failed", "missing-file"):
        reason += f" Before that, it could not reach the network: {attempt}"
        code, fix = "network-needed" if code == "run-failed" else code, _FIXES["network-needed"]
    if fix:
        reason += f" — {fix}"
    frames = tuple((path, int(number)) for path, number in _FRAME.findall("\n".join(logs[name])))
    return Fault(code, reason, line or None, f"{entry.folder}/{name}", frames, context)

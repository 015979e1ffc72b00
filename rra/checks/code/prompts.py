"""Code that waits for a person: prompts, debuggers, windows and logins."""

import ast
import re
from collections.abc import Iterator

from rra.checks.code.context import CheckContext
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import argument, callee, is_true, string
from rra.records.results import Finding, Severity

_DEBUGGERS = r"breakpoint|.*\.set_trace|IPython\.embed|code\.interact"
_PROMPTS = r"(?:builtins\.|six\.moves\.)?input|raw_input|getpass\.getpass|wandb\.login"
_SHOWS = r"(?:matplotlib\.pyplot|(?:matplotlib\.)?pylab|plt)\.(?:show|waitforbuttonpress|ginput)"
_BACKENDS = r"(?:.*\.)?(?:use|switch_backend)"
_TRACKERS = r"wandb\.init|.*\.WandbLogger|comet_ml\.Experiment|neptune\.(?:new\.)?init(?:_run)?"


def prompts(module: Module) -> Iterator[Finding]:
    for call in module.calls(_DEBUGGERS):
        asks = f"{getattr(module.scope(call), 'name', '')} {module.guards(call)}"
        if re.search("(?i)debug|pdb|break", asks):  # a debugger that someone has to ask for
            continue
        yield module.finding(
            call,
            "interactive-prompt",
            "error" if module.surely_runs(call) else "warning",
            "A debugger was left in. A run that gets here waits, or fails if input is closed.",
            "Remove it, or raise an exception.",
        )
    for call in module.calls(_PROMPTS):
        is_bound = module.value(call.func) or any(a.arg == "input" for a in module.all(ast.arg))
        is_variable = callee(call) == "input" and is_bound
        if not is_variable and not argument(call, None, "key", "anonymous"):
            severity: Severity = "warning" if module.surely_runs(call) else "note"
            message = f"{callee(call)}() waits for a person. A run with closed input fails here."
            fix = "Take the answer from a flag or an environment variable."
            yield module.finding(call, "interactive-prompt", severity, message, fix)


def forced_backends(module: Module) -> Iterator[Finding]:
    for call in module.calls(_BACKENDS):
        name = string(argument(call, 0, "backend", "newbackend")) or ""
        if re.match(r"(?i)tk|qt|gtk|wx|macosx", name) and not module.conditions(call):
            yield module.finding(
                call,
                "forced-backend",
                "warning",
                f"This forces the plotting backend {name}, which needs a screen.",
                "Remove it, or use 'Agg'.",
            )


def plot_windows(context: CheckContext) -> Iterator[Finding]:
    """Once for each script. Behind a condition, a window is taken to be asked for."""
    chosen = (string(argument(call, 0)) or "" for _, call in context.calls(_BACKENDS))
    if context.says("MPLBACKEND") or any(name.lower() in ("agg", "pdf", "svg") for name in chosen):
        return
    for module in context.modules:
        if (
            not module.path.endswith(".py")
            or "MPLBACKEND" in module.text
            or module.calls(r".*\.ion")
        ):
            continue
        has_all = re.search(r"from \S*(?:pylab|pyplot) import \*", module.text)
        shows = filter(_blocks, module.calls(f"{_SHOWS}|show" if has_all else _SHOWS))
        for call in [call for call in shows if module.surely_runs(call)][:1]:
            prints_later = any(
                each.lineno > call.lineno and module.scope(each) is module.scope(call)
                for each in module.calls("print")
            )
            yield module.finding(
                call,
                "plot-window",
                "warning" if prints_later else "note",
                "On a machine with a screen, the run waits here until the window is closed.",
                "Save the figure, and show it only when a flag asks; or set MPLBACKEND=Agg.",
            )


def _blocks(call: ast.Call) -> bool:
    return (block := argument(call, 0, "block")) is None or is_true(block)


def tracker_logins(context: CheckContext) -> Iterator[Finding]:
    switches = r"WANDB_(?:MODE|DISABLED)|wandb (?:offline|disabled|off)\b"
    strings = (string(node) or "" for m in context.modules for node in m.all(ast.Constant))
    calls = list(context.calls(_TRACKERS))
    if not calls or context.says(switches) or any(re.match(switches, text) for text in strings):
        return
    for module, call in calls:
        mode = argument(call, None, "mode", "offline", "disabled", "anonymous")
        is_switched = (mode and string(mode) != "online") or any(
            k.arg is None for k in call.keywords
        )
        tests = module.guards(call)
        is_asked_for = module.conditions(call) and not re.search("(?i)rank|main|master", tests)
        if not is_switched and not is_asked_for and not re.search("(?i)wandb|log|track", tests):
            yield module.finding(
                call,
                "tracker-login",
                "warning"
                if module.surely_runs(call) or not context.says("(?i)wandb|biases")
                else "note",
                f"{module.name(call.func)}() needs an account. Without one it prompts, or fails.",
                'Make it optional, or default to mode="offline".',
            )

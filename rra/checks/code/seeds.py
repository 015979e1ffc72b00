"""Seeds that control nothing, and random numbers that have no seed."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from rra.checks.code.context import CheckContext
from rra.codebase.parameters import Parameter
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import argument, callee, dotted, is_true, names_in, string
from rra.records.checked import finding
from rra.records.results import Finding

_SEED = re.compile(r"(?i)(?:(?:random|rng|manual|rand|torch|np)_?)?seed|random_state")
_SEEDS = (
    r"(?i)(?:.*\.)?(?:\w*seed\w*|default_rng|RandomState|Random|PRNGKey|random\.key"
    r"|PCG64\w*|Philox|MT19937|SFC64|check_random_state)"
)
_DRAWS = (
    r"(?:numpy\.)?random\.(?!seed|[gs]et_?state|Generator|Seed|System)\w+"
    r"|torch\.(?:rand|randn|randint|randperm|bernoulli|multinomial)|sklearn\..*\.train_test_split"
)
_SHOWS = re.compile(r"print|info|debug|warning|write|log|format|str|join")
_FIX = "Pass it to every generator: random.seed, np.random.seed, torch.manual_seed, random_state."


def ignored_seeds(context: CheckContext) -> Iterator[Finding]:
    """Scripts often share a parser. A seed that one of them uses counts only where it is given."""
    verdicts: dict[tuple[str, int], dict[str | None, Finding | None]] = {}
    given = set()
    for each in context.invocations:
        for interface in context.interfaces(each):
            for seed in interface.parameters:
                if seed.kind == "constant" or not _SEED.fullmatch(seed.leaf):
                    continue
                by_script = verdicts.setdefault((seed.path, seed.line), {})
                if interface.script not in by_script:
                    modules = context.loaded(each)
                    found = _ignored(seed, modules) if context.is_kept(each) else None
                    if not found and seed.flags and context.is_plain(each):
                        found = _unreached(seed, modules)
                    by_script[interface.script] = found
                if interface.given(seed) or interface.script == seed.path:
                    given.add(by_script[interface.script])
    for by_script in verdicts.values():
        unread = [v for v in by_script.values() if v and (v in given or all(by_script.values()))]
        yield from unread[:1]


def _ignored(seed: Parameter, modules: list[Module]) -> Finding | None:
    name = seed.spelling
    uses = [
        (module, node)
        for module in modules
        for node in module.all(ast.Attribute)
        if node.attr == seed.leaf and getattr(module.parent(node), "func", None) is not node
    ]
    for module, node in uses:
        if _is_overwritten(module, node):
            message = f"This overwrites {name}, so every run has the same seed."
            return module.finding(node, "seed-ignored", "warning", message, "Remove it.")
    is_only_shown = seed.flags and uses and all(_is_shown(*use) for use in uses)
    if seed.used and not (is_only_shown and not any(_may_pass(m, seed.leaf) for m in modules)):
        return next(filter(None, (_seeded_again(module, seed.leaf) for module in modules)), None)
    fixed = [m for m in modules if any(isinstance(v, ast.Constant) for _, v in _seedings(m))]
    message = f"{name} is accepted, but {'only printed' if seed.used else 'never read'}"
    if fixed:
        message += f". The seed is fixed in {fixed[0].path}, so runs that seem to differ are one."
    else:
        message += ", so it makes no run repeatable."
    return finding("seed-ignored", "warning", seed.path, seed.line, message, _FIX)


def _unreached(seed: Parameter, modules: list[Module]) -> Finding | None:
    """It is read, and random numbers are drawn, but no generator is seeded from a variable."""
    values = [value for module in modules for _, value in _seedings(module)]
    is_splat = any(k.arg is None for module in modules for k in module.all(ast.keyword))
    if not all(isinstance(value, ast.Constant) for value in values) or (values and is_splat):
        return None
    if not any(module.calls(_DRAWS) for module in modules):
        return None
    message = f"{seed.spelling} is read, but no random generator is seeded with it."
    return finding("seed-ignored", "warning", seed.path, seed.line, message, _FIX)


def _is_overwritten(module: Module, node: ast.Attribute) -> bool:
    binding = module.parent(node)
    is_fixed = isinstance(binding, ast.Assign) and isinstance(binding.value, ast.Constant)
    is_parsed = re.match(r"(?i)args|opts?\.|flags", dotted(node))
    return bool(is_fixed and is_parsed and module.surely_runs(node))


def _may_pass(module: Module, name: str) -> bool:
    """Whether the seed may be read by its name as a string, or go on with all other flags."""
    by_key = any(string(node) == name for node in module.all(ast.Constant))
    is_splat = any(keyword.arg is None for keyword in module.all(ast.keyword))
    return by_key or (
        is_splat and bool(module.calls(r"vars|.*\.asdict") or "__dict__" in module.text)
    )


def _is_shown(module: Module, node: ast.expr) -> bool:
    parent = module.parent(node)
    parent = module.parent(parent) if isinstance(parent, ast.Tuple | ast.keyword) else parent
    is_template = isinstance(parent, ast.BinOp) and string(parent.left) is not None
    is_text = (
        is_template or isinstance(parent, ast.FormattedValue) or _SHOWS.fullmatch(callee(parent))
    )
    # Text may be hashed into a seed, or be the command line of another process.
    is_hashed = any(re.search("(?i)seed|random|rng|hash", callee(up)) for up in module.above(node))
    is_passed = re.search(r"--\w|PYTHONHASHSEED", names_in(module.statement(node)))
    return bool(is_text) and not is_hashed and not is_passed


def _seeded_again(module: Module, name: str) -> Finding | None:
    calls = [each for each in _seedings(module) if callee(each[0]) in ("seed", "manual_seed")]
    calls.sort(key=lambda each: module.name(each[0].func))
    for (before, variable), (call, value) in pairwise(calls):
        is_next = (
            module.name(before.func) == module.name(call.func) and call.lineno - before.lineno < 10
        )
        is_undone = name in names_in(variable) and isinstance(value, ast.Constant)
        if (
            is_next
            and is_undone
            and module.scope(before) is module.scope(call)
            and not module.conditions(call)
        ):
            message = "This seeds the generator again with a fixed number, which undoes the flag."
            return module.finding(call, "seed-ignored", "warning", message, "Remove it.")
    return None


def _seedings(module: Module) -> list[tuple[ast.Call, ast.expr]]:
    """Each call that is given a seed, and that seed."""
    found = [(call, argument(call, 0, "seed", "a", "entropy")) for call in module.calls(_SEEDS)]
    for keyword in module.all(ast.keyword):
        call = module.parent(keyword)
        if keyword.arg in ("seed", "random_state") and isinstance(call, ast.Call):
            found.append((call, keyword.value))
    return [(call, seed) for call, seed in found if seed and getattr(seed, "value", 0) is not None]


def unseeded(context: CheckContext) -> Iterator[Finding]:
    """Once for the whole code, and only if it seeds nothing anywhere."""
    seeds = [(module, call, seed) for module in context.modules for call, seed in _seedings(module)]
    for module, call, seed in seeds:
        if re.search(r"\btime time\b", names_in(seed)):
            message = "The seed comes from the clock and is not kept, so no run can be repeated."
            yield module.finding(call, "unseeded", "note", message, "Take it from a --seed flag.")
    draws = [each for each in context.calls(_DRAWS) if each[0].path in context.reached]
    others = (context.code.text(path) for path in context.paths if context.code.is_r(path))
    is_seeded = seeds or any(not module.is_read for module in context.modules)
    is_seeded = is_seeded or context.overflow_has(
        "seed", "Seed", "rng", "andom_state", "andomState"
    )
    for module, call in [] if is_seeded or any("seed" in text for text in others) else draws[:1]:
        message = "This draws random numbers, and nothing in the code sets a seed."
        fix = "Add a --seed flag, and publish the seeds behind the paper's numbers."
        yield module.finding(call, "unseeded", "note", message, fix)


def nondeterministic_kernels(module: Module) -> Iterator[Finding]:
    for node in module.all(ast.Assign):
        is_on = is_true(node.value) and dotted(node.targets[0]).endswith("cudnn.benchmark")
        if is_on and not module.conditions(node) and _seedings(module):
            message = (
                "cudnn.benchmark picks algorithms by timing, so one seed gives several values."
            )
            fix = "Set it to False for reported runs, or report a spread."
            yield module.finding(node, "nondeterministic", "note", message, fix)

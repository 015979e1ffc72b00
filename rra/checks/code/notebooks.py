"""Notebooks that do not run from top to bottom on another machine, or only seem to."""

import ast
import builtins
import re
from collections.abc import Iterator
from itertools import islice, pairwise

from rra.checks.code.sources import needed_by
from rra.codebase.python.cells import Notebook
from rra.codebase.python.imports import Import
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import argument
from rra.records.checked import finding
from rra.records.results import Finding, Severity

# IPython's own, and the few that Colab adds.
_MAGICS = """
    aimport alias alias_magic autoawait autocall automagic autoreload autosave bash bookmark
    capture cat cd clear code_wrap colors conda config connect_info cp debug dhist dirs
    doctest_mode ed edit env file gui hist history html HTML javascript js killbgscripts latex ldir
    less lf lk ll load load_ext loadpy logoff logon logstart logstate logstop ls lsmagic lx macro
    magic mamba man markdown matplotlib micromamba mkdir more mv notebook page pastebin pdb pdef
    pdoc perl pfile pinfo pinfo2 pip popd pprint precision prun psearch psource pushd pwd pycat
    pylab pypy python python2 python3 qtconsole quickref recall rehashx reload_ext rep rerun reset
    reset_selective rm rmdir ruby run save sc script set_env sh shell store SVG svg sx system tb
    tensorboard tensorflow_version time timeit unalias unload_ext uv who who_ls whos writefile xdel
    xmode
"""
_GIVEN = {*dir(builtins), "display", "get_ipython", "In", "Out", "exit", "quit", "_", "__", "___"}
_GIVEN |= {"xrange", "unicode", "reduce", "raw_input", "long", "basestring", "reload", "file"}
_BINDS_UNSEEN = re.compile(
    r"# %(?:run|pylab|store|load|time|matplotlib.*pylab)\b|# %%(?!time\b|bash|sh|writefile)"
    r"|\b(?:exec|globals|execfile)\(|import \*"
)
_ADDS_MAGICS = re.compile(r"load_ext +(?!autoreload|tensorboard)|register_\w*magic|%alias")
_DOES_WORK = re.compile(r"\s*!\s*(?:python[\d.]* +(?!-m +pip|-V|--v)|bash |sh |make\b|\./|false\b)")


def notebook_faults(module: Module) -> Iterator[Finding]:
    if (notebook := module.notebook) and notebook.is_python:
        for check in (_kernel, _order, _parameters, _magics, _shell_lines, _exits, _argv, _outputs):
            yield from check(module, notebook)


def _kernel(module: Module, notebook: Notebook) -> Iterator[Finding]:
    if notebook.kernel not in ("", "python", "python2", "python3"):
        yield finding(
            "notebook-kernel",
            "warning",
            module.path,
            None,
            f"It asks for the kernel {notebook.kernel!r}, which only the authors' machine has, so "
            "nbconvert and papermill refuse to run it.",
            'Set metadata.kernelspec.name to "python3".',
        )


def _bindings(module: Module) -> dict[str, int]:
    """The line that first binds each name, leniently: a function's own definitions count."""
    bound = [(a.asname or a.name.partition(".")[0], a.lineno) for a in module.all(ast.alias)]
    for kind in (
        ast.FunctionDef,
        ast.AsyncFunctionDef,
        ast.ClassDef,
        ast.ExceptHandler,
        ast.MatchAs,
    ):
        bound += [(str(vars(node)["name"]), vars(node)["lineno"]) for node in module.all(kind)]
    bound += [(name, node.lineno) for node in module.all(ast.Global) for name in node.names]
    stored = (node for node in module.all(ast.Name) if isinstance(node.ctx, ast.Store))
    bound += [(node.id, node.lineno) for node in stored if module.scope(node) is module.tree]
    return dict(sorted(bound, key=lambda each: -each[1]))


def _order(module: Module, notebook: Notebook) -> Iterator[Finding]:
    """Only the first such name: the run ends there."""
    if module.faults or _BINDS_UNSEEN.search(module.text):
        return
    first = _bindings(module)
    for node in module.all(ast.Name):
        if node.id in _GIVEN or first.get(node.id, node.lineno + 1) <= node.lineno:
            continue
        used, defined = notebook.cell_at(node.lineno), notebook.cell_at(first.get(node.id, 0))
        if (
            used is not defined
            and module.scope(node) is module.tree
            and not module.conditions(node)
        ):
            where = f"not defined until cell {defined.number}" if defined else "defined in no cell"
            message = f"{node.id} is {where}, so a run from top to bottom stops here."
            fix = "Restart the kernel, run all cells, and fix what fails."
            yield module.finding(node, "cell-order", "error", message, fix)
            return


def _parameters(module: Module, notebook: Notebook) -> Iterator[Finding]:
    """papermill puts the given values right after the cell that is tagged `parameters`."""
    homes: dict[str, int] = {}
    for node in module.tree.body:
        cell = notebook.cell_at(node.lineno)
        if not (cell and isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)):
            continue
        name = node.targets[0].id
        is_fixed = not any(isinstance(each, ast.Name) for each in ast.walk(node.value))
        if "parameters" in cell.tags:
            homes[name] = cell.number
        elif name in homes and is_fixed and "injected-parameters" not in cell.tags:
            message = f"This sets the parameter {name} again, so a value that is passed is ignored."
            fix = f"Set {name} only in cell {homes[name]}, which is tagged `parameters`."
            yield module.finding(node, "parameter-overridden", "error", message, fix)


def _own_lines(module: Module, notebook: Notebook) -> Iterator[tuple[int, str]]:
    """IPython's lines. One of a long string or an expression may start with % or ! as well."""
    statements = {node.lineno for node in module.all(ast.Pass)}
    for cell in notebook.cells:
        for number, line in enumerate(cell.source.split("\n"), cell.first):
            if number in statements or (number == cell.first and line.startswith("%%")):
                yield number, line


def _magics(module: Module, notebook: Notebook) -> Iterator[Finding]:
    for number, line in () if _ADDS_MAGICS.search(module.text) else _own_lines(module, notebook):
        if (magic := re.match(r"\s*%%?([A-Za-z]\w*)", line)) and magic[1] not in _MAGICS.split():
            message = f"IPython has no magic %{magic[1]}, and no cell loads an extension."
            fix = "Correct it, or add the %load_ext line and declare its package."
            yield finding("unknown-magic", "error", module.path, number, message, fix)


def _shell_lines(module: Module, notebook: Notebook) -> Iterator[Finding]:
    working = [number for number, line in _own_lines(module, notebook) if _DOES_WORK.match(line)]
    if working and "_exit_code" not in module.text:
        message = "If this command fails, the notebook goes on and ends as a success."
        fix = "Use subprocess.run(..., check=True), or a %%bash cell with `set -e`."
        yield finding("failure-hidden", "warning", module.path, working[0], message, fix)


def _exits(module: Module, notebook: Notebook) -> Iterator[Finding]:
    for call in module.calls(r"os\._exit|sys\.exit|exit|quit|os\.abort"):
        if module.surely_runs(call):
            is_last = (
                call.lineno >= module.tree.body[-1].lineno and module.name(call.func) != "os._exit"
            )
            severity: Severity = "warning" if is_last else "error"
            message = "This ends the kernel, so a run from top to bottom never finishes well."
            yield module.finding(call, "notebook-exits", severity, message, "Remove it.")


def _argv(module: Module, notebook: Notebook) -> Iterator[Finding]:
    if re.search(r"""sys\.argv\S*\s*=|del sys\.argv|["']--?f["']""", module.text):
        return
    for call in module.calls(r".*\.parse_args"):
        if not argument(call, 0, "args") and module.surely_runs(call):
            message = "parse_args() reads the kernel's own command line here, and rejects it."
            yield module.finding(call, "notebook-argv", "error", message, "Use parse_args([]).")


def _outputs(module: Module, notebook: Notebook) -> Iterator[Finding]:
    fix = "Restart the kernel and run all cells before saving, or clear the outputs."
    ran = [cell for cell in notebook.cells if cell.count]
    if failed := next((cell for cell in notebook.cells if cell.error), None):
        message = f"It was saved with a {failed.error}, so its outputs are not of a whole run."
        yield finding("notebook-outputs", "note", module.path, failed.first, message, fix)
        return
    for before, cell in pairwise(ran):
        if (cell.count or 0) < (before.count or 0) and any(each.has_output for each in ran):
            message = (
                f"This cell was last run before cell {before.number}, so the stored outputs are "
                "not those of a run from top to bottom."
            )
            yield finding("notebook-outputs", "note", module.path, cell.first, message, fix)
            return


def colab_imports(module: Module) -> Iterator[Finding]:
    imports = (each for each in needed_by(module) if is_from_colab(each) and not each.optional)
    for each in islice(imports, 1):
        # One that is named for Colab has said where it runs.
        severity: Severity = "error" if each.always and "colab" not in each.path.lower() else "note"
        message = "google.colab exists only on Google Colab, so this fails anywhere else."
        fix = "Put it in `try: … except ImportError`, and read local files otherwise."
        yield finding("colab-only", severity, each.path, each.line, message, fix)


def is_from_colab(imported: Import) -> bool:
    return f"{imported.module}.{''.join(imported.names)}".startswith("google.colab")

"""Run a notebook from top to bottom, and print what its cells put out.

usage: run-notebook NOTEBOOK FOLDER PARAMETERS_AS_JSON [--or-nothing]

Stored outputs and the authors' kernel name are ignored: the kernel is the environment's own Python.
With --or-nothing, a Quarto document that has no code is no error.
"""

from __future__ import annotations

import ast
import base64
import json
import os
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

PICTURES = {"image/png": "png", "image/jpeg": "jpg", "image/svg+xml": "svg"}
MOST_PICTURES = 100
DEEPEST_INCLUDE = 10
KILLED = 137

# The kernel's own arguments would reach argparse, and a failing `!command` or `%cd` would pass
# unnoticed.
PRELUDE = """
import sys as _sys
_sys.argv = [{name!r}]
def _checked(command, _system=get_ipython().system):
    _system(command)
    if get_ipython().user_ns.get("_exit_code"):
        raise RuntimeError("the shell command failed: " + command)
get_ipython().system = _checked
def _strict(magic):
    import os
    def move(line="", chdir=os.chdir):
        def checked(folder):
            try:
                chdir(folder)
            except OSError as error:  # which the magic would only print
                raise RuntimeError("the change of folder failed: %s" % error)
        os.chdir = checked
        try:
            return magic(line)
        finally:
            os.chdir = chdir
    return move
for _name in ("cd", "pushd"):
    get_ipython().register_magic_function(_strict(get_ipython().find_magic(_name)), "line", _name)
"""
CHECK = """
for _name, _value in {parameters!r}.items():
    if globals().get(_name) != _value:
        raise RuntimeError("the notebook sets the parameter %s to %r, in place of %r"
                           % (_name, globals().get(_name), _value))
"""
KNIT = """
given <- commandArgs(TRUE); source <- normalizePath(given[1]); setwd(given[2])
chosen <- eval(parse(text = given[3])); declared <- knitr::knit_params(readLines(source))
unknown <- setdiff(names(chosen), names(declared))
if (length(unknown)) stop("the notebook has no parameter ", unknown[1])
params <- modifyList(lapply(declared, function(each) each$value), chosen)
knitr::opts_chunk$set(error = FALSE, comment = "")
knitr::opts_knit$set(root.dir = getwd())
invisible(knitr::knit(source, tempfile(fileext = ".md"), quiet = TRUE))  # knitting.R prints it
"""


def statements(source: str) -> list[ast.stmt]:
    try:
        return ast.parse(re.sub(r"(?m)^(\s*)[%!].*", r"\1pass", source)).body
    except SyntaxError:
        return []


def without_echo(source: str) -> str:
    """A cell that ends in a literal, such as pasted output in quotes, would display it."""
    last = next(reversed(statements(source)), None)
    is_literal = isinstance(last, ast.Expr) and isinstance(last.value, ast.Constant)
    is_python = not re.match(r"\s*%%(?!time\b)", source)
    return f"{source}\npass" if is_literal and is_python else source


def assignment(source: str, name: str) -> tuple[int, int] | None:
    """The lines of a cell's first top-level `name = ...`."""
    body = statements(source)
    for node in body:
        targets = getattr(node, "targets", [getattr(node, "target", None)])
        alone = sum(other.lineno == node.lineno for other in body) == 1
        is_plain = isinstance(node, (ast.Assign, ast.AnnAssign)) and len(targets) == 1 and alone
        if is_plain and getattr(targets[0], "id", None) == name:
            return node.lineno - 1, node.end_lineno or node.lineno
    return None


def with_parameters(cells: list[Any], parameters: dict[str, Any]) -> list[str]:
    """The cells' code, each parameter set where the notebook sets it, and checked from there on."""
    sources = [without_echo(cell.source) for cell in cells]
    tagged = [n for n, cell in enumerate(cells) if "parameters" in cell.metadata.get("tags", ())]
    set_in = {}
    for name, value in parameters.items():
        if not any(re.search(rf"\b{name}\b", source) for source in sources):
            sys.exit(f"ParameterError: the notebook has no parameter {name}")
        places = ((n, assignment(sources[n], name)) for n in tagged or range(len(sources)))
        number, span = next(
            ((n, span) for n, span in places if span), (min(tagged, default=0), None)
        )
        lines = sources[number].split("\n")
        start, end = span or (int(lines[0].startswith("%%")),) * 2
        sources[number] = "\n".join([*lines[:start], f"{name} = {value!r}", *lines[end:]])
        set_in[name] = number
    checked = []
    for number, source in enumerate(sources):
        so_far = {name: value for name, value in parameters.items() if set_in[name] <= number}
        checked += [source, CHECK.format(parameters=so_far)] if so_far else [source]
    return checked


def read_quarto(path: Path, folder: str) -> tuple[str, str]:
    """Its text with the files that it includes, and the folder that its project runs it in."""
    from extract import decode

    top = Path(os.environ["RRA_CODE_ROOT"]).resolve()
    above = [each for each in path.resolve().parents if top in (each, *each.parents)]
    project = next((each for each in above if (each / "_quarto.yml").is_file()), path.parent)

    def included(found: re.Match[str]) -> str:
        name = found[1].strip("\"'")
        start = project if name.startswith("/") else path.parent
        return str(decode((start / name.lstrip("/")).read_bytes()))

    text = decode(path.read_bytes())
    for _ in range(DEEPEST_INCLUDE):
        text = re.sub(r"(?m)^\{\{< *include +(.+?) *>\}\}", included, text)
    files = [project / "_quarto.yml", *(each / "_metadata.yml" for each in above)]
    settings = "\n".join(
        re.findall(r"(?s)\A\s*---(.*?)\n---", text)
        + [decode(file.read_bytes()) for file in files if file.is_file()]
    )
    unkept = re.search(r"(?m)^\s*(eval: *false|pre-render:)", settings)
    if unkept:
        sys.exit(f"NotebookError: Quarto's setting `{unkept[1]}` is not supported")
    is_from_top = re.search(r"(?m)^\s*execute-dir: *project", settings)
    return text, str(project) if is_from_top else folder


def cells_of(path: Path, quarto: str | None) -> list[Any]:
    import nbformat
    from extract import decode
    from extract.chunks import chunks_of

    if quarto is None:
        stored = nbformat.reads(decode(path.read_bytes()), as_version=4)
        return [cell for cell in stored.cells if cell.cell_type == "code"]
    cells = []
    for chunk in (each for each in chunks_of(quarto) if each.language == "python"):
        tags = re.findall(r"(?m)^#\| *tags:.*\b(parameters)\b", chunk.source)
        source = re.sub(r"\A(?:# ?\|.*\n)+", "", chunk.source)  # a cell's magic must come first
        cells.append(nbformat.v4.new_code_cell(source, metadata={"tags": tags}))
    return cells


def show(kind: str, content: dict[str, Any], forms: tuple[str, ...]) -> None:
    if kind == "stream":
        print(content["text"], end="", file=getattr(sys, content["name"]), flush=True)
        # Older kernels only print this, and report the cell as fine.
        if content["name"] == "stderr" and re.match("UsageError: |ERROR:.*magic", content["text"]):
            raise RuntimeError(content["text"].strip())
    elif kind in ("execute_result", "display_data") and "text/plain" in content["data"]:
        print(next(content["data"][form] for form in forms if form in content["data"]), flush=True)
    elif kind == "error":
        print("\n".join(content["traceback"]), file=sys.stderr, flush=True)


def run_in_kernel(
    path: Path, quarto: str | None, folder: str, parameters: dict[str, Any], sockets: str
) -> int:
    """`quarto` is the text of a Quarto document, whose tables are often Markdown objects."""
    import nbformat
    from jupyter_client.kernelspec import KernelSpec
    from jupyter_client.manager import AsyncKernelManager
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

    pictures: list[tuple[str, str]] = []
    forms = ("text/plain",) if quarto is None else ("text/markdown", "text/plain")
    env = dict(os.environ)
    startup = str(Path(__file__).resolve().parents[1] / "startup")
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [startup, env.get("PYTHONPATH")]))
    if quarto is not None:
        del env["MPLBACKEND"]  # the kernel then displays each figure, as under Quarto

    def output(outs: Any, message: Any, *_: Any) -> None:
        show(message["msg_type"], message["content"], forms)
        data = message["content"].get("data") or {}
        kind = next((kind for kind in PICTURES if kind in data), None)
        if kind and len(pictures) < MOST_PICTURES:
            pictures.append((PICTURES[kind], data[kind]))

    cells = cells_of(path, quarto)
    sources = [PRELUDE.format(name=path.name), *with_parameters(cells, parameters)]
    fresh = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    manager = AsyncKernelManager(transport="ipc", ip=os.path.join(sockets, "k"))
    argv = ["python", "-m", "ipykernel", "-f", "{connection_file}"]
    argv[0] = os.path.join(os.environ["ENV_ROOT"], "bin", "python")
    manager._kernel_spec = KernelSpec(argv=argv, language="python")
    client = NotebookClient(
        fresh,
        km=manager,
        timeout=None,
        startup_timeout=300,
        iopub_timeout=600,
        raise_on_iopub_timeout=True,
        shutdown_kernel="immediate",
        store_widget_state=False,
    )
    client.output = output  # streamed, and not held in memory
    try:
        client.execute(cwd=folder, cleanup_kc=True, env=env)
    except CellExecutionError as error:
        print(f"{error.ename}: {' '.join(error.evalue.split())}", file=sys.stderr)
        return 1
    except DeadKernelError:
        print("The notebook's kernel died.", file=sys.stderr)
        return KILLED
    except (CellTimeoutError, RuntimeError) as error:
        print(f"NotebookError: {error}", file=sys.stderr)
        return 1
    keep(pictures, Path(folder, f"{path.stem}.figures"))
    return 0


def keep(pictures: list[tuple[str, str]], folder: Path) -> None:
    """What the cells drew. It is written last, so that no cell finds it."""
    for number, (suffix, text) in enumerate(pictures, 1):
        with suppress(OSError, TypeError, ValueError, AttributeError):
            content = text.encode() if suffix == "svg" else base64.b64decode(text)
            folder.mkdir(exist_ok=True)
            (folder / f"{number:03}.{suffix}").write_bytes(content)


def as_r(value: Any) -> str:
    if isinstance(value, dict):
        return "list({})".format(
            ", ".join(f"{json.dumps(k)} = {as_r(v)}" for k, v in value.items())
        )
    if isinstance(value, list):
        return "c({})".format(", ".join(map(as_r, value)))
    return str(value).upper() if isinstance(value, bool) else json.dumps(value)


def main(notebook: str, folder: str, parameters: str, *flags: str) -> int:
    sys.path.append(str(Path(__file__).resolve().parents[1]))  # where the extractor is
    from extract.chunks import language_in

    quarto, language = None, "r" if notebook.lower().endswith(".rmd") else "python"
    if notebook.lower().endswith(".qmd"):
        quarto, folder = read_quarto(Path(notebook), folder)
        language = language_in(quarto)
        if not language and "--or-nothing" in flags:
            return 0
        if language not in ("python", "r"):
            sys.exit(f"NotebookError: {notebook} has no Python or R chunk to run")
    if language == "r":
        if quarto is not None:
            notebook = os.path.join(os.environ["HOME"], f"{Path(notebook).stem}.Rmd")
            Path(notebook).write_text(re.sub(r"(?<!`)`\{r\} ", "`r ", quarto), encoding="utf-8")
        script = Path(os.environ["HOME"], "knit.R")
        script.write_text(KNIT)
        os.execvp(
            "Rscript", ["Rscript", str(script), notebook, folder, as_r(json.loads(parameters))]
        )
    sys.path.insert(0, os.path.join(os.environ["ENV_ROOT"], "tools"))
    short = None if len(tempfile.gettempdir()) < 70 else "/tmp"  # as a socket's path must be
    with tempfile.TemporaryDirectory(dir=short) as sockets:
        return run_in_kernel(Path(notebook), quarto, folder, json.loads(parameters), sockets)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

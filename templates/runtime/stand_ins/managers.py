"""uv, Poetry, Pipenv, PDM and conda: whichever environment they name, it is the study's own."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

from .calling import Call, Refusal, read_options

_UV = """
    active all-extras all-groups all-packages cache-dir= color= compile-bytecode config-file=
    default-index= dev directory= env-file= exact extra= extra-index-url= find-links/f= frozen
    group= index= index-strategy= index-url/i= isolated link-mode= locked managed-python module/m
    native-tls no-build no-build-isolation no-cache/n no-config no-default-groups no-dev no-editable
    no-env-file no-extra= no-group= no-index no-managed-python no-progress no-project
    no-python-downloads no-sources no-sync offline only-dev only-group= package= project= python/p=
    quiet/q script/s system-certs verbose/v with/w=
"""
_CONDA = "cwd= debug-wrapper-scripts dev live-stream name/n= no-capture-output prefix/p= verbose/v"
_PROJECT_TOOLS = "ansi no-ansi no-cache no-interaction/n no-plugins quiet/q verbose/v"
# Where a tool keeps commands of its own, which go before programs of the same name.
_OWN_COMMANDS = {"pipenv": ("Pipfile", "scripts"), "pdm": ("pyproject.toml", "tool.pdm.scripts")}


def uv(call: Call) -> int:
    before, words = read_options(call.words, f"{_UV} version/V")
    if words[:1] != ["run"]:
        return _set_up(call, words, ("sync", "lock", "venv"))
    found, command = read_options(words[1:], _UV)
    options = dict([*before, *found])
    os.chdir(options.get("directory", os.environ.get("UV_WORKING_DIR", ".")))
    env = dict(os.environ)
    if "python" in options:
        _require_python(options["python"])
    for name, value in found:
        if name == "with":
            for package in value.split(","):
                _require_package(package.strip())
    files = [value for name, value in found if name == "env-file"]
    if "no-env-file" not in options:
        for name in reversed(files or env.get("UV_ENV_FILE", "").split()):
            env = {**_variables(Path(name)), **env}
    first = "".join(command[:1])
    if "module" in options:
        command = ["python", "-m", *command]
    elif "script" in options or first == "-" or _is_python(Path(first)):
        command = ["python", *command]
    return call.run(command, " ".join(command), env)


def project_tool(call: Call) -> int:
    _, words = read_options(call.words, f"{_PROJECT_TOOLS} version/V")
    if words[:1] != ["run"]:
        named = [word for word in words[1:] if not word.startswith("-")]
        is_declared = call.name != "pipenv" or not named
        return _set_up(call, words, ("install", "sync", "lock", "config") if is_declared else ())
    _, command = read_options(words[1:], _PROJECT_TOOLS)
    env, first = dict(os.environ), "".join(command[:1])
    if call.name in _OWN_COMMANDS:
        name, table = _OWN_COMMANDS[call.name]
        folders = (Path.cwd(), *Path.cwd().parents)
        top = next((folder for folder in folders if (folder / name).is_file()), Path.cwd())
        text = (top / name).read_text(encoding="utf-8") if (top / name).is_file() else ""
        own = rf"""["']?(?:{re.escape(first)}|_|pre_run|post_run)["']?"""
        if re.search(rf"(?m)^\[{table}(?:\.{own}\]|\].*\n(?:(?!\[).*\n)*?\s*{own}\s*[=.])", text):
            raise Refusal(f"[{table}] of {name} says what {first} does; give that command itself")
        variables = top / env.get("PIPENV_DOTENV_LOCATION", ".env")
        if call.name == "pipenv" and variables.is_file() and not env.get("PIPENV_DONT_LOAD_ENV"):
            env.update(_variables(variables))
    if call.name == "pdm" and _is_python(Path(first)):
        command = ["python", *command]
    return call.run(command, " ".join(command), env)


def conda(call: Call) -> int:
    words = call.words
    if words[:1] == ["run"]:
        found, command = read_options(words[1:], _CONDA)
        return call.run(command, " ".join(command), dict(os.environ), cwd=dict(found).get("cwd"))
    if words == ["info", "--base"]:
        base = call.temporary / "conda"
        for name in ("etc/profile.d/conda.sh", "etc/profile.d/mamba.sh", "bin/activate"):
            (base / name).parent.mkdir(parents=True, exist_ok=True)
            (base / name).touch()
        print(base)
        return 0
    idle = ("activate", "deactivate", "init", "config", "info", "list", "env", "--version", "-V")
    return _set_up(call, words, (*idle, "shell", "shell.bash", "shell.posix", "shell.zsh"))


def _set_up(call: Call, words: list[str], idle: tuple[str, ...]) -> int:
    """What was declared is installed already. Anything else fails, as it would with no network."""
    if not words or words[0] in idle:
        return 0
    print(
        f"{call.name}: error: `{call.name} {words[0]}` is not done inside a run, whose environment "
        "is fixed. A package that it needs goes under [environment] packages in the plan.",
        file=sys.stderr,
    )
    return 1


def _is_python(path: Path) -> bool:
    is_script = path.suffix in (".py", ".pyw", ".pyc", ".pyz") and path.is_file()
    return is_script or (path.name != "" and (path / "__main__.py").is_file())


def _require_python(wanted: str) -> None:
    show = ["python", "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
    here = subprocess.run(show, capture_output=True, text=True, check=False).stdout.strip()
    version = re.search(r"\d\.\d+", wanted)
    if version and version[0] != here:
        raise Refusal(f"it asks for Python {wanted}, and the environment has {here}")


def _require_package(wanted: str) -> None:
    name, _, version = wanted.lower().partition("==")
    installed = Path(os.environ["ENV_ROOT"], "bin/../lib").glob("python*/site-packages/*.dist-info")
    for folder in installed:
        has, _, release = folder.stem.lower().partition("-")
        if re.split("[-_.]", has) == re.split("[-_.]", name) and version in ("", release):
            return
    raise Refusal(
        f"--with {wanted} is not known to be installed. Give it as NAME or NAME==VERSION, and "
        "list it under [environment] packages in the plan"
    )


def _variables(path: Path) -> dict[str, str]:
    """A .env file of plain values. The tools differ in how they read any other."""
    plain = r"""(?:export +)?(\w+) *= *(?:'([^'$\\]*)'|"([^"$\\]*)"|([^\s'"$\\#]*))(?:\s+#.*)?"""
    variables = {}
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        found = re.fullmatch(plain, line.strip())
        if found:
            variables[found[1]] = found[2] or found[3] or found[4] or ""
        elif line.strip() and not line.lstrip().startswith("#"):
            raise Refusal(f"line {number} of {path.name} is not a plain NAME=VALUE")
    return variables

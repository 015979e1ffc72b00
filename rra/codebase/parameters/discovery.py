"""From a command to its script, and from the script to everything that sets a value in it."""

import re
import shlex
import sys
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from rra.codebase.dependencies.packaging_files import console_scripts
from rra.codebase.filenames import join
from rra.codebase.parameters.command import Invocation, invocations
from rra.codebase.parameters.configs import interpolated, read_config
from rra.codebase.parameters.hydra import read_hydra
from rra.codebase.parameters.interface import Interface, Merge
from rra.codebase.parameters.parameter import Parameter, ParserFacts
from rra.codebase.parameters.parsers import read_parsers
from rra.codebase.parameters.signatures import read_signatures
from rra.codebase.parameters.usage import Usage, config_files, merge_of
from rra.codebase.python.imports import ImportGraph
from rra.codebase.python.literals import UNKNOWN
from rra.codebase.python.program import Program
from rra.codebase.revision import Revision
from rra.records.plan import Experiment

# Any module may define absl flags when it is imported. These do not.
_FLAGLESS = {"absl", "numpy", "scipy", "sklearn", "pandas", "torch", "torchvision", "tensorflow"}
_FLAGLESS |= {"matplotlib", "networkx", "yaml", "tqdm", "six", *sys.stdlib_module_names}
_DEEPEST_SCRIPT = 3


@dataclass(frozen=True)
class _Script:
    """What holds for a script whatever its arguments."""

    program: Program
    declared: ParserFacts
    usage: Usage
    constants: tuple[Parameter, ...]
    merge: Merge | None


_SCRIPTS: WeakKeyDictionary[ImportGraph, dict[tuple[str, str], _Script | None]]
_SCRIPTS = WeakKeyDictionary()


def interface_of(
    code: Revision, experiment: Experiment, graph: ImportGraph | None = None
) -> Interface:
    """Of several scripts in one command: the one that is given the seed, else the last.

    Pass one `graph` for many commands: each script is then read once.
    """
    found = interfaces_of(code, experiment, graph)
    started = [(each, each.invocation) for each in found if each.invocation]
    seeded = [each for each, call in started if any("{seed}" in w.text for w in call.words)]
    leading = [each for each, call in started if not call.piped]
    return (seeded or leading or found or [Interface(command=experiment.line)])[-1]


def interfaces_of(
    code: Revision, experiment: Experiment, graph: ImportGraph | None = None
) -> list[Interface]:
    """One for each Python script that the command starts, itself or through shell scripts."""
    graph = graph or ImportGraph(code)
    if experiment.notebook:
        call = Invocation(experiment.notebook_path, "notebook", experiment.folder, (), 0)
        found = _interface(code, graph, call, experiment.line, editable=False)
        if not found:
            return []
        injected = {k: UNKNOWN if v == "{seed}" else v for k, v in experiment.parameters.items()}
        parameters = [
            replace(each, default=injected.get(each.name, each.default))
            for each in found.parameters
        ]
        return [replace(found, parameters=tuple(parameters), complete=False)]
    return _started(code, graph, experiment.line, experiment.workdir, experiment.env, 0)


def _started(
    code: Revision, graph: ImportGraph, command: str, folder: str, env: dict[str, str], depth: int
) -> list[Interface]:
    found = []
    for call in invocations(command, folder, env):
        if call.form == "shell" and depth < _DEEPEST_SCRIPT:
            given = {str(number): word.text for number, word in enumerate(call.words, 1)}
            passed = " ".join(command[word.start : word.end] for word in call.words)
            text = code.text(call.target).replace('"$@"', passed).replace("$@", passed)
            found += _started(code, graph, text, call.folder, {**call.env, **given}, depth + 1)
        elif interface := _interface(code, graph, call, command, editable=not depth):
            found.append(interface)
    return found


def _interface(
    code: Revision, graph: ImportGraph, call: Invocation, command: str, *, editable: bool
) -> Interface | None:
    known = _SCRIPTS.setdefault(graph, {})
    key = (call.target, call.folder)
    if key not in known:
        known[key] = _read(code, graph, call)
    if not (script := known[key]):
        return None
    declared, program = script.declared, script.program
    named = {word.text for word in call.words} & set(declared.subcommands)
    flags = [each for each in declared.parameters if each.subcommand in (None, *named)]
    bare = Interface(
        parameters=tuple(flags),
        complete=declared.complete and (bool(named) or not declared.subcommands),
        swallows=declared.swallows,
        command=command,
        invocation=call,
        editable=editable,
        merge=script.merge,
        declared=declared,
        program=program,
    )
    keys = read_hydra(code, program, call.words)
    if keys is None:
        keys = {}
        for path in config_files(code, bare, program, call.folder):
            keys |= read_config(code, path)
        if re.search(r"from_cli\(|from_dotlist\(", program.source):
            keys = {key: replace(each, kind="override") for key, each in keys.items()}
    set_here = dict(word.text.lstrip("+").partition("=")[::2] for word in call.words)
    linked = [k for k, each in keys.items() if str(each.default)[2:-1] in set_here]
    keys = interpolated(keys)
    keys |= {key: replace(keys[key], default=UNKNOWN) for key in linked}
    return replace(
        bare, parameters=(*flags, *map(script.usage.marked, keys.values()), *script.constants)
    )


def _read(code: Revision, graph: ImportGraph, call: Invocation) -> _Script | None:
    path, entry = _script(code, graph, call)
    if path is None:
        return None
    probe = Experiment(id="script", command="true").model_copy(
        update={"command": f"python {shlex.quote(path)}"}
        if call.form == "file"
        else {"command": None, "notebook": path}
        if call.form == "notebook"
        else {"command": f"python -m {call.target}", "workdir": call.folder}
        if call.form == "module"
        else {"command": call.target}
    )
    reach = graph.reach(probe)
    files = [each for each in reach.files if each.endswith(".py") and each != "setup.py"]
    kept = list(filter(graph.keeps, files))
    program = Program(code, path, kept, entry, is_whole=kept == files)
    declared, usage = ParserFacts(), Usage(program)
    read_parsers(program, declared)
    declared.parameters = [usage.marked(each) for each in declared.parameters]
    read_signatures(program, declared)
    source = re.sub(
        r"(?:len|join|print|main|parse\w*args)\(sys\.argv|argv\[0\]", "", program.source
    )
    outside = {each.top for each in reach.outside}
    declared.complete &= (
        bool(declared.libraries)
        and program.is_read
        and not declared.ignores_argv
        and not re.search(r"sys\.argv|import_module\(|__import__\(|hydra\.main", source)
        and not any(each.nargs == "..." for each in declared.parameters)
        and ("absl" not in declared.libraries or outside <= _FLAGLESS)
        # The rest of a first, partial parse goes to a parser that may be another's.
        and not (declared.swallows and re.search(r"\w\s*,\s*(?!_|un)\w+\s*=.*parse_known", source))
    )
    declared.swallows &= "absl" in declared.libraries or ".parse_args(" not in source
    constants = [
        usage.marked(Parameter(name, (), "constant", value, path=file, line=line))
        for file, module in program.modules.items()
        for name, (value, line) in module.constants.items()
        if not name.startswith("__")
    ]
    return _Script(program, declared, usage, tuple(constants), merge_of(program))


def _script(code: Revision, graph: ImportGraph, call: Invocation) -> tuple[str | None, str]:
    """Its file, and for a console script the function that is called."""
    if call.form in ("file", "notebook"):
        return (call.target if call.target in code.tree else None), ""
    module, entry = call.target, ""
    if call.form != "module":
        if not (target := console_scripts(code).get(call.target)):
            return None, ""
        module, _, function = target.partition(":")
        entry = function.partition(".")[0]
    ends = (".py", "/__init__.py" if entry else "/__main__.py")
    homes = [call.folder, "src", *graph.homes(module.partition(".")[0])]
    paths = (join(home, module.replace(".", "/") + end) for home in homes for end in ends)
    return next((path for path in paths if path in code.tree), None), entry

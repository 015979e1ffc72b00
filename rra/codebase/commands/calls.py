"""The commands in a script or a block that run the code, and whether each can stand alone."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, takewhile

from rra.base.record import is_inner
from rra.codebase.commands.command import Command, Origin
from rra.codebase.commands.compiled import builds, makers_of
from rra.codebase.filenames import JUSTFILES, MAKEFILES, join
from rra.codebase.languages import LANGUAGES, NOTEBOOK_SUFFIXES, SCRIPT_SUFFIXES, language_of
from rra.codebase.revision import Revision
from rra.codebase.shell import SHELL_SUFFIXES, WRAPPERS, Step, Variables, split, steps_of

MOST_UNROLLED = 1000  # commands of one grid of nested loops
TARGET_FILES = {"make": MAKEFILES, "just": JUSTFILES, "dvc": ("dvc.yaml",)}
# With no options, these change nothing that a program computes.
_WRAPPER = re.compile(
    r"^(?:(?:time|nohup|exec|xvfb-run(?: -a)?)\s+(?![\s-])"
    r"|CUDA_VISIBLE_DEVICES=\S*\s+)+"
)
_DEVICES = {"CUDA_VISIBLE_DEVICES"}
_PYTHON = re.compile(r"(?:\S*/)?(?:i?python[\d.]*|torchrun)")
_TOOLS = re.compile(
    r"(?:pip|venv|virtualenv|pytest|unittest|build|ipykernel|jupyter|notebook|tensorboard|http"
    r"|spacy|nltk|black|flake8|mypy|ruff|tox|twine|pre_commit|visdom|streamlit|ensurepip)\b"
)
_CHORES = {"clean", "install", "test", "lint", "docs", "html", "help", "setup", "env", "-C"}
INSTALLER = re.compile(
    r"(?:.*/)?(?:(?:ez_|distribute_)?setup|get[-_]pip|bootstrap[-_]buildout)\.py"
)
_INSTALLS = re.compile(r"make (?:install|test|check)")
_TYPESETS = re.compile(r"latex|sphinx-build")
_SUFFIXES = (*SCRIPT_SUFFIXES, *NOTEBOOK_SUFFIXES, *SHELL_SUFFIXES)
_RUNNERS = {"bash", "sh", "accelerate", "jupyter", "papermill", "quarto"}
_RUNNERS |= {language.interpreter for language in LANGUAGES}
_NO_EFFECT = re.compile(
    r"(?:echo|printf|date|ls|pwd|wait|sleep|true|cat|tee|hostname|nvidia-smi|chmod)\b"
    r"|set(?: [-+][euxo]+| pipefail)+$"
)
# The engine makes the environment and fetches the code and its data.
_SETS_UP = re.compile(
    r"(?:sudo|apt(?:-get)?|brew|git clone|wget|curl|module|virtualenv|docker|pip\d?|pytest)\b"
    r"|(?:source|\.) (?:\S*/)?(?:activate|conda\.sh|\.bashrc)\b"
    r"|(?:conda|mamba|micromamba|uv|poetry|pipenv|pdm|pixi) (?!run)"
    rf"|python[\d.]* (?:-m {_TOOLS.pattern}|{INSTALLER.pattern})|.* (?:-h|--help|--version)$"
)


@dataclass(frozen=True)
class _Build:
    """A block that only compiles."""

    text: str
    folder: str
    block: int
    steps: list[Step]


@dataclass
class Calls:
    """Reads the scripts or blocks of one file in turn, and follows `cd` and variables."""

    code: Revision
    path: str
    origin: Origin
    programs: frozenset[str] = frozenset()  # the package's own console scripts
    unroll: int = MOST_UNROLLED
    folder: str | None = None
    variables: Variables = field(default_factory=Variables)
    unrun: str = ""  # a step of an earlier block that touches a file of the code
    made: list[str] = field(default_factory=list)  # folders, by blocks that do nothing else
    build: _Build | None = None  # the last one
    joined: set[int] = field(default_factory=set)  # blocks that run as part of a later one

    @property
    def home(self) -> str:
        return self.path.rpartition("/")[0] or "."

    def read(self, text: str, first: int = 1) -> list[Command]:
        """`first` is the number of the text's first line. See `Command.whole`."""
        before, start, unrun = self.variables.copy(), self.folder, self.unrun
        steps = steps_of(text, self.variables, unroll=self.unroll)
        if self.origin in ("readme", "script") and (
            compiled := self._compiled(text, steps, first, before)
        ):
            return compiled
        if steps and all(_is_notebook(step) for step in steps):
            return self._notebooks(text, steps, first)
        found: list[Command] = []
        skipped: list[Step] = []
        is_lost = False  # something has happened that a command on its own would not have
        lossy: set[int] = set()
        sent: list[tuple[str | None, str]] = []  # a script, and a file that its output is sent to
        made: dict[str, None] = {}  # folders, which a command on its own makes too
        if self.origin == "readme" and all(_makes_folders(step) for step in steps):
            here, given = self.folder or self.home, (w.text for s in steps for w in s.words[1:])
            paths = (join(here, name) for name in given if name != "-p")
            self.made += [path for path in paths if is_inner(path)]
        for step in steps:
            if call := self._call(step, first):
                is_alone = step.is_sure and not step.is_fed and step.feeds in ("", "tee")
                is_read = any(by != call.script or name in step.text for by, name in sent)
                if is_lost or is_read or not is_alone:
                    lossy.add(len(found))
                earlier = (posixpath.relpath(path, call.workdir) for path in self.made)
                names = dict.fromkeys([*filter(is_inner, earlier), *made])
                needed = [name for name in names if name not in " ".join(step.writes)]
                making = f"mkdir -p {shlex.join(needed)} && " if needed else ""
                line = call.line if call.is_notebook else making + call.line
                found.append(replace(call, line=line, block=first, doubt=unrun))
                sent += [(call.script, name) for name in step.writes if name != "/dev/null"]
            elif step.program in ("cd", "pushd") and len(step.words) > 1:
                target, old = step.words[1], self.folder
                self._move(target.text)
                is_lost |= (
                    bool(made) or not step.is_sure or (target.varies and "<" not in target.text)
                )
                is_moved = self.folder == join(old or self.home, target.text)
                skipped += [] if is_moved or target.varies else [step]
            elif step.program == "mkdir":
                made |= {word.text: None for word in step.words[1:] if word.text[:1] != "-"}
                is_lost |= "$" in step.text
            elif step.program == "tee" and found:
                sent += [(found[-1].script, w.text) for w in step.words[1:] if w.text[:1] != "-"]
            elif _SETS_UP.match(step.text) or self._unpacks_download(step):
                skipped.append(step)
            elif step.writes or not _NO_EFFECT.match(step.text):
                is_lost |= step.is_sure or step.program != "exit"
                named = (*step.writes, *(word.text for word in step.words[1:]))
                if any(join(self.folder or self.home, name) in self.code.tree for name in named):
                    self.unrun = f"line {step.number + first - 1} of {self.path} is not run"
        # A command that comes again after another starts from other files.
        turns = [line for line, _ in groupby((each.workdir, each.line) for each in found)]
        if len(set(turns)) < len(turns):
            lossy = set(range(len(found)))
        if not lossy:
            return found
        self.unrun = unrun
        whole = replace(found[0], line=_as_block(text, skipped, before), script=None, remark="")
        moves = any(step.program in ("cd", "pushd") and step not in skipped for step in steps)
        folder = (start or self.home) if moves else found[0].workdir
        whole = replace(whole, workdir=folder, parts=tuple(found))
        return [replace(each, whole=whole) if n in lossy else each for n, each in enumerate(found)]

    def _notebooks(self, text: str, steps: list[Step], first: int) -> list[Command]:
        """A list of notebooks is no shell. If one comes again, each paragraph is a way to go."""
        found = [call for step in steps if (call := self._call(step, first))]
        starts = [first]
        if len({each.line for each in found}) < len(found):
            starts += [n for n, line in enumerate(text.split("\n"), first) if not line.strip()]
        return [replace(c, block=max(n for n in starts if n <= c.number)) for c in found]

    def _compiled(
        self, text: str, steps: list[Step], first: int, before: Variables
    ) -> list[Command]:
        """A block that starts a compiled program runs whole, after the block that builds it."""
        building = [step for step in steps if builds(step)]
        earlier = None if building else self.build
        if not (building or earlier) or any(
            _names([word.text for word in step.words])
            for step in steps
            if step.words and step.program != "make"
        ):
            return []
        mover = replace(self, folder=None)
        skipped = [s for s in steps if _SETS_UP.match(s.text) or _INSTALLS.fullmatch(s.text)]
        for step in takewhile(lambda s: building and (s in skipped or s.program == "cd"), steps):
            if step.program == "cd" and len(step.words) > 1:
                mover._move(step.words[1].text)
                skipped.append(step)
        line = _as_block(text, skipped, before, building)
        folder = mover.folder or self.folder or self.home
        if building:
            self.build = _Build(line, folder, first, building)
        if earlier:
            folder, building = earlier.folder, earlier.steps
        makers = {s.number: makers_of(s, building, self.code) for s in steps if "/" in s.program}
        starts = [s for s in steps if "/" in s.program and makers[s.number]]
        if not starts:
            return []
        if earlier:
            self.joined.add(earlier.block)
            # The reader goes on in the same shell, unless this block's paths lead from the top.
            path = steps[0].words[-1].text if steps[0].program == "cd" else starts[0].program
            top = join(path).partition("/")[0]
            is_apart = re.search(rf"\bcd (?:\./)?{re.escape(top)}\b", earlier.text)
            if is_apart or (folder != self.home and top == folder.partition("/")[0]):
                there = shlex.quote(posixpath.relpath(folder, self.home))
                line = f"(cd {there}\n{earlier.text}\n)\n{line}"
                folder = self.home
            else:
                line = f"{earlier.text}\n{line}"
        else:
            self.build = _Build(
                _as_block(text, [*skipped, *starts], before, building), folder, 0, building
            )
        # Prose often says which folder to stand in, and the block does not.
        homes = makers[starts[0].number]
        if len(homes) == 1 and homes[0] and not re.search(r"\bcd |\bcmake | -[Cf]", line):
            folder = homes[0]
        base = Command("", folder, self.path, 0, self.origin, block=first, is_compiled=True)
        parts = tuple(replace(base, line=s.text, number=s.number + first - 1) for s in starts)
        whole = replace(parts[0], line=line, parts=parts)
        return [replace(part, whole=whole) for part in parts]

    def _unpacks_download(self, step: Step) -> bool:
        names = (join(self.folder or self.home, word.text) for word in step.words[1:])
        is_shipped = any(name in self.code.tree for name in names)
        return step.program in ("unzip", "tar", "gunzip") and not is_shipped

    def _move(self, target: str) -> None:
        """`cd name` after `git clone` leads to the top, which is no folder of the code."""
        for base in (self.folder or self.home, self.home, "."):
            for path in (target, target.partition("/")[2]):
                joined = join(base, path)
                if path and is_inner(joined) and self.code.has_folder(joined):
                    self.folder = joined
                    return

    def _call(self, step: Step, first: int) -> Command | None:
        exports = (f"{k}={shlex.quote(v)}" for k, v in step.exported.items() if k not in _DEVICES)
        text = " ".join([*exports, _WRAPPER.sub("", step.text)])
        try:
            words = split(text)
        except ValueError:
            return None
        words = words[next((n for n, w in enumerate(words) if not re.match(r"\w+=", w)), 0) :]
        if not words or {"-h", "--help", "--version"} & set(words) or _SETS_UP.match(step.text):
            return None
        if words[0] in WRAPPERS:
            starts = (
                n for n in range(len(words)) if words[n] in self.programs or _names(words[n:])
            )
            words = words[next(starts, 0) :]

        def command(line: str, folder: str, script: str | None) -> Command:
            if script and script.endswith(NOTEBOOK_SUFFIXES):
                line, folder = script, "."
            elif script and words[0].endswith(_SUFFIXES) and "sbatch " not in line:
                # An archive loses the executable bit.
                runner = language.interpreter if (language := language_of(script)) else "bash"
                line = line.replace(words[0], f"{runner} {words[0].removeprefix('./')}", 1)
            elif _PYTHON.fullmatch(words[0]) and "/" in words[0]:
                line = line.replace(words[0], "python", 1)
            place = (self.path, step.number + first - 1, self.origin)
            return Command(
                line, folder, *place, script, remark=step.remark, is_sample=step.is_sample
            )

        # An installer puts a console script in a bin/ of its own, such as .venv/bin.
        here, program = self.folder or self.home, re.sub(r"^(?:.*/)?bin/", "", words[0])
        if join(here, words[0]) in self.code.tree:
            program = words[0]
        if program in self.programs:
            return command(text.replace(words[0], program, 1), self.folder or ".", None)
        if not (names := _names(words)):
            return None
        for folder in dict.fromkeys([here, self.home, "."]):
            paths = (join(folder, name) for name in names)
            if script := next((path for path in paths if path in self.code.tree), None):
                is_chore = words == ["make"] and _TYPESETS.search(self.code.text(script))
                return None if is_chore else command(text, folder, script)
        if words[0] in TARGET_FILES or not (_PYTHON.fullmatch(words[0]) or len(words) > 1):
            return None
        if names[0].endswith("/__main__.py"):
            return None  # the module of an installed package
        # Prose often says which folder to stand in, and the command does not.
        same_name = [path for path in self.code.tree if path.endswith(f"/{names[0]}")]
        if len(same_name) == 1:
            return command(text, same_name[0].removesuffix(f"/{names[0]}"), same_name[0])
        is_call = not words[0].endswith(_SUFFIXES) or words[0].startswith("./")
        return command(text, here, None) if is_call else None


def _makes_folders(step: Step) -> bool:
    return bool(re.fullmatch(r"mkdir(?: -p)?(?: [\w.][\w./-]*)+", step.text))


def _is_notebook(step: Step) -> bool:
    return len(step.words) == 1 and step.words[0].text.endswith(NOTEBOOK_SUFFIXES)


def _as_block(text: str, skipped: list[Step], before: Variables, quiet: Sequence[Step] = ()) -> str:
    """With what earlier blocks have set, and without the steps that the engine takes.

    What the `quiet` steps print is no result. Their errors are still seen.
    """
    spans = {(step.words[0].start, step.words[-1].end, ":") for step in skipped}
    ends = (s.words[-1].end for s in quiet if not (s.writes or s.feeds or s in skipped))
    spans |= {(end, end, " >/dev/null") for end in ends}
    for start, end, new in sorted(spans, reverse=True):
        text = text[:start] + new + text[end:]
    lines = [
        f"{'export ' if name in before.exported else ''}{name}={shlex.quote(value)}"
        for name, value in before.values.items()
    ]
    return "\n".join([*lines, re.sub(r"(?m)^\s*:\s*\n", "", text).strip()])


def _names(words: list[str]) -> list[str]:
    """The files, any of which the command may mean."""
    program, *rest = words
    if program in TARGET_FILES:
        is_chore = _CHORES.intersection(rest) or (program == "dvc" and "repro" not in rest)
        return [] if is_chore else list(TARGET_FILES[program])
    if program.endswith(_SUFFIXES):
        return [] if "=" in program else [program.removeprefix("./")]
    is_python = _PYTHON.fullmatch(program)
    if program == "quarto" and rest[:1] not in (["render"], ["preview"]):
        return []
    if not is_python and program not in _RUNNERS:
        return []
    script = next((word for word in rest if word.endswith(_SUFFIXES) and "=" not in word), None)
    if is_python and (module := re.match(r"(?:-\w+ )*?-m (\S+)", " ".join(rest))):
        if _TOOLS.match(module[1]):
            return []
        if not module[1].startswith("torch.distributed"):
            stems = (prefix + module[1].replace(".", "/") for prefix in ("", "src/"))
            return [stem + end for stem in stems for end in ("/__main__.py", ".py")]
    return [script.removeprefix("./")] if script and not INSTALLER.fullmatch(script) else []

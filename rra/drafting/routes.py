"""The commands that might yield a claim's number, as written or with a flag set for it."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from rra.base.words import DATASETS, Words, words
from rra.codebase.commands import Command
from rra.codebase.commands.runnable import runnable
from rra.codebase.filenames import COMPILED_SUFFIXES
from rra.codebase.parameters import Interface, Parameter, interface_of, interfaces_of
from rra.codebase.parameters.arguments import MULTIRUN
from rra.codebase.python.imports import ImportGraph
from rra.codebase.revision import Revision
from rra.codebase.shell import SHELL_SUFFIXES
from rra.drafting.claim import Prose
from rra.drafting.labels import Label, Layer
from rra.drafting.protocol import citing
from rra.drafting.settings import DATA, SEED, Setting, settings_of
from rra.drafting.vocabulary import NARRATIVE, core
from rra.records.plan import Experiment

_MOST_SEEDS = 400
_ORIGINS = ("readme", "script", "make", "notebook", "entry")
_LENGTH = re.compile(
    r"(?i)(?:(?:n|num|nb|max|total|train|training)_?){0,2}"
    r"(?:epochs?|iters?|itr|iterations?|steps|episodes|rounds|generations|timesteps)"
)
_SETS_UP = re.compile(
    r"(?i)download|install|setup|configure|(?<![a-z])serve|^fetch(?:$|.?data|\.sh)"
)
_CHORE = re.compile(
    r"(?i)plot|visuali|\bvis\b|figure|(?<!fine)(?<!fine[_-])tun(?:e|ing)|sweep|(?<!re)search"
    r"|convert|export"
)
PREPARES = re.compile(r"(?i)prep(?:are|rocess)|(?:make|build|create|gen\w*)_?data")
_EVALUATES = re.compile(r"(?i)eval|^test|predict|infer|report|scor|resume|checkpoint|ckpt|load")
_SHORT = re.compile(
    r"(?i)quick(?!.?start)|debug|smoke|sanity|\bfast\b|\btoy\b|dry.?run|your own|custom"
    r"|\b(?:demo\w*|try|subset|small\w*|tiny|mini|reduced|short\w*|illustrat\w+|older|legacy)\b"
    r"|(?:check|test|verify)\w* (?:\w+ ){0,2}(?:install|set.?up|everything)"
)
_REPORTS = re.compile(
    r"(?i)(?:make|print|show|gen\w*|create|build|latex)_?(?:tables?|results?|report)"
    r"|summari[sz]e|aggregate|collect"
)
_SUMS_UP = re.compile(r"(?i)analy[sz]|summar|aggregate")
_GENERAL = re.compile(r"(?i)(?<![a-z])(?:train(?:ing)?|eval|test|all|job|repro\w*|exps?)(?![a-z])")
_SEED_VARIABLE = r"(?!PYTHON)(?:[A-Z]+_)*SEED"
_BLANK_OPTION = re.compile(
    r"""\s\[[^\]]*\]|\s(?:--?[\w-]+[ =]|[\w.]+=)["']?"""
    r"""(?:<[^>]*>|\{[^}]*\}|\$\S+|[A-Z_]{2,}\b|\w+(?:\|\w+)+)["']?"""
    r"|\s<[^>]*>"
)


@dataclass(eq=False)
class Route:
    command: Command
    experiment: Experiment
    interface: Interface
    code: str  # the text of all that it can reach
    settings: list[Setting]
    is_derived: bool = False  # nobody wrote it down just so
    blanks: tuple[str, ...] = ()  # flags that the reader is to fill in, and that are left out
    is_sole: bool = False  # the code has no other script that may compute a result
    is_in_family: bool = False  # its block has other commands of its script
    readme: Prose = field(default_factory=Prose)
    seeds: list[int] = field(default_factory=list)  # those that the authors ran it with
    inner_seeds: list[int] = field(default_factory=list)  # those that it loops over itself
    needs: list["Route"] = field(default_factory=list)
    _layers: dict[Label, Layer] = field(default_factory=dict, init=False)

    @property
    def key(self) -> tuple[str, str]:
        """Commands that differ in their seed alone are one route."""
        line = self.seeded or self.experiment.line
        return self.experiment.workdir, re.sub(
            r"python[\d.]*(?: -u)? ", "python ", " ".join(line.split())
        )

    @cached_property
    def steps(self) -> list["Route"]:
        """All that it needs, in order, and then itself."""
        return list(dict.fromkeys([*(each for need in self.needs for each in need.steps), self]))

    @property
    def stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.command.script or "main"))[0]

    @cached_property
    def runs(self) -> str:
        """The script or the recipe."""
        return next(iter(self.command.recipe), self.command.script or "")

    @cached_property
    def _runs_stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.runs))[0]

    @cached_property
    def uses_model(self) -> bool:
        return any(_EVALUATES.search(x) for each in self.given for x in (each.name, each.text))

    def sums_up(self, other: "Route") -> bool:
        """As `wind_analyze` does `wind_run`: in one section, with a word or a choice in common."""
        own, others = self._runs_stem, other._runs_stem
        if not _SUMS_UP.search(own) or _SUMS_UP.search(others):
            return False
        shared = set(words(own)) & set(words(others)) or set(self.selections) & set(
            other.selections
        )
        return bool(shared) and self.command.heading == other.command.heading

    @property
    def selections(self) -> list[str]:
        """The dataset, the method and the like that the command itself names."""
        return [s.text for s in self.given if s.selects]

    @property
    def naming(self) -> list[str]:
        return [self.stem, *(self.selections or self.arguments[:2])]

    def named(self, names: Mapping["Route", str]) -> Experiment:
        """As the authors run it, with their seeds."""
        keys = {"id": names[self], "needs": tuple(names[step] for step in self.needs)}
        # Run i starts from run i of what it needs, so a chain's runs are for its author to settle.
        has_runs = len(self.seeds) > 1 and self.seeded and not self.needs
        if has_runs and not any(self in other.needs for other in names):
            return self.experiment.model_copy(
                update=keys | {"command": self.seeded, "seeds": tuple(self.seeds)}
            )
        return self.experiment.model_copy(update=keys)

    @property
    def is_guess(self) -> bool:
        """Nothing says that it is meant to be run."""
        return self.command.origin in ("entry", "notebook")

    @cached_property
    def seed(self) -> Parameter | None:
        """One that the code never reads is not passed: the repair rules then look for its place."""
        return self._named(SEED)

    @cached_property
    def seeded(self) -> str | None:
        if "{seed}" in self.experiment.line:
            return self.experiment.line
        if self.command.parts:  # the authors' own lines set the seed, or leave it
            return None
        if self.seed:
            return self.interface.with_value(self.seed, "{seed}")
        if self.variable_seed is not None:
            return re.sub(rf"\b({_SEED_VARIABLE})=\d+", r"\1={seed}", self.experiment.line)
        program = self.interface.program
        reads = rf"""(?:environ(?:\.get\(|\[)|getenv\()["']({_SEED_VARIABLE})["']"""
        read = re.search(reads, program.source) if program else None
        is_plain = re.fullmatch(r"python[^;&|]*", self.experiment.line)
        return f"{read[1]}={{seed}} {self.experiment.line}" if read and is_plain else None

    @property
    def own_seed(self) -> int | None:
        """The one that the command gives."""
        is_given = self.seed and self.interface.given(self.seed)
        seed = self.interface.value(self.seed) if self.seed and is_given else self.variable_seed
        return seed if type(seed) is int else None

    @cached_property
    def variable_seed(self) -> int | None:
        found = re.search(rf"\b{_SEED_VARIABLE}=(\d+)", self.experiment.line)
        return int(found[1]) if found else None

    @cached_property
    def length(self) -> tuple[Parameter, int] | None:
        """The flag that says how long it trains, and its value."""
        found = None if self.command.parts else self._named(_LENGTH)
        value = self.interface.value(found) if found else None
        return (found, value) if found and type(value) is int else None

    def _named(self, pattern: re.Pattern[str]) -> Parameter | None:
        return next((p for p in self.settable if pattern.fullmatch(p.leaf) and p.used), None)

    @cached_property
    def settable(self) -> list[Parameter]:
        return [
            p for p in self.interface.parameters if p.flags or p.kind in ("positional", "override")
        ]

    @cached_property
    def given(self) -> list[Setting]:
        return [each for each in self.settings if each.is_given]

    @property
    def arguments(self) -> list[str]:
        """What the command sets, other than its seed and its chatter."""
        return list(dict.fromkeys(each.text for each in self.given))

    @cached_property
    def names(self) -> list[str]:
        """The folders and names of what it runs: a script, a target, and the scripts within."""
        command = self.command
        paths = [command.script, *(part.script for part in command.parts)]
        if command.origin == "script":
            paths.append(command.path)
        steps = [step for path in paths if path for step in posixpath.splitext(path)[0].split("/")]
        if command.parts and command.script and not command.script.endswith(SHELL_SUFFIXES):
            steps = [*command.line.split()[1:], *steps[command.script.count("/") + 1 :]]
        said = (re.findall(r"[^\W_]+", _GENERAL.sub(" ", step)) for step in steps)
        return [" ".join(x for x in step if not NARRATIVE.issuperset(words(x))) for step in said]

    @cached_property
    def facts(self) -> list[str]:
        """What its code fixes: the one kind of average, and the one dataset that it loads."""
        averages = set(re.findall(r"""average\s*=\s*["'](\w+)""", self.code))
        calls = set(re.findall(r"(?<!def )\b(?:datasets\.|load_|fetch_)(\w+)\(", self.code))
        loaded = {name for name in calls if not DATASETS.isdisjoint(words(name))}
        loaded = set() if any(DATA.fullmatch(each.name) for each in self.settings) else loaded
        return [min(each) for each in (averages, loaded) if len(each) == 1]

    def verdict(self, label: Label) -> Words | None:
        """See `Label.decide`. The README's words can rule a command out, but name nothing."""
        said = label.decide(self.layer(label))
        # A heading often has the method's name, and its command runs the baselines too.
        texts = [self.command.remark, self.command.heading if label.implied else ""]
        is_rivals = not self.is_in_family and any(label.decide(Layer.of(x)) == () for x in texts)
        return () if said is None and is_rivals else said

    def layer(self, label: Label) -> Layer:
        """All that the command says about the label. `--lstm-units 64` is not about LSTM."""
        if label not in self._layers:
            near = label.name.words | label.rival_words
            texts = [
                each.value if isinstance(each.value, str) and each.is_given else each.text
                for each in self.settings
                if not each.is_number or near.issuperset(core(each.text))
                if each.is_heard or each.is_given or each.selects
            ]
            texts += [  # as `--loss hinge` is, for `Hinge loss`
                f"{each.text} {each.name}"
                for each in self.settings
                if isinstance(each.value, str) and each.is_heard and near.issuperset(each.called)
            ]
            self._layers[label] = Layer.of(*texts, *self.names, *self.facts)
        return self._layers[label]

    def cites(self, table: str) -> bool:
        return table in citing(self._said)

    def is_for_another(self, table: str) -> bool:
        is_another = re.search(r"(?i)\b(?:table|fig(?:ure)?)[ _]?\d|ablat|appendix", self._said)
        return bool(is_another) and not self.cites(table)

    @property
    def _said(self) -> str:
        command = self.command
        paths = [command.script or "", command.path if command.origin == "script" else ""]
        return " ".join([command.heading, command.remark, *paths, *self.names]).replace("_", " ")

    @property
    def is_meant(self) -> bool:
        return bool(re.search(r"(?i)reproduc|replicat|the paper", self._said))

    @property
    def called_short(self) -> re.Match[str] | None:
        return _SHORT.search(f"{self._said} {self.command.afterword}")

    @property
    def only_reports(self) -> bool:
        """By its name, it lays out results that something else has made."""
        return bool(_REPORTS.search(posixpath.basename(self.command.script or "")))

    @property
    def standing(self) -> tuple[bool, bool, int, int]:
        """How far the authors recommend it, where no table says what is wanted. More is better."""
        is_full = not (self.called_short or self.only_reports)
        return not self.is_derived, is_full, self.is_meant, -_ORIGINS.index(self.command.origin)


def most_vouched(routes: Sequence[Route]) -> list[Route]:
    best = max((route.standing for route in routes), default=None)
    return [route for route in routes if route.standing == best]


def _is_torn(line: str, shortened: str) -> bool:
    """Leaving out blanks has cut into a word, as where quoted text only looks like one."""
    try:
        return not set(shlex.split(shortened)) <= set(shlex.split(line))
    except ValueError:
        return True


class Routes:
    """Every way to run the code."""

    def __init__(
        self, code: Revision, commands: Sequence[Command], libraries: tuple[str, ...] = ()
    ) -> None:
        self.code, self.graph = code, ImportGraph(code, libraries)
        self._known: dict[tuple[str, str], Route] = {}
        self._lines: dict[tuple[str, str], Route] = {}
        self._texts: dict[tuple[str | None, str], str] = {}
        self._readmes: dict[str, Prose] = {}
        self.written: list[Route] = []
        self.unusable: list[Command] = []
        self._of: dict[tuple[str, int], Route] = {}
        listed: list[Route] = []  # a command that is written twice is here twice
        for command in runnable(commands):
            if route := self._from(command):
                listed += self._of_each_seed(route)
            else:
                self.unusable.append(command)
        for route in _with_seeded_paths(listed):
            command = route.command
            self._of[command.path, command.output_number] = known = self._enter(route)
            self.written += [] if known in self.written else [known]
        files: dict[str, list[Route]] = {}
        for route in listed:
            known, earlier = self._known[route.key], files.setdefault(route.command.path, [])
            if known is route or route.command.is_notebook:
                found = _prerequisites(route, earlier)
                steps = dict.fromkeys(self._known[step.key] for step in found)
                # A notebook that comes again reads more. No circle can pass through a first step.
                more = (s for s in steps if s is not known and (known is route or not s.needs))
                known.needs = list(dict.fromkeys([*known.needs, *more]))
            earlier.append(route)
        scripts = {route.command.script for route in self.experiments}
        families = Counter(
            (r.command.path, r.command.block, r.command.script) for r in self.written
        )
        for route in self.written:
            command = route.command
            route.is_sole = len(scripts) == 1
            route.is_in_family = families[command.path, command.block, command.script] > 1

    def of(self, command: Command) -> Route | None:
        """The route whose output a README shows under this command."""
        return self._of.get((command.path, command.output_number))

    def _from(self, command: Command) -> Route | None:
        filled = command
        if command.has_blanks and "{seed}" not in command.line:
            filled = replace(command, line=_BLANK_OPTION.sub("", command.line))
            if command.parts or filled.has_blanks or _is_torn(command.line, filled.line):
                return None
        is_absent = not command.script and re.match(r"python|bash|sh |Rscript", command.line)
        if is_absent and command.path and not command.parts:
            return None
        route = self._route(filled, filled.experiment())
        needed = (found[0] for found in _BLANK_OPTION.finditer(command.line) if "[" not in found[0])
        route.is_derived = filled != command
        route.blanks = tuple(
            re.split("[ =]", each.strip())[0] for each in needed if route.is_derived
        )
        return route

    def _route(self, command: Command, experiment: Experiment) -> Route:
        interface = interface_of(self.code, experiment, self.graph)
        started = interfaces_of(self.code, experiment, self.graph)
        commands = [replace(command, line=experiment.line)]
        code = self._text(command, experiment)
        if command.parts and not started:  # a target's recipe, or a script in another language
            commands += command.parts
            for part in command.parts:
                started += interfaces_of(self.code, part.experiment(), self.graph)
            code = "\n".join(
                dict.fromkeys([code, *(self._text(p, p.experiment()) for p in command.parts)])
            )
        if any(part.is_compiled for part in command.parts):
            sources = (path for path in self.code.tree if path.endswith(COMPILED_SUFFIXES))
            code = "\n".join([code, *map(self.code.text, sources)])
        settings = settings_of(commands, started, code)
        route = Route(command, experiment, interface, code, settings, readme=self._readme(command))
        route.inner_seeds = self._looped(command.parts)
        return route

    def _looped(self, parts: Sequence[Command]) -> list[int]:
        """The seeds with which a script runs each of its commands that take one."""
        seeds: dict[tuple[str, str], list[int]] = {}
        lines = [part for part in parts if re.search("(?i)seed|random.state", part.line)]
        if len(lines) > _MOST_SEEDS or any(part.is_sample for part in lines):
            return []
        for each in _with_seeded_paths([self._route(part, part.experiment()) for part in lines]):
            if each.own_seed is not None:
                seeds.setdefault(each.key, []).append(each.own_seed)
        first, *others = [*seeds.values()] or [[]]
        return first if len({*first}) == len(first) and all(x == first for x in others) else []

    def _of_each_seed(self, route: Route) -> list[Route]:
        """Hydra's `--multirun seed=1,2,3` is one command for each seed."""
        seed, call = route.seed, route.interface.invocation
        is_swept = call and any(word.text in MULTIRUN for word in call.words)
        if not (seed and seed.kind == "override" and is_swept):
            return [route]
        value = str(route.interface.value(seed)).replace(" ", "").removeprefix("(")
        values = re.findall(r"\d+", value) if re.fullmatch(r"\d+(?:,\d+)+\)?", value) else []
        if span := re.fullmatch(r"range\((?:(\d{1,4}),)?(\d{1,4})\)", value):
            values = [str(each) for each in range(int(span[1] or 0), int(span[2]))]
        lines = (route.interface.with_value(seed, each) for each in values[:_MOST_SEEDS])
        made = [self.altered(route, each) for each in lines if each]
        return made if len(made) == len(values) > 0 else [route]

    def _readme(self, command: Command) -> Prose:
        """Its words, without its blocks, its tables and its commands."""
        path = command.path if command.origin == "readme" else "README.md"
        if path not in self._readmes:
            code = r"(?s:```.*?```)|(?m:^(?:    |\t|\|).*)|`(?:\$ )?(?:python|bash|Rscript)[^`]*`"
            text = re.sub(code, "\n\n", self.code.text(path) if path else "")
            self._readmes[path] = Prose(tuple(re.split(r"(?<=[.!?])\s|\n\n", text)))
        return self._readmes[path]

    def _enter(self, route: Route) -> Route:
        known = self._known.setdefault(route.key, route)
        seed = route.own_seed
        known.seeds += [seed] if seed is not None and seed not in known.seeds else []
        return known

    def altered(self, route: Route, line: str) -> Route:
        made = self._route(route.command, route.experiment.model_copy(update={"command": line}))
        return replace(
            route, experiment=made.experiment, interface=made.interface, settings=made.settings
        )

    def derived(self, route: Route, line: str) -> Route:
        if known := self._lines.get((route.experiment.workdir, line)):
            return known
        made = replace(self.altered(route, line), is_derived=True)
        made = self._lines[route.experiment.workdir, line] = self._known.setdefault(made.key, made)
        return made

    def _text(self, command: Command, experiment: Experiment) -> str:
        is_one = command.script and not command.parts
        key = (command.script, experiment.workdir if is_one else experiment.line)
        if key not in self._texts:
            self._texts[key] = "\n".join(map(self.code.text, self.graph.reach(experiment).files))
        return self._texts[key]

    @cached_property
    def experiments(self) -> list[Route]:
        """Those that may compute a result. With no other, one that plots or prepares data may."""
        names = {
            route: name
            for route in self.written
            if not _SETS_UP.search(name := posixpath.basename(route.command.script or ""))
            if not _SETS_UP.search(posixpath.basename(route.runs))
            if not re.match(r"(?i)(?:article|docs?)/", route.command.script or "")
        }
        found = [r for r, x in names.items() if not (_CHORE.search(x) or PREPARES.search(x))]
        given = [route for route in self.written if not route.command.path]
        return found or given or [route for route in names if not route.is_guess]


def _with_seeded_paths(routes: list[Route]) -> list[Route]:
    """Commands that differ only in their seed may have it in the path of their output too."""
    alike: dict[object, list[tuple[Route, list[str]]]] = {}
    for route in routes:
        if route.own_seed is not None and route.seeded:
            pieces = re.split(r"(\d+)", route.seeded)
            settings = tuple((each.name, str(each.value)) for each in route.settings)
            key = route.experiment.workdir, settings, *pieces[::2]
            alike.setdefault(key, []).append((route, pieces))
    for family in (each for each in alike.values() if len({r.own_seed for r, _ in each}) > 1):
        for at in range(1, len(family[0][1]), 2):
            if all(pieces[at] == str(route.own_seed) for route, pieces in family):
                for route, pieces in family:
                    pieces[at] = "{seed}"
                    route.seeded = "".join(pieces)
    return routes


def _prerequisites(route: Route, earlier: Sequence[Route]) -> Iterator[Route]:
    """What its block runs before it; and from earlier ones, what it trains on, tests or sums up."""
    command, steps = route.command, dict[str, list[Route]]()
    name = posixpath.basename(route.runs)
    for other in earlier:
        # Its script's other calls are other cases, or train.
        if other.runs == route.runs and (other.uses_model or not route.uses_model):
            continue
        stem = posixpath.basename(other.runs)
        is_step = bool(re.match("(?i)train|fit", stem) and _EVALUATES.search(name))
        is_step |= bool(PREPARES.search(stem) and not PREPARES.search(name))
        is_step |= other.command.block == command.block
        is_step |= route.sums_up(other)
        if is_step and not other.interface.missing():
            steps.setdefault(other.runs, []).append(other)
    own = {each.name: each.value for each in route.settings if each.name}
    for calls in steps.values():
        agreeing = [r for r in calls if all(own.get(s.name, s.value) == s.value for s in r.given)]
        beside = [r for r in agreeing or calls if r.command.block == command.block]
        yield from beside or list(filter(route.sums_up, agreeing)) or agreeing[-1:]

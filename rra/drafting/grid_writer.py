"""Commands that differ only in values become one experiment with a grid."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rra.drafting.claim import slug
from rra.drafting.routes import Route
from rra.records.expansion.variables import filled
from rra.records.plan import Experiment, Task

Keys = dict[str, Any]

_VALUE = re.compile(r"((?:[-+\w.]+=)?)([\w./][\w./+-]*)", re.ASCII)
_RESERVED = {"seed", "row", "column", *Task.model_fields} - {"dataset", "metric"}
_NEXT = "\0"  # between an experiment's command, its smoke command and its variants'


@dataclass(frozen=True)
class Group:
    """One [[experiment]]."""

    keys: Keys
    points: dict[str, dict[str, str]]  # by the id that each would have alone

    def line(self, name: str) -> str:
        """What that member runs."""
        keys = {key: each for key, each in self.keys.items() if key != "grid"}
        return Experiment.model_validate(filled(keys, self.points[name])).line

    def place(self, name: str) -> Keys:
        """The keys by which a task names that member."""
        at = self.points[name]
        return {"experiment": self.keys["id"]} | ({"at": at} if at else {})


def grouped(
    experiments: Sequence[tuple[Experiment, Route]],
    taken: set[str],
    *,
    apart: Collection[str] = (),
    used: Collection[str] = (),
) -> list[Group]:
    """A grid that no task uses runs every combination, so then each must be one of the commands."""
    apart = {*apart, *(name for each, _ in experiments for name in each.needs)}
    members = [_Member(*each) for each in experiments]
    free = [each for each in members if each.id not in apart and each.is_plain]
    groups: dict[str, Group] = {}
    for model in sorted(free, key=lambda each: -len(each.words)):
        left = (each for each in free if each.id not in groups and each.rest == model.rest)
        fitted = {each.id: words for each in left if (words := each.shaped_as(model))}
        for some in _subsets(fitted, model.words) if model.id in fitted else ():
            words, points = _template(some)
            grid = {v: [*{at[v]: 0 for at in points.values()}] for v in points[model.id]}
            count = len({tuple(at.values()) for at in points.values()})
            is_whole = math.prod(map(len, grid.values())) == count
            if count == len(some) > 1 and (is_whole or not some.keys().isdisjoint(used)):
                keys = model.with_grid(slug([model.route.stem], taken), words, grid)
                groups |= dict.fromkeys(some, Group(keys, points))
                break
    every = (groups.get(each.id) or Group(each.keys, {each.id: {}}) for each in members)
    return list({each.keys["id"]: each for each in every}.values())


class _Member:
    def __init__(self, experiment: Experiment, route: Route) -> None:
        self.id, self.route = experiment.id, route
        self.keys = experiment.model_dump(mode="json", exclude_defaults=True)
        commands = [experiment.command, experiment.smoke, *(v.command for v in experiment.variants)]
        text = f" {_NEXT} ".join(command or "" for command in commands)
        self.words = text.split(" ")
        self.is_plain = bool(experiment.command) and not re.search(r"\n|\{(?!seed\})", text)
        own: Any = {"id": True, "command": True, "smoke": True}
        own["variants"] = {"__all__": {"command"}}
        self.rest = route.command.script, experiment.model_dump(exclude=own)

    def shaped_as(self, model: "_Member") -> list[str] | None:
        """Its words, one for each of the model's. A flag that it leaves out gets its default."""
        rest, done = list(self.words), list[str]()
        subcommands = self.route.interface.declared.subcommands
        for word in model.words:
            flag, sign, _ = word.partition("=")
            if rest and rest[0].partition("=")[0] != flag and (default := self._default(flag)):
                rest[:0] = [f"{flag}={default}"] if sign else [flag, default]
            if not rest:
                return None
            ours, theirs = _VALUE.fullmatch(rest[0]), _VALUE.fullmatch(word)
            is_value = ours and theirs and ours[1] == theirs[1] and (done or sign)
            if rest[0] != word and (not is_value or word in subcommands):
                return None
            done.append(rest.pop(0))
        return None if rest else done

    def _default(self, flag: str) -> str | None:
        """Only where to give it is surely the same as to leave it out."""
        interface = self.route.interface
        for each in (each for each in interface.parameters if flag in each.flags):
            is_typed = (each.type or "str") == type(each.default).__name__
            is_plain = each.kind == "option" and each.nargs is None and each != self.route.seed
            is_alone = len(interface.by_leaf[each.leaf]) == 1 and interface.merge is None
            if is_typed and is_plain and is_alone and not interface.given(each):
                return str(each.default) if _VALUE.fullmatch(str(each.default)) else None
        return None

    def with_grid(self, name: str, words: list[str], grid: dict[str, list[str]]) -> Keys:
        command, smoke, *others = " ".join(words).split(f" {_NEXT} ")
        values = {
            variable: [int(x) if re.fullmatch(r"0|[1-9]\d{0,8}", x) else x for x in each]
            for variable, each in grid.items()
        }
        first: Keys = {"id": name, "command": command, "grid": values}
        keys = first | self.keys | first | ({"smoke": smoke} if smoke else {})
        variants = zip(self.keys.get("variants", ()), others, strict=True)
        return keys | ({"variants": [v | {"command": x} for v, x in variants]} if others else {})


def _subsets(fitted: dict[str, list[str]], model: list[str]) -> Iterator[dict[str, list[str]]]:
    """All of them; then those that differ from the model in the same places, most first."""
    yield fitted
    places = {
        name: tuple(a != b for a, b in zip(words, model, strict=True))
        for name, words in fitted.items()
    }
    subsets = (
        {name: words for name, words in fitted.items() if places[name] == each or words == model}
        for each in dict.fromkeys(places.values())
    )
    yield from sorted(subsets, key=len, reverse=True)


def _template(members: dict[str, list[str]]) -> tuple[list[str], dict[str, dict[str, str]]]:
    """The words with variables in them, and each member's values. A path may repeat a value."""
    words = list(next(iter(members.values())))
    points: dict[str, dict[str, str]] = {name: {} for name in members}
    first = next(iter(points.values()))
    varying = [n for n in range(len(words)) if any(x[n] != words[n] for x in members.values())]
    for at in sorted(varying, key=lambda n: "/" in words[n]):
        lead, sign, value = words[at].rpartition("=")
        for variable, known in first.items():
            value = re.sub(
                rf"(?<![^\W_])(?<!{{){re.escape(known)}(?![^\W_])", f"{{{variable}}}", value
            )
        if any(filled(lead + sign + value, points[m]) != x[at] for m, x in members.items()):
            flag = lead or (words[at - 1] if words[at - 1].startswith("-") else "")
            stem = re.sub(r"\W", "_", flag.lstrip("-+").lower())
            stem = (
                stem if stem.isidentifier() and stem not in _RESERVED else f"arg_{stem}".strip("_")
            )
            variable = stem if stem not in first else f"{stem}_{at}"
            for name, each in members.items():
                points[name][variable] = each[at].rpartition("=")[2]
            value = f"{{{variable}}}"
        words[at] = lead + sign + value
    return words, points

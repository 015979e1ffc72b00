"""For one claim, the few commands that are worth a trial."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from rra.base.words import words
from rra.drafting.claim import Claim
from rra.drafting.command_doubts import demonstration
from rra.drafting.flags import Selector
from rra.drafting.labels import Label, Layer, Name, joined
from rra.drafting.routes import Route, Routes
from rra.drafting.settings import DATA, METHOD
from rra.drafting.vocabulary import core

_MOST_TRIED = 3


@dataclass
class Ways:
    routes: list[Route] = field(default_factory=list)
    doubt: str = ""  # why none of them is surely the command behind the claim


class Router:
    def __init__(self, routes: Routes) -> None:
        self._routes, self._selector = routes, Selector(routes)
        self._vocabularies: dict[str, tuple[frozenset[str], str]] = {}
        self._widened: dict[Label, Label] = {}
        self._choices: dict[str, dict[str, Name]] = {}  # a selecting flag's values, by its name
        for parameter in {p: None for route in routes.experiments for p in route.settable}:
            if DATA.fullmatch(parameter.leaf) or METHOD.fullmatch(parameter.leaf):
                values = (value for value in self._selector.options(parameter) if core(value))
                named = {value: Name.of(core(value)) for value in values}
                self._choices.setdefault(parameter.leaf, {}).update(named)

    def informed(self, claim: Claim) -> Claim:
        """If one value of a flag is a label of the claim, then its other values are rivals."""
        return replace(claim, labels=tuple(map(self._widen, claim.labels)))

    def _widen(self, label: Label) -> Label:
        if label not in self._widened:
            more: list[Name] = []
            for names in self._choices.values():
                forms = set(map(joined, label.name.forms))
                others = [name for value, name in names.items() if joined(core(value)) not in forms]
                more += others if len(others) < len(names) else []
            more = [name for name in more if name.forms != (("all",),)]
            self._widened[label] = replace(label, rivals=(*label.rivals, *more)) if more else label
        return self._widened[label]

    def routes(self, claims: Sequence[Claim]) -> dict[str, Ways]:
        """Of the scripts that no README or script runs, only those that most claims point to."""
        found = {claim.id: self._ways(claim) for claim in claims}
        guesses = Counter(r.command.script for w in found.values() for r in w.routes if r.is_guess)
        dropped = {script for script, _ in guesses.most_common()[_MOST_TRIED:]}
        for ways in found.values():
            kept = [route for route in ways.routes if route.command.script not in dropped]
            if len(kept[:_MOST_TRIED]) < len(ways.routes):
                ways.doubt = ways.doubt or "other commands that may give it were not tried"
            ways.routes = kept[:_MOST_TRIED]
        return found

    def _ways(self, claim: Claim) -> Ways:
        if claim.shown:
            return Ways(list(filter(None, [self._routes.of(claim.shown[0])])))
        starts = self._routes.experiments
        fitted = dict.fromkeys(reduce(self._selector.fitted, claim.labels, r) for r in starts)
        found = [route for route in fitted if self._is_viable(claim, route)]
        # The authors' own word sets a command aside. Nothing else does, so a tie stays one.
        for is_kept in (
            lambda route: not route.is_guess,
            lambda route: not route.is_for_another(claim.table),
            lambda route: not demonstration(claim, route),
            lambda route: not any(claim.elsewhere & set(core(s.text)) for s in route.given),
        ):
            found = list(filter(is_kept, found)) or found
        found = [route for route in found if route.cites(claim.table)] or found
        swept, doubt = _sweeps(claim, found)
        found = [route for route in found if swept.isdisjoint(s.name for s in route.given)] or found
        named = {route: {x for x in claim.labels if route.verdict(x)} for route in found}
        found = [r for r in found if not any(named[r] < named[o] for o in _alike(r, found))]
        found = [route for route in found if not route.is_derived] or found
        if all(route.is_guess for route in found) and not all(r.is_guess for r in starts):
            doubt = "the authors give commands, and this is none of them"
        elif any(len(_alike(route, found)) > 1 for route in found):
            doubt = "the authors give several commands that fit the cell"
        return Ways(found, doubt)

    def _is_viable(self, claim: Claim, route: Route) -> bool:
        """No rival is selected, and the code at least knows the words that its output must have."""
        verdicts = [(label, route.verdict(label)) for label in claim.labels]
        if any(said == () for _, said in verdicts) or route.interface.missing():
            return False
        if not route.command.path or not route.code:  # the user's, or not readable
            return True
        if route.code not in self._vocabularies:
            settings = (f"{p.name} {p.default}" for p in route.interface.parameters)
            text = "\n".join([route.code, *self._routes.code.tree, *settings])
            lines = {line.strip()[:400] for line in re.split(r"\n|\\[nt]", text)}
            known = frozenset(word for line in lines for word in (*words(line), *core(line)))
            self._vocabularies[route.code] = known, re.sub(r"[\W_]+", "", text).lower()
        said, letters = self._vocabularies[route.code]
        # With no word from the authors, a mere hint is not worth a run.
        share = 1 if route.is_guess else 0.5

        def is_known(name: Name) -> bool:
            return not name.forms or any(
                joined(form) in letters or sum(word in said for word in form) >= share * len(form)
                for form in name.forms
            )

        wanted = (x.name for x, named in verdicts if not (named or x.implied or x.is_condition))
        return claim.metric <= said and all(map(is_known, wanted))


def _alike(route: Route, routes: Sequence[Route]) -> list[Route]:
    """Those that run the same script, itself among them."""
    return [other for other in routes if other is route or _scripts(other) & _scripts(route)]


def _scripts(route: Route) -> set[str | None]:
    return {each.script for each in route.command.parts or [route.command]}


def _sweeps(claim: Claim, routes: list[Route]) -> tuple[set[str], str]:
    """The settings that the authors vary and the table does not, and any doubt that this leaves.

    Such a sweep is for another table, unless the plain command is itself one of its points.
    """
    values: dict[str, set[str]] = {}
    for route in routes:
        for setting in (each for each in route.given if each.name):
            listed = re.sub(r"[\s()\[\]]", "", str(setting.value)).split(",")
            is_tables = (claim.beside | claim.explains) & Layer.of(*listed).words
            if not is_tables and (len(listed) > 1 or not route.is_derived):
                values.setdefault(setting.name, set()).update(listed)
    swept = {name: each for name, each in values.items() if len(each) > 1}
    plain = [route for route in routes if not any(each.name in swept for each in route.given)]
    within = [s.name for r in plain for s in r.settings if str(s.value) in swept.get(s.name, ())]
    doubt = f"the authors run several values of {within[0]}, and this is one" if within else ""
    return (set(swept) if plain else set()), doubt

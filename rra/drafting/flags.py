"""Change one flag of a command, so that it selects a row or a column that it did not."""

import re

from rra.base.words import words
from rra.codebase.parameters import Parameter
from rra.drafting.labels import Label, Layer, joined
from rra.drafting.routes import Route, Routes
from rra.drafting.settings import DATA, Setting
from rra.drafting.vocabulary import core

_QUOTED = re.compile(r"""["']([\w.+-]{1,40})["']""")


class Selector:
    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self._used: dict[Parameter, dict[str, None]] = {}
        for route in routes.written:
            for each in route.settings:
                if (
                    each.parameter
                    and isinstance(each.value, str)
                    and not re.search("[/,]", each.value)
                ):
                    self._used.setdefault(each.parameter, {})[each.value] = None
        self._spellings: dict[str | None, dict[str, str]] = {}
        self._fitted: dict[tuple[Route, Label], Route] = {}

    def options(self, parameter: Parameter) -> list[str]:
        """The values that a flag is known to take."""
        choices = [choice for choice in parameter.choices if isinstance(choice, str)]
        return choices or list(self._used.get(parameter, ()))

    def fitted(self, route: Route, label: Label) -> Route:
        if (route, label) not in self._fitted:
            is_free = not (route.command.parts or label.name.found(route.layer(label)))
            is_free = is_free or (route.verdict(label) == () and not route.command.parts)
            is_free = is_free and not any(step.given for step in route.needs)
            lines = (self._line(route, label, each) for each in route.settings if is_free)
            line = next(filter(None, lines), None)
            self._fitted[route, label] = self._routes.derived(route, line) if line else route
        return self._fitted[route, label]

    def _line(self, route: Route, label: Label, setting: Setting) -> str | None:
        """Only a value that is the label, word for word. What the user has given stays."""
        parameter = setting.parameter
        if not parameter or not setting.is_heard or (setting.is_given and not route.command.path):
            return None
        forms = [joined(form) for form in label.name.forms]
        if label.setting:
            found = [label.setting[1]] if label.setting[0] == setting.called else []
        elif parameter.kind == "switch":
            found = [str(parameter.const) for f in parameter.flags if joined(core(f)) in forms]
        else:
            found = [
                value
                for value in self.options(parameter)
                if {joined(core(value)), joined(core(f"{value} {setting.name}"))} & set(forms)
            ]
            # A flag that now selects a rival is the one that selects at this level of the table.
            is_this = isinstance(setting.value, str) and setting.text == setting.value
            is_this = is_this and label.decide(Layer.of(setting.text)) == ()
            is_this |= bool(
                DATA.fullmatch(setting.name) and words(label.heading) == words(setting.name)
            )
            if not found and is_this and not parameter.choices:
                spelt = self._spelt(route, parameter)
                found = [spelt[form] for form in forms if form in spelt]
        return route.interface.with_value(parameter, found[0]) if found else None

    def _spelt(self, route: Route, parameter: Parameter) -> dict[str, str]:
        """Words of the code and names of its files: one may be how the code spells the label."""
        script = route.command.script
        if script not in self._spellings:
            steps = {step for path in self._routes.code.tree for step in re.split(r"[/.]", path)}
            known = [*sorted(steps), *_QUOTED.findall(route.code)[::-1]]
            self._spellings[script] = {joined(core(text)): text for text in known}
        helped = {joined(core(text)): text for text in re.findall(r"[\w+-]+", parameter.help)}
        return helped | self._spellings[script]

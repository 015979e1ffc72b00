"""What one turn's tools share: the code with its unsubmitted edits, and what may be shown."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rra.base.files import to_json, write_file
from rra.codebase.revision import EditError, Revision
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Built, Targets
from rra.pipeline.stages.typed_values import is_reported
from rra.pipeline.trying.no_value import is_no_value
from rra.records.turns import TURN_FILE, TurnState

_VALUE = re.compile(r"(?<![\w.])(?:\d*\.\d+(?!\.?\d| ?(?:m?s|sec|min|it/s)\b)|\d+(?= ?%))")
_SETTINGS = (".py", ".R", ".sh", ".yaml", ".yml", ".cfg", ".ini")
_MOST_FILES = 400


@dataclass
class Workbench:
    ctx: BuildContext
    given: Targets
    folder: Path
    state: TurnState
    base: Revision  # that the edits go on top of
    is_blind: bool  # measured values are hidden
    # An outside agent's own edits of src/, as blobs. None for a model, which can make none.
    direct: dict[str, str | None] | None = None

    def save(self, **changes: object) -> None:
        self.state = self.state.model_copy(update=changes)
        write_file(self.folder / TURN_FILE, to_json(self.state))

    def note(self, **changes: object) -> None:
        self.save(turn=self.state.turn.model_copy(update=changes))

    def is_over(self) -> bool:
        return self.state.turn.outcome != "open"

    def staged(self) -> Revision:
        code = self.base.copy()
        for edit in self.state.edits:
            with suppress(EditError):  # submit says so, if the code has changed under one
                code.apply_edit(edit, "model")
        return code

    def code(self) -> Revision:
        return self.ctx.worktree.with_own_edits(self.staged())

    def shown(self, text: str, *, command: str = "") -> str:
        """A run's text. For a blind role a value keeps its shape, from which its unit is plain."""
        text = self.ctx.engine.scrub(text)
        if not self.is_blind:
            return text
        given = set(_VALUE.findall(command))

        def masked(found: re.Match[str]) -> str:
            zeros, digits = re.findall(r"^([0.]*)(.*)", found[0])[0]
            is_short = "." in found[0] and len(digits) < 2
            is_setting = is_short or found[0] in self._settings or found[0] in given
            is_setting = is_setting or is_no_value(found, self._packages)
            return found[0] if is_setting else zeros + re.sub(r"\d", "#", digits)

        return _VALUE.sub(masked, text)

    @cached_property
    def _packages(self) -> dict[str, str]:
        environment = self.given.environment if isinstance(self.given, Built) else None
        return {k.lower(): v for k, v in environment.packages.items()} if environment else {}

    @cached_property
    def _settings(self) -> set[str]:
        """A number that the code spells out may be a label, as in `noise 0.25`."""
        raw, printed = self.given.raw_code(), self.given.printed.values()
        paths = [path for path in raw.tree if path.endswith(_SETTINGS)][:_MOST_FILES]
        found = {token for path in paths for token in _VALUE.findall(raw.text(path))}
        short = (token for token in found if len(token.strip("0.")) < 4)
        return {token for token in short if not any(is_reported(token, each) for each in printed)}

"""record/writing.json: the one file that says how far the writing has come."""

from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.layout import Layout
from rra.base.saved import read_saved
from rra.pipeline.invocation import Invocation
from rra.records.implementation import Ending, Writing
from rra.records.paper import Paper

_SEGMENT = 80_000  # characters; most papers are read whole
_CHARACTERS_A_TOKEN_OF_WINDOW = 1  # which leaves two thirds for the brief and the answer


class Unbuilt(Exception):
    """The loop has ended at a bound, or a role that it needs gave up."""

    def __init__(self, ending: Ending, message: str, hint: str) -> None:
        super().__init__(message)
        self.ending, self.message, self.hint = ending, message, hint


class Journal:
    def __init__(self, layout: Layout, paper: Paper, asked: Invocation) -> None:
        """A later call that does not repeat the requirements, tables or rows keeps them."""
        options = asked.commission
        assert options, "it is a call of `rra implement`"
        self._path, self.max_rounds = layout.record / "writing.json", options.max_rounds
        segment = min(_SEGMENT, (asked.agents.context or _SEGMENT) * _CHARACTERS_A_TOKEN_OF_WINDOW)
        name = paper.title or paper.name
        hint = "The code is in artifact/src, for rra build. Or give -o a new folder."
        saved = read_saved(self._path, Writing, hint)
        state = saved or Writing(paper=name, mode="deepplan", segment=segment)
        chosen = {"requirements": asked.options.requirements}
        chosen |= asked.wish.model_dump(include={"tables", "rows"})
        given = {key: value for key, value in chosen.items() if value} | {"paper": name}
        for key, value in given.items() if state.turns else ():
            if getattr(state, key) != value:
                what = "another paper" if key == "paper" else f"other {key}"
                raise RraError(
                    f"The code in {layout.root} is being written for {what}.",
                    hint="Give the same as before, or give -o a new folder.",
                )
        self.keep(state.altered(**given, mode=options.mode or state.mode))

    def keep(self, state: Writing) -> None:
        write_file(self._path, to_json(state))
        self.state = state

"""The settings that a paper states, in prose or in tables, each with its words and its scope."""

from collections.abc import Iterable

from rra.checks.alignment.settings.prose import stated_in
from rra.checks.alignment.settings.scopes import Labels
from rra.checks.alignment.settings.sentences import sentences_of
from rra.checks.alignment.settings.stated import Stated
from rra.checks.alignment.settings.tables import stated_in_table
from rra.records.paper import Paper

__all__ = ["Stated", "stated_settings"]


def stated_settings(paper: Paper, *, labels: Iterable[str] = ()) -> list[Stated]:
    """Those of the prose in the paper's order, then those of the tables.

    `labels` are datasets and methods, which are then recognised as a scope however they are cased.
    """
    known = Labels(paper, labels)
    found = [each for sentence in sentences_of(paper) for each in stated_in(sentence, known)]
    return found + [each for table in paper.tables for each in stated_in_table(table, known)]

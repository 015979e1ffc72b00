"""A work's summary, by rules: its abstract, then the settings that it states."""

import re
import textwrap

from rra.checks.alignment.settings import Stated, stated_settings
from rra.paper.markdown import read_markdown
from rra.records.paper import Paper

_LONGEST_ABSTRACT = 2000
_LONGEST_QUOTE = 200
_MOST_SETTINGS = 20


def summary_of(paper: Paper | None, abstract: str = "") -> str:
    opening = shortened(abstract or (_abstract(paper) if paper else ""), _LONGEST_ABSTRACT)
    lines = dict.fromkeys(f"- {statement(each)}" for each in (own_settings(paper) if paper else ()))
    settings = ["Settings that it states:", *list(lines)[:_MOST_SETTINGS]] if lines else []
    return "\n\n".join(filter(None, [opening, "\n".join(settings)]))


def summary_of_readme(text: str, name: str) -> tuple[str | None, str]:
    """A title and a summary, for code that came with no paper."""
    readme = read_markdown(text, name)
    prose = [each.text for _, each in readme.passages() if not each.listing]
    return readme.title, summary_of(readme, " ".join(prose[:3]))


def own_settings(paper: Paper) -> list[Stated]:
    """Those of its main experiments; first, what the authors say of themselves in general."""
    stated = [each for each in stated_settings(paper) if each.is_own]
    return sorted(stated, key=lambda each: (not each.is_first_person, bool(each.groups)))


def value_of(stated: Stated) -> str:
    shown = (
        ("used" if each else "not used")
        if isinstance(each, bool)
        else f"{each:.12g}"
        if isinstance(each, float)
        else str(each)
        for each in stated.values
    )
    scope = [label for group in stated.groups for label in group]
    return ", ".join(shown) + (f" (for {', '.join(scope)})" if scope else "")


def statement(stated: Stated) -> str:
    return f"{stated.name}: {value_of(stated)}. “{shortened(stated.quote, _LONGEST_QUOTE)}”"


def shortened(text: str, longest: int) -> str:
    return textwrap.shorten(text, longest, placeholder=" …")


def _abstract(paper: Paper) -> str:
    prose = [(section, each.text) for section, each in paper.passages() if not each.listing]
    named = [text for section, text in prose if re.match(r"(?i)abstract|summary", section.title)]
    long = [text for _, text in prose if len(text.split()) >= 25]
    return " ".join(named or long[:1] or [text for _, text in prose[:2]])

"""The words that say nothing of which number is meant. Every other word counts."""

import re
from functools import lru_cache

from rra.base.words import Words, words

# A word that is missing here leaves a cell open. A word too many can make a wrong link.
NEUTRAL = frozenset(
    words(
        "the a an of on for in at is are was were be has to by as and with over from this these "
        "it its we result value score metric rate percent percentage performance final obtained "
        "achieved evaluation method model approach algorithm algo architecture arch classifier "
        "classification data dataset set benchmark task problem name config"
    )
)
# In a sentence, a heading or a path these are neutral too. In a label they are not: `log loss`.
NARRATIVE = frozenset(
    words(
        "here below above following see use used using show shown give given report reported list "
        "listed summarize summarized compare compared comparison measured number main table paper "
        "overview summary experiment experimental evaluate evaluating quantitative default run "
        "running load loading loaded starting done finished saved log output out src script"
    )
)
# Whole phrases that say nothing either, and other spellings of one term.
_RESPELT = {
    r"\b(?:higher|lower|larger|smaller)(?: \w+)? (?:is|are) better\b": "",
    r"\b(?:second[ -])?best(?: \w+){0,3} (?:in )?(?:bold\w*|underlined)\b|\bin bold\w*": "",
    r"\b(?:at|after|of) the (?:last|final) epoch\b|\bfor reference\b|\ball (?=results|numbers)": "",
    r"\bTab(?:le|\.)s? ?[A-Z]?\d+[a-z]?\b|\bsample (?=standard dev)|\bDataLoader 0\b": "",
    r"\b(?:NVIDIA )?(?:[GR]TX ?\d+(?: ?Ti)?|[AVHP]100)\b|\b(?:GPU|CPU|CUDA)s?\b": "",
    r"\b(?:k-?)?nearest[ _-]neighbou?rs?\b|\bk-?nn\b": "neighbor",
    r"(?<=test )(?:images|samples|examples)\b": "",
    r"\blogistic[ _-]regression\b": "logistic",
    r"\bcross[ _-]?validat\w+": "cv",
    r"(?<=\s)\+(?=\s)|(?<![\w+])\+(?=\s*\w)|(?<=\w)\+(?=\w)|\+/-": "",  # but `Net+` is not `Net`
    r"(?<![\w^{)-])[-−](?=\d)": "minus",
    r"[<≤](?= ?\d)": "less",
    r"(?<![-=])[>≥](?= ?\d)": "more",
    r"[^\W\x00-\u03ff\u1e00-\u2bff]+": "untranslated",
}
_PHRASE = re.compile("|".join(f"({pattern})" for pattern in _RESPELT), re.IGNORECASE)
# As in `Net_a` and `Model A`, where it is no article.
_LETTER_A = re.compile(r"(?<=[^\W_][-_])[aA](?![^\W_]|-)|(?<=\w )A(?![\w-])")


def terms(text: str) -> Words:
    spellings = list(_RESPELT.values())
    return words(_PHRASE.sub(lambda found: f" {spellings[(found.lastindex or 1) - 1]} ", text))


@lru_cache(maxsize=2**16)
def core(text: str) -> Words:
    """Its words that count."""
    neutral = NEUTRAL - {"a"} if _LETTER_A.search(text) else NEUTRAL
    return tuple(word for word in terms(text) if word not in neutral)

"""What a table's caption and the text about it say of all its cells."""

import re
from dataclasses import dataclass

from rra.base.words import LOWER_IS_BETTER, METRICS, QUALIFIERS, SPLITS, Words, words
from rra.records.paper import Paper, PaperSection, Table

_SPELT = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_COUNTS = {word: n for n, word in enumerate(_SPELT.split(), 1)}
_COUNTS |= {"thirty": 30, "fifty": 50}
_COUNT = rf"(?<![\w.,-])(\d{{1,4}}|{'|'.join(_COUNTS)})"
_RUNS = re.compile(
    rf"(?i){_COUNT}(?: (?:different|independent|random|training|separate|repeated|distinct"
    r"|stratified|train[/-]test))* (?:runs|seeds|trials|repetitions|repeats|splits|restarts"
    r"|initiali[sz]ations|replicat(?:es|ions))\b"
)
_TIMES = re.compile(rf"(?i)\b(?:repeat\w*|r[ua]n)\b([^.]{{0,60}}?){_COUNT} times")
_OF_RUNS = (
    r"\b(?:seeds|runs(?! (?:on|in|with|the|an?|it)\b)|trials|repe(?:at|tition)\w*|restarts|folds"
    r"|replicates|initiali[sz]ations|twice|thrice|cross.?validat\w+|random (?:\S+ )?splits)\b"
    rf"|(?:{_COUNT}|several|multiple|many) times\b(?! (?:as|more|less|\w+er)\b)"
    r"|\b(?:each|every|per|an?other|different) (?:seed|fold|split|trial)\b"
    r"|seed\W+(?:\w+ ){0,3}\d+ ?(?:to|through|and|[-–,]|\.\.+) ?\d"
)
_OF_SUMMARIES = (
    r"(?<!zero[ -])\bmean\b(?![ -](?:squared?|absolute|field))|\b(?:averag|summari[sz]|aggregat)\w+"
    r"|\b(?:avg|medians?|middle|(?:percent|quant|quart)iles?|pooled|combined|trimmed|outliers?"
    r"|discard\w*|exclud\w+|ensembl\w+|smoothed|best|worst|highest|lowest|peak)\b"
)
# A sentence on how often an experiment was run, or on how many values became one.
OF_PROTOCOL = re.compile(f"{_OF_RUNS}|{_OF_SUMMARIES}", re.IGNORECASE)
_TEN = r"(?:10\^\{?([-−]?\d+)\}?|1e([-−]?\d+)|1,?(00[0,]*)(?<!,)(?![\d%]))"
POWER = re.compile(
    rf"(?:(?<![\w)] )(?<!\w)[×x·*]|×|(?:multiplied|scaled) by|units of|\((?=10\^))\s*{_TEN}"
)
_OVER_RUNS = r"(?:of|over|across|among|out of)\b[^.]{0,40}(?:runs|seeds|trials|splits|repetitions)"


@dataclass(frozen=True)
class Protocol:
    metrics: frozenset[str]
    variant: Words  # of its one metric: macro, top 5
    split: str | None
    aggregate: str | None
    runs: int | None
    percent: bool


def sentences_of(paper: Paper) -> list[tuple[PaperSection, str]]:
    return [(section, each) for section, sentences in paragraphs_of(paper) for each in sentences]


def paragraphs_of(paper: Paper) -> list[tuple[PaperSection, list[str]]]:
    """The sentences of each, without listings and the sections on others' work."""
    return [
        (section, re.split(r"(?<=[.!?])(?<!Tab\.) ", " ".join(passage.text.split())))
        for section, passage in paper.passages()
        if not passage.listing and not _is_of_others(section.title)
    ]


def _is_of_others(title: str) -> bool:
    is_own = re.search("(?i)set.?up|method|experiment|protocol|evaluat", title)
    return bool(re.search("(?i)related|background", title)) and not is_own


def citing(text: str) -> set[str]:
    """The numbers of the tables that it names."""
    between = ",? and |, | to |[-–]"
    named = re.findall(rf"(?i)\btab(?:le|\.)s?[ _]?([A-Z]?\d+[a-z]?(?:(?:{between})\d+)*)\b", text)
    spans = re.findall(r"\b(\d\d?)(?: to |[-–])(\d\d?)\b", " ".join(named))
    within = {str(n) for first, last in spans for n in range(int(first), int(last))}
    return within | {number for each in named for number in re.split(between, each)}


def protocol_of(paper: Paper, table: Table) -> Protocol:
    caption = " ".join(table.caption.split())
    sentences = [sentence for _, sentence in sentences_of(paper)]
    about = " ".join(each for each in sentences if table.number in citing(each))
    reporting = " ".join(s for s in sentences if re.search(r"(?i)\b(?:we report|reported)\b", s))
    texts = (caption, about, reporting)
    measuring = next((text for text in texts if _metrics(text)), "")
    said = " ".join(words(measuring))
    metric = "|".join(sorted(_metrics(measuring))) or "$^"
    variant = re.search(rf"\b({'|'.join(QUALIFIERS)}|top \d+)(?: mean)? (?:{metric})\b", said)
    splits = "|".join(SPLITS)
    around = (
        rf"\b({splits})(?: \w+){{0,2}} (?:{metric})\b|\b(?:{metric}) on (?:the |\w+ )?({splits})"
    )
    named = {"".join(groups) for groups in re.findall(around, said)}
    named = (
        set(re.findall(rf"\b({splits}) (?:set|split|data)\b", " ".join(words(caption)))) or named
    )
    counts = (stated_runs(text) for text in (caption, about, " ".join(sentences)))
    near = texts[: 2 if re.search("(?i)mean|rate", caption) else 3]
    return Protocol(
        metrics=_metrics(measuring),
        variant=tuple(variant[1].split()) if variant else (),
        split="test" if "test" in named else min(named) if len(named) == 1 else None,
        aggregate=next(filter(None, (_aggregate(t, _metrics(measuring)) for t in near)), None),
        runs=next((min(found) if len(found) == 1 else None for found in counts if found), None),
        percent=bool(re.search(r"(?<![\d ])%|[^\d ] %|(?i:percent)", caption)),
    )


def _metrics(text: str) -> frozenset[str]:
    """`standard error` and `error bars` are about the spread."""
    return METRICS.intersection(
        words(re.sub(r"(?i)error bars?|\bmaps?\b(?<!mAP)(?-i:(?<!AP))", "", text))
    )


def stated_runs(text: str) -> set[int]:
    found = [*_RUNS.findall(text), *(count for _, count in _TIMES.findall(text))]
    return {_COUNTS.get(count.lower()) or int(count) for count in found} - {0}


def _aggregate(text: str, metrics: frozenset[str]) -> str | None:
    if re.search(r"(?i)\bmedian\b", text) and not re.search(r"(?i)\bmean\b|average", text):
        return "median"
    if found := re.search(rf"(?i)\b(best|max|min)(?:imum)?(?: \w+){{0,2}} {_OVER_RUNS}", text):
        if found[1].lower() == "best" and metrics:
            return "min" if metrics <= LOWER_IS_BETTER else "max"
        return found[1].lower()
    return "mean" if "mean" in words(text) else None


def without_runs(text: str) -> str:
    rest = _RUNS.sub(" ", _TIMES.sub(r" \1 ", text))
    return re.sub(r"(?i)\b(?:(?:random|different) )?seeds\b|\beach experiment\b", " ", rest)


def in_digits(text: str) -> str:
    """`five` as 5, and `10^{-2}` as 1e-2."""
    text = re.sub(
        r"(?:(\d\.?\d*) ?[×·] ?)?10\^\{?[-−](\d+)\}?", lambda m: f"{m[1] or 1}e-{m[2]}", text
    )
    return re.sub(r"[A-Za-z]+", lambda found: str(_COUNTS.get(found[0].lower(), found[0])), text)

"""Whether one labelled number is a claim's: another's, unsure, or sure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rra.base.words import (
    AGGREGATES,
    COSTS,
    COUNTERS,
    METRICS,
    QUALIFIERS,
    SPLITS,
    STEPS,
    is_number,
    words,
)
from rra.drafting.claim import Claim
from rra.drafting.command_doubts import DEMO, doubts_of_command
from rra.drafting.labelled import Labelled
from rra.drafting.labelled.frames import OWN_FOLDERS, logger_in
from rra.drafting.labelled.number import STAMP
from rra.drafting.labels import Label, Layer
from rra.drafting.protocol import without_runs
from rra.drafting.run_doubts import copied, doubts_of, sums_up
from rra.drafting.scale import scale_of
from rra.drafting.settings import DATA, METHOD
from rra.drafting.trial import Trial
from rra.drafting.vocabulary import NARRATIVE, core
from rra.records.plan import Extract

_MEASURES = METRICS | SPLITS | AGGREGATES
_EVAL = frozenset(["eval", "evaluation"])  # a split of its own, unless nearer words say which
_OTHER_SPLIT = re.compile(r"(?i)train|(?<![a-z])(?:val|valid\w*|dev)(?![a-z])")
_PATH = re.compile(r"\S*/\S*[A-Za-z]\S*|\S+\.[A-Za-z]\w{0,4}\b")
_LAST_STEP_OR_DATE = re.compile(r"(?i)\b(?:epoch|step|iter\w*)\W{0,3}(\d+) ?/ ?\1\b|\d[\d_-]{7,}")
# A logger with such a name says which part of the code speaks, and not of what.
_PARTS = frozenset(core("root app core lib util logger logging train trainer evaluator engine"))
_TITLE = re.compile(r"^\W{2}|^[\[#]|:$")
_ALARM = re.compile(r"(?i)warn|\bnot\b|\bonly\b|instead|missing|skip|cached")


@dataclass(frozen=True)
class Candidate:
    trial: Trial
    number: Labelled
    doubts: tuple[str, ...]
    scale: float = 1
    extract: Extract | None = None

    @property
    def sums_up(self) -> bool:
        return sums_up(self.number, self.trial)


class _Another(Exception):
    """The number is plainly another cell's, or no cell's."""


def candidate_for(
    claim: Claim, trial: Trial, number: Labelled, *, is_loose: bool = False
) -> Candidate | None:
    """`is_loose`: one that names no metric is offered too."""
    if claim.shown:
        return _as_shown(claim.shown[1], trial, number)
    try:
        return _Fit(claim, trial, number, is_loose).candidate()
    except _Another:
        return None


def _as_shown(shown: Labelled, trial: Trial, number: Labelled) -> Candidate | None:
    """The README shows the very line, so its words must be the same."""
    if words(number.label) != words(shown.label):
        return None
    doubts = (
        [] if number.is_final and number.repeats == 1 else ["the run prints that line many times"]
    )
    depth = 1 if number.first_context is None and shown.first_context is None else 2
    depth = max(depth, min(len(shown.context), 2))
    if [*map(core, number.context[:depth])] != [*map(core, shown.context[:depth])]:
        doubts.append("the words around it are not those shown")
    if number.unit != shown.unit:
        doubts.append("its unit is not the one shown")
    if trial.route.command.doubt:
        doubts.append(trial.route.command.doubt)
    return Candidate(trial, number, (*doubts, *copied(trial, number)))


class _Fit:
    """Each check yields its doubts. The nearest words decide: label, line, headings, command."""

    def __init__(self, claim: Claim, trial: Trial, number: Labelled, is_loose: bool) -> None:
        self._is_loose = is_loose
        self.claim, self.trial, self.number, self.route = claim, trial, number, trial.runs_as
        self.texts = [
            re.sub(rf"\.[a-z]+$|{OWN_FOLDERS.pattern}|{STAMP}", " ", x) if x == number.source else x
            for x in (number.label, *number.context)
        ]
        self.layers = [Layer.of(text) for text in self.texts]
        self._sums_up = sums_up(number, trial)
        self.named: set[str] = set()  # the words that were taken to name the claim's labels
        self.depths = {label: self._depth(label) for label in claim.labels}
        self.identity = self.named | {word for label in claim.labels for word in label.name.words}
        self.identity -= claim.metric
        self.known = frozenset(self.identity | claim.explains)
        self.own = self.layers[0].words - self.identity

    def _depth(self, label: Label) -> int | None:
        """The nearest layer that names the label or a rival. The command comes after the last."""
        if label.decide(Layer.of(self.number.frame)) == ():
            raise _Another
        for depth, layer in enumerate([*self.layers, self.route.layer(label)]):
            if (said := label.decide(layer)) == ():
                raise _Another
            if said or label.contenders(layer):
                self.named.update(said or ())
                return depth
        return None

    def candidate(self) -> Candidate:
        checks = (
            self._metric,
            self._split,
            self._aggregate,
            self._labels,
            self._words,
            self._remarks,
        )
        doubts = [doubt for check in checks for doubt in check()]
        if not self.number.is_final:
            doubts.append("it is printed many times, and the table does not say which one counts")
        doubts += doubts_of(self.claim, self.trial, self.number)
        doubts += doubts_of_command(self.claim, self.trial, self.known)
        scale, unsure = scale_of(self.claim, self.number, self.trial)
        every = dict.fromkeys([*doubts, *unsure, *self.claim.doubts])
        return Candidate(self.trial, self.number, tuple(every), scale)

    def _metric(self) -> Iterator[str]:
        wanted, is_named = self.claim.metric, self.named & self.layers[0].words
        above = (METRICS & layer.words - self.identity for layer in self.layers[1:3])
        metric = METRICS & self.own or next(filter(None, above), frozenset())
        if self._is_loose and not (metric or is_named):
            yield "its label names no metric"
            return
        if not (metric or is_named) or (wanted and metric and wanted.isdisjoint(metric)):
            raise _Another
        if wanted and metric != wanted:
            yield f"its label does not say just {' '.join(sorted(wanted))}"
        elif not wanted and metric and None in (d for x, d in self.depths.items() if not x.implied):
            raise _Another  # the label that nothing names may be a metric that we do not know
        elif not wanted and not metric <= self.known:
            yield "the table does not name its metric"

    def _split(self) -> Iterator[str]:
        """The nearest that is named. `Training...` above a line is no statement about it."""
        above = (
            text
            for text in self.texts[2:]
            if not re.search(r"(?i)^\W*training\W*\.$|finished|done", text)
        )
        said = (
            [word for word in words(text) if word in (SPLITS | _EVAL) - self.identity]
            for text in (*self.texts[:2], *above)
        )
        nearest, wanted = next(filter(None, said), []), self.claim.split
        split = next(
            (word for word in nearest[::-1] if word in SPLITS), "eval" if nearest else None
        )
        chosen = {
            word
            for each in self.route.settings
            if isinstance(each.value, str)
            for word in core(each.value)
            if core(each.value) == (word,)
        }
        split = split or min(chosen & SPLITS, default=None)
        if len(SPLITS.intersection(words(self.number.label)) - self.identity) > 1:
            yield "its label names two splits"
        if split and split != (wanted or "test"):
            if split == "train" or (wanted and split != "eval"):
                raise _Another
            yield f"it is of the {split} split"
        # Code that knows no other split has only the one that it is tested on.
        elif not split and wanted and (wanted != "test" or _OTHER_SPLIT.search(self.route.code)):
            yield f"it does not say that it is of the {wanted} split"

    def _aggregate(self) -> Iterator[str]:
        """A mean is one only where the paper says so, or gives its runs or a spread."""
        claim, number = self.claim, self.number
        wanted = claim.aggregate
        found = AGGREGATES & (self.own | set(words(number.lead)) - self.identity)
        if found & {"std", "se"} and "mean" not in found and wanted not in found:
            raise _Another
        found -= {"std", "se"} if number.has_spread else set()
        around = AGGREGATES.intersection(core(" ".join([number.afterword, *self._titles()])))
        said = found | (around - {"std", "se"}) | ({"mean"} if number.has_spread else set())
        if other := said - self.identity - {wanted or claim.statistic}:
            yield f"it is a {min(other)}, and the table does not say so"
        elif wanted and not found and claim.statistic != wanted and not number.has_spread:
            yield f"the table gives the {wanted} of several values, and this is one value"
        elif wanted not in (None, "mean") and self._sums_up and not found:
            yield f"the table gives the {wanted} of the runs, and this may be their mean"

    def _titles(self) -> Iterator[str]:
        """The headings above the number and the name of its file, without dates and paths."""
        number = self.number
        for depth, text in enumerate(self.texts[2:]):
            is_file = number.context[depth + 1] == number.source
            is_title = _TITLE.search(text) or (depth == 0 and not text.endswith(("...", "…", "!")))
            if is_file or is_title or number.source not in ("stdout", "stderr"):
                said = _LAST_STEP_OR_DATE.sub(" ", text)
                yield said if is_file else _PATH.sub(" ", said)

    def _labels(self) -> Iterator[str]:
        """Each label must be named, and by a text that has no word of its own."""
        above, unnamed = self.number.first_context, []
        for label, depth in self.depths.items():
            if depth is None:
                unnamed += [] if label.implied else [repr(label.text)]
                continue
            is_output = depth < len(self.layers)
            texts = [self.texts[depth]] if is_output else self._command_texts()
            whole = self.layers[depth] if is_output else self.route.layer(label)
            also = self.claim.beside | NARRATIVE if is_output else NARRATIVE
            plain = Layer.of(*(text for text in texts if not self._strange(text, also)))
            if not (label.decide(plain) and label.decide(whole)):
                yield f"what names {label.text!r} has other words too"
            others = (
                other for other in self.claim.labels if not (other is label or other.is_condition)
            )
            if not label.is_condition and any(
                rival.forms == label.name.forms
                for other in others
                for rival in (other.name, *other.rivals)
            ):
                yield f"{label.text!r} labels both a row and a column"
            is_headed = above is not None and 1 < depth < len(self.layers)
            if is_headed and all(label.decide(Layer.of(text)) is None for text in above or ()):
                yield "its name may be printed after it, not before"
        if unnamed:
            more = " and more" if unnamed[3:] else ""
            yield f"nothing in the command or the output names {', '.join(unnamed[:3])}{more}"

    def _command_texts(self) -> list[str]:
        """A default names nothing under a name that the cell lacks, as `--teacher resnet` does."""
        texts = [*self.route.names, *self.route.facts]
        for each in (each for each in self.route.settings if each.is_heard):
            selects = each.is_given or each.selects
            is_text = isinstance(each.value, str)
            texts += [f"{each.name} {each.text}"] if is_text else []
            texts += [each.text] if selects or not is_text else []
        return texts

    def _strange(self, text: str, also: frozenset[str] = frozenset()) -> list[str]:
        """Its words that neither the cell nor the way of measuring explains."""
        if self._sums_up:
            text = re.sub(r"(?i)\b\d+[ -](?:folds?|episodes)\b", " ", without_runs(text))
        text = re.sub(r"(?i)\bseed\W{0,3}\d+|\d\.\d+ ?m?s\b", " ", text)
        return [word for word in core(text) if word not in self.known | _MEASURES | also]

    def _words(self) -> Iterator[str]:
        """Every word of its label, its line, its titles and its file must be explained."""
        number, claim = self.number, self.claim
        selectors = (s for s in self.route.settings if s.selects and s.is_heard)
        chosen = frozenset(word for each in selectors for word in core(each.text))
        strange = self._strange(number.label, chosen - claim.beside)
        strange += self._strange(number.lead, chosen | STEPS | {"done", "finished"})
        around = NARRATIVE | chosen | claim.beside | COSTS | COUNTERS | QUALIFIERS | {"cost"}
        strange += self._strange(self.texts[1], around) if number.is_final else []
        strange += [word for text in self._titles() for word in self._strange(text, around)]
        strange += self._strange(number.afterword, NARRATIVE)
        logger = logger_in(number.frame)
        module = re.escape(logger.rpartition(".")[2])
        is_module = re.search(rf"(?m)^\s*(?:from|import) .*\b{module}\b", self.route.code)
        strange += [] if is_module else self._strange(logger, NARRATIVE | _PARTS | chosen)
        splits = SPLITS.intersection((*core(number.afterword), *{"validation"} & {*core(logger)}))
        strange += sorted(splits - self.known - {claim.split or "test"})
        if strange:
            yield f"the output also says {' '.join(list(dict.fromkeys(strange))[:5])!r}"

    def _remarks(self) -> Iterator[str]:
        """Whatever else the run says counts if it warns, selects, or has a word of the paper's."""
        claim = self.claim
        theirs = (claim.prose.words | claim.elsewhere) - COSTS - COUNTERS - claim.beside
        for line in self.trial.remarks:
            if "Namespace(" in line or not COSTS.isdisjoint(words(line.partition(":")[0])[-1:]):
                continue
            key = re.match(r"\W*(?:(?i:using|loading) )?(\w+)\s*[:=]\s*[A-Za-z]", line)
            selects = key and (DATA.fullmatch(key[1]) or METHOD.fullmatch(key[1]))
            said = [
                w
                for w in self._strange(_PATH.sub(" ", line), claim.beside | NARRATIVE)
                if not is_number(w)
            ]
            is_of_others = any(
                label.contenders(Layer.of(line))
                for label, depth in self.depths.items()
                if depth is None or depth >= len(self.layers)
            )
            is_setting = re.search(r"[:=]\s*[-+]?\.?\d", line) and not claim.elsewhere.intersection(
                said
            )
            is_papers = theirs.intersection(said) and not is_setting
            if is_of_others or (
                said and (selects or is_papers or DEMO.search(line) or _ALARM.search(line))
            ):
                yield f"the run also says {re.sub(r'[0-9]', '#', line[:60])!r}"
                return

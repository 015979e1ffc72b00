"""What papers call each setting."""

import re
from dataclasses import dataclass
from functools import cached_property

_NEVER = "(?!)"


@dataclass(frozen=True)
class Term:
    name: str
    called: str = _NEVER  # "<called> of 3"
    counted: str = _NEVER  # "3 <counted>"
    least: float = 0
    most: float = 1e12
    whole: bool = False

    @cached_property
    def before(self) -> re.Pattern[str]:
        count = rf"(?:number|no\.|#|count) ?(?:of )?(?:training |the )?(?:{self.counted})"
        listed = rf"(?:{self.counted})(?= ?[:=]| \(\S+\) ?[:=])"
        return re.compile(rf"(?i)(?<![\w^{{])(?<![^\W\d]_)(?:{self.called}|{count}|{listed})(?!\w)")

    @cached_property
    def after(self) -> re.Pattern[str]:
        return re.compile(rf"(?i)(?:{self.counted})(?!\w)")

    def allows(self, value: float) -> bool:
        return self.least <= value <= self.most and (not self.whole or value == int(value))


def _count(name: str, called: str, counted: str, most: float = 1e12, least: int = 1) -> Term:
    return Term(name, called or _NEVER, counted or _NEVER, least, most, whole=True)


_SIZE = r"(?:sizes?|dimensions?|dimensionality|dims?|widths?)"
L2 = r"(?:L|ℓ)[-_^ ]?\{?[2₂]\}?"
TERMS = (
    Term("learning rate", r"learning[- _]?rates?|lr", least=1e-12, most=100),
    _count("epochs", r"max(?:imum|\.)?[ _]epochs?|epoch (?:count|budget)", r"epochs?"),
    _count(
        "iterations",
        r"max(?:imum|\.)?[ _]iter(?:ation)?s?",
        r"iterations|(?:training|gradient|optimi[sz]ation|update|SGD|descent) steps|steps",
    ),
    _count(
        "batch size",
        r"(?:mini[- ]?)?batch[- _]?sizes?|(?:mini[- ]?)?batch(?:es)?(?= of )",
        r"(?:samples|examples|images|sequences|points) (?:per|in each) (?:mini-?)?batch",
    ),
    Term(
        "weight decay",
        rf"weight[- _]?decay|{L2}[- ](?:weight )?(?:regulari[sz](?:ation|er)|penalty|decay)",
        most=1000,
    ),
    Term("momentum", r"(?<!total )(?<!angular )momentum(?! of the)", most=1),
    Term("dropout", r"drop[- ]?out", most=0.99),
    _count(
        "hidden size",
        rf"hidden[- _](?:layer |state |unit )?{_SIZE}|{_SIZE} of (?:the |each )?hidden \w+"
        r"|hidden layers?(?= (?:of|with|has|have) )",
        r"hidden (?:units|neurons|nodes|dimensions|features|channels)"
        r"|dimensional hidden \w+",
        least=2,
    ),
    _count(
        "embedding size",
        rf"embedding[- _]{_SIZE}|{_SIZE} of (?:the )?embeddings?|embeddings(?= of {_SIZE})",
        r"(?:dimensional|dim|d) (?:\w+ )?embeddings?",
        least=2,
    ),
    _count(
        "latent size", rf"latent[- _](?:space )?{_SIZE}", r"dimensional latent|latent dimensions"
    ),
    _count("heads", "", r"(?:(?:self-)?attention )?heads?", 256),
    _count("patience", r"patience", "", 1e6),
    Term(
        "warm-up",
        r"warm(?:ed|s)?[- ]?up(?: (?:steps|epochs|iterations|period|phase|ratio))?",
        r"warm[- ]?up (?:steps|epochs|iterations)|(?:steps|epochs?"
        r"|iterations) of (?:\w+ )?warm-?up",
    ),
    Term(
        "gradient clipping",
        r"gradient[- ](?:norm )?clipping|clip(?:ping|ped|s)? (?:the |all )?gradients?(?: norms?)?"
        r"|gradients?(?: norms?)? (?:(?:are|is|were|was) )?clipped|max(?:imum)? gradient norm",
    ),
    Term("label smoothing", r"label[- ]smooth(?:en)?ing", most=1),
    Term("temperature", r"temperature", least=1e-9, most=1000),
    Term("discount", r"discount(?: factor| rate)?", most=1),
    _count("neighbours", "", r"(?:nearest[- ])?neighbou?rs|NN", 1e4),
    _count("components", "", r"(?:principal|PCA|mixture|Gaussian) components", 1e5),
    _count("clusters", "", r"clusters|centroids", 1e6),
    _count("trees", "", r"(?:decision )?trees|estimators|boosting rounds", 1e6),
    _count("folds", "", r"fold(?= cross[- ]?valid| CV\b)|folds", 1e3),
)

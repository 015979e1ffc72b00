"""Techniques that a paper may say it uses, with the words for each in papers and in code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rra.checks.alignment.settings.stated import Mention
from rra.checks.alignment.settings.vocabulary import L2


@dataclass(frozen=True)
class Technique:
    name: str
    said: str  # words of a paper that surely are it
    hinted: str  # anything in a paper that might be it
    trace: str  # anything in a name of the code that might be it, or a library that may do it
    calls: str = "(?!)"  # functions that surely are it


_MODELS = r"torchvision|timm|transformers|applications|hub|resnet|pretrained"
_TRAINERS = r"trainer|fastai|fairseq|allennlp|mmcv|detectron2|stable_baselines|transformers"
TECHNIQUES = (
    Technique(
        "early stopping",
        r"early[- ]stop\w*|stop(?:ped|s|ping)? (?:\w+ )?early",
        r"early[- ]stop|patience|stop\w* (?:\w+ ){0,2}(?:early|if|when|once)",
        r"early|patience|no_?improv|stop|bad_|stale|wait|since_|plateau|no_change|best|^break$",
        r"EarlyStop\w*",
    ),
    Technique(
        "weight decay",
        rf"weight[- ]decay|{L2}[- ](?:regulari[sz]ation|penalty)",
        r"weight[- _]decay|regulari[sz]|\b[Lℓ][-_^ ]?\{?2|ridge|penalty|AdamW",
        r"decay|l2|wd|lam|reg(?!ist|ion)|penal|ridge|alpha|adamw|shrink|sklearn|xgboost",
    ),
    Technique(
        "gradient clipping",
        r"gradient[- ](?:norm )?clipping|clip\w* (?:the |all )?gradients?"
        r"|gradients?(?: norms?)? (?:(?:are|is|were|was) )?clipped",
        r"\bclip|gradient norm",
        rf"clip|clamp|max_?(?:grad_?)?norm|grad_?norm|{_TRAINERS}",
        r"clip_grad_\w+|clip_by_(?:global_)?norm",
    ),
    Technique("warm-up", r"warm(?:ed)?[- ]?up", r"warm", rf"warm|cycle|ramp|noam|burn|{_TRAINERS}"),
    Technique(
        "learning-rate schedule",
        r"(?:learning[- ]rate|lr) (?:schedul\w+|decay|anneal\w+)"
        r"|cosine (?:learning[- ]rate )?(?:anneal\w+|decay|schedul\w+)|step decay",
        r"schedul|decay|anneal|cosine|plateau|reduc|divid|decreas|halv|lower|multipl|\bdrop",
        r"sched|(?<!weight_)decay|anneal|cos|milestone|plateau|adjust|param_groups|warm|[a-z]LR$"
        rf"|lr_|_lr|halve|{_TRAINERS}",
        r"(?:(?:Multi)?Step|Exponential|OneCycle|Cyclic)LR|Cosine(?:Annealing|Decay)\w*",
    ),
    Technique("label smoothing", r"label[- ]smooth(?:en)?ing", r"smooth", r"smooth"),
    Technique(
        "augmentation",
        r"data[- ]augmentation|random(?:ly)? (?:horizontal(?:ly)? )?(?:flip|crop)\w*",
        r"augment|flip|crop|jitter|rotat",
        r"aug|flip|crop|jitter|rotat|mirror|cutout|transform(?!er)|DataGenerator|shift|noise|roll",
        r"Random(?:\w*Crop|\w+Flip|Rotation|Affine|Erasing)|ColorJitter|(?:Auto|Rand)Augment",
    ),
    Technique(
        "dropout",
        r"drop-?out",
        r"drop-? ?out",
        rf"drop(?!_last|na)|keep_?prob|bernoulli|binomial|{_MODELS}",
        r"Dropout(?:[123][dD])?",
    ),
    Technique(
        "batch normalisation",
        r"batch[- ]?norm(?:ali[sz]ation)?",
        r"batch[- ]?norm|\bBN\b|ResNet|DenseNet|VGG|normali[sz]ation layer",
        rf"batch_?norm|(?<![a-z])bn|norm_?layer|running_mean|{_MODELS}",
        r"BatchNorm\w*",
    ),
    Technique("mixup", r"mix-?up", r"mix-?up", r"mix"),
)

_USES = re.compile(
    r"(?i)\b(?:us(?:e[sd]?|ing)|appl(?:y|ie[sd]|ying)|employ\w*|adopt\w*|add(?:s|ed)?|includ\w+"
    r"|perform(?:ed)?|with|followed by|we (?:clip|stop|warm)\w*"
    r"|(?:is|are|was|were) (?:\w+ly )?\w+ed)\b"
)
_NEGATED = re.compile(r"(?i)\b(?:no|not|without|neither|nor|never|disabl\w+|omit\w*|off)\b|n't\b")


def techniques_in(text: str) -> Iterator[Mention]:
    """Those that a sentence says are used. With any word of denial in it, there are none."""
    for technique in () if _NEGATED.search(text) else TECHNIQUES:
        for found in re.finditer(rf"(?i)(?<![\w-])(?:{technique.said})(?!\w)", text):
            is_passive = re.match(r".{0,40}\b(?:used|applied)", text[found.end() :])
            if is_passive or _USES.search(text[: found.end()]):
                yield Mention(technique.name, (True,), found.start(), found.end())

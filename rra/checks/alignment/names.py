"""What code calls each setting that rules compare."""

import re
from functools import lru_cache

from rra.codebase.identifiers import snake

_N = r"(?:(?:n|num|nb|no|number_of|max|total)_?)?"
_SIZE = r"(?:size|dim|dimension|units)s?"

IDENTIFIERS = {
    "learning rate": r"(?:(?:base|init|initial)_?)?(?:lr|l_?rate|learn(?:ing)?_?rate)(?:_init)?",
    "epochs": rf"{_N}(?:train(?:ing)?_)?epochs|(?:n|num|nb|max|total)_?epoch",
    "iterations": rf"{_N}train(?:ing)?_(?:iters|iterations|steps)|{_N}iterations",
    "batch size": r"(?:train_)?(?:mini_?)?batch_?(?:size|sz)|bs|bsz",
    "weight decay": r"weight_?decay|wd",
    "momentum": r"momentum",
    "dropout": r"drop_?out(?:_?(?:rate|p|prob|ratio))?",
    "hidden size": rf"(?:n|num|dim|d)_?hid(?:den)?(?:_units)?|hid(?:den)?_?{_SIZE}|hidden",
    "embedding size": rf"emb(?:ed|edding)?_?{_SIZE}",
    "latent size": rf"latent_?{_SIZE}",
    "heads": r"(?:n|num|nb)_?(?:attention_)?heads?|heads",
    "patience": r"(?:early_?stop(?:ping)?_)?patience",
    "gradient clipping": r"grad(?:ient)?_?clip(?:ping)?|clip_?grad(?:_norm)?|max_grad_norm",
    "label smoothing": r"label_?smoothing",
    "temperature": r"temperature",
    "discount": r"discount(?:_(?:factor|rate))?",
    "neighbours": r"(?:(?:n|num|k)_)?neighbou?rs",
    "components": r"(?:n|num|pca)_components",
    "clusters": r"(?:n|num)_clusters",
    "trees": r"(?:n|num)_(?:trees|estimators)",
    "folds": r"(?:(?:n|num|k|cv)_?)?folds",
}
_CATEGORIES = {
    "architecture": (
        "hidden size",
        "embedding size",
        "latent size",
        "heads",
        "batch normalisation",
    ),
    "training procedure": ("learning-rate schedule", "warm-up", "early stopping", "patience"),
    "objective": ("label smoothing",),
    "data": ("augmentation", "mixup"),
    "evaluation procedure": ("folds",),
}


def is_name_of(setting: str, name: str) -> bool:
    return bool(re.fullmatch(IDENTIFIERS[setting], snake(name)))


@lru_cache(maxsize=50_000)
def settings_within(name: str) -> tuple[str, ...]:
    """`disc_lr` and `lr` both have the learning rate in their name."""
    plain = snake(name)
    return tuple(
        s for s, way in IDENTIFIERS.items() if re.search(rf"(?:^|_)(?:{way})(?:_|$)", plain)
    )


def category(setting: str) -> str:
    named = (name for name, settings in _CATEGORIES.items() if setting in settings)
    return next(named, "hyperparameters")

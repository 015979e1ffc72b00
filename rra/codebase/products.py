"""Which shipped files are saved products of the authors' own runs, and not plain input."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from rra.codebase.filenames import is_code
from rra.codebase.identifiers import words
from rra.codebase.revision import Revision
from rra.codebase.written import written_paths


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_INPUT_FOLDERS = _set("data dataset datasets input inputs raw corpus")
_OUTPUT_FOLDERS = _set(
    "result results output outputs out log logs runs checkpoint checkpoints ckpt ckpts cache "
    "cached predict prediction predictions preds saved pretrained weights wandb mlruns"
)
_PRODUCT_NAMES = _set("prediction predictions preds checkpoint ckpt cache cached")
_RESULT_NAMES = _set("result results metrics scores")  # also the names of tables of data
_SETTINGS = _set(
    "config configs conf cfg args params hparams hyperparams hyperparameters settings opts options "
    "tuning tuned"
)
_OF_SETTINGS = _set("best default model train training run")
_SETTING_SUFFIXES = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".gin")
_SAVED_SUFFIXES = (".pkl", ".pickle", ".npy", ".npz", ".pt", ".joblib", ".rds", ".mat")
_CHECKPOINT_SUFFIXES = (".pth", ".ckpt", ".safetensors", ".keras", ".onnx")
_NO_DATA = (".pyc", ".so", ".pxd", ".pyi", ".mplstyle", ".ttf")


def is_setting(path: str) -> bool:
    """Code may save its settings, or the best of a search for them, and they are still input."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    stem, nearest = words(name), words(posixpath.basename(folder))
    if stem & _SETTINGS and stem <= _SETTINGS | _OF_SETTINGS:
        return True
    is_result = (stem | words(folder)) & (_OUTPUT_FOLDERS | _RESULT_NAMES)
    return not is_result and bool(nearest & _SETTINGS or path.endswith(_SETTING_SUFFIXES))


def may_be_data(path: str) -> bool:
    return not is_code(path) and not path.endswith(_NO_DATA) and ".egg-info/" not in path


def rewritten(code: Revision, writers: Iterable[str], reads: Iterable[str]) -> list[str]:
    """Of the files that a run read, those that its own code writes by their names."""
    if not (paths := [path for path in reads if may_be_data(path)]):
        return []
    patterns = {each.pattern() for each in written_paths(code, writers) if not each.is_vague}
    return list(filter(re.compile("|".join(patterns)).fullmatch, paths))


class Products:
    def __init__(self, code: Revision) -> None:
        self._code = code

    def among(self, reads: Iterable[str]) -> list[str]:
        """Of the files that a run read: those that the code writes, or that lie among outputs."""
        paths = list(reads)
        homes = {posixpath.dirname(path) for path in paths if is_code(path)}
        return [
            path
            for path in paths
            if may_be_data(path) and not is_setting(path) and self._is_product(path, homes)
        ]

    def _is_product(self, path: str, homes: set[str]) -> bool:
        kind = _kind_of_folder(posixpath.dirname(path), homes)
        stem = words(posixpath.splitext(posixpath.basename(path))[0])
        if kind == "output" or path.endswith(_CHECKPOINT_SUFFIXES):
            return True
        if stem & _PRODUCT_NAMES or (stem & _RESULT_NAMES and path.endswith(_SAVED_SUFFIXES)):
            return True
        sure, vague = self._written
        return bool(sure.fullmatch(path) or (kind != "input" and vague.fullmatch(path)))

    @cached_property
    def _written(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        written = written_paths(self._code, self._code.tree)
        sure, vague = (
            re.compile("|".join({each.pattern() for each in written if each.is_vague == is_vague}))
            for is_vague in (False, True)
        )
        return sure, vague


def is_among_outputs(folder: str) -> bool:
    return _kind_of_folder(folder, set()) == "output"


def _kind_of_folder(folder: str, homes: set[str]) -> str | None:
    """By the nearest name that tells. A folder with the running code in it tells nothing."""
    while folder and not any(f"{home}/".startswith(f"{folder}/") for home in homes):
        folder, name = posixpath.split(folder)
        if words(name) & _OUTPUT_FOLDERS:
            return "output"
        if words(name) & _INPUT_FOLDERS:
            return "input"
    return None

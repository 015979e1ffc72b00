"""Whether what the paper says of a dataset or a method is said of this command."""

import posixpath
import re
from collections.abc import Iterable

from rra.checks.alignment.settings import Stated
from rra.checks.alignment.settings.scopes import is_label
from rra.codebase.parameters import Interface

_END = r")(?:[_.]?(?:name|type|id|str))?$"
_DATA = re.compile(r"(?i)(?:^|[_.])(?:data_?set|data|task|env|benchmark|corpus|problem" + _END)
_METHOD = re.compile(r"(?i)(?:^|[_.])(?:model|method|arch\w*|algo\w*|net|classifier|variant" + _END)
_FILLER = re.compile(r"(?i)train|main|run|config\w*|default|src|scripts?|experiments?")


class CommandScope:
    """The datasets and methods that a command is about."""

    def __init__(self, interface: Interface, about: Iterable[str], title: str) -> None:
        own, others = set(about), set()
        for each in interface.parameters:
            if _DATA.search(each.name) or _METHOD.search(each.name):
                own.add(_stem(value) if isinstance(value := interface.value(each), str) else "")
                others |= set(map(str, each.choices))
        configs = (each.path for each in interface.parameters if each.kind == "config")
        own |= {part for path in {interface.script or "", *configs} for part in _parts(path)}
        self.labels = own | others  # for the paper's reader to look for
        self._own = set(map(_plain, own)) - {""}
        # Code that offers no choice of method runs the one that the title begins with.
        has_methods = any(_METHOD.search(each.name) for each in interface.parameters)
        self._method = "" if has_methods else _plain(re.split(r"[: ]", title)[0])

    def names(self, stated: Stated) -> int:
        """How many of the things that it is said of are this command's."""
        groups = (*stated.groups, *stated.context)
        return sum(any(_plain(label) in self._own for label in group) for group in groups)

    def fits(self, stated: Stated) -> bool:
        """Whether it is said of nothing else. A label must be the command's word for word."""
        known = {*self._own, self._method}
        groups = (*stated.groups, *stated.context)
        return all(any(_plain(label) in known for label in group) for group in groups)


def _plain(label: str) -> str:
    return re.sub(r"\(ours\)|\[.*?\]|[^\w+]|_", "", label.lower())


def _stem(text: str) -> str:
    return re.sub(r"\.[a-z]{1,5}$", "", posixpath.basename(text.rstrip("/")))


def _parts(path: str) -> set[str]:
    """`exp/train_cifar10.py` is about "cifar10"."""
    steps = [*path.split("/")[:-1], _stem(path)]
    cores = ["_".join(w for w in re.split(r"[-_]", s) if not _FILLER.fullmatch(w)) for s in steps]
    return set(filter(is_label, cores))

"""Hide a run's values from someone who may yet choose among them.

An extract is tried on a copy of the output with made-up digits. On the real one, whether
`acc: (0\\.8\\d*)` matches would tell the value, digit by digit.
"""

import os
import random
import re
from collections.abc import Callable
from pathlib import Path

from rra.base.files import decode
from rra.base.layout import Layout
from rra.base.untrusted import UntrustedFolder
from rra.base.words import COUNTERS, METRICS, words
from rra.codebase.filenames import CODE_SUFFIXES
from rra.extract import find_paths, with_seed
from rra.extract.lines import as_text
from rra.extract.listings import FOLDER, SUFFIX
from rra.pipeline.trying.no_value import is_no_value
from rra.records.ledger import RunEntry
from rra.records.plan import Extract

_DECIMAL = re.compile(r"\d*\.\d+")
# A whole number that is part of a name, as in top-1 or cifar10, is none. `m` ends a colour code.
_NUMBER = re.compile(
    rf"{_DECIMAL.pattern}|(?:(?<![\w.@\[;])(?<![^\W\d]-)|(?<=\dm)|(?<=[^\x1b][\[;]))\d+"
)
_LABEL = re.compile(r"([^\W\d]\w*)[\"']?[ \t]*([:=]?)[ \t\"'\[-]*$")
_SETTINGS = (*CODE_SUFFIXES, ".yaml", ".yml", ".cfg", ".ini")
_LONGEST_SETTING = 3  # digits, without the zeros at either end


def shape(text: str) -> str:
    """Its leading zeros stay, since they tell a fraction from a percentage."""
    return re.sub(
        r"(0?\.0*(?=[\d#]))?([\d.#]+)", lambda n: (n[1] or "") + re.sub(r"\d", "#", n[2]), text
    )


class Mask:
    """Spares the numbers that label a result: counters, and those of the command and the code."""

    def __init__(self, layout: Layout, run: RunEntry) -> None:
        src = UntrustedFolder(layout.src)
        code = (src.read(path, 2**20) for path in run.shipped_reads if path.endswith(_SETTINGS))
        found = {number for text in code for number in _NUMBER.findall(decode(text or b""))}
        short = {n for n in found if len(n.replace(".", "").strip("0")) <= _LONGEST_SETTING}
        self._settings = short | set(_NUMBER.findall(run.command))
        self._random = random.Random(0)

    def _is_value(self, found: re.Match[str]) -> bool:
        number, text = found[0], found.string
        if text.startswith(".#", found.end()):  # the zero of a value that is masked already
            return False
        before = _LABEL.search(text[max(found.start() - 30, 0) : found.start()])
        label = words(before[1])[-1:] if before else ()
        if not METRICS.isdisjoint(label) or label == ("score",):
            return True
        if is_no_value(found):
            return False
        if number in self._settings or ("." not in number and not COUNTERS.isdisjoint(label)):
            return False
        is_last = text[found.end() : found.end() + 1] in "\r\n%"
        return len(number) > 1 or is_last or bool(before and before[2])

    def _replaced(self, text: str, by: Callable[[str], str], what: re.Pattern[str]) -> str:
        return what.sub(lambda found: by(found[0]) if self._is_value(found) else found[0], text)

    def _made_up(self, number: str) -> str:
        form = shape(number)
        for _ in range(20):
            made = re.sub("#", lambda _: self._random.choice("123456789"), form)
            if made not in self._settings:
                break
        return made

    def text(self, text: str) -> str:
        return self._replaced(text, shape, _NUMBER)

    def name(self, path: str) -> str:
        """A checkpoint may have its score in its name."""
        return self._replaced(path, shape, _DECIMAL)

    def copy(self, origin: Path, target: Path) -> None:
        with origin.open("rb") as raw, as_text(raw) as text, target.open("wb") as out:
            while lines := text.readlines(2**20):
                out.write(self._replaced("".join(lines), self._made_up, _NUMBER).encode())


class MaskedCopy:
    """A run's folder again in `folder`. A file stays empty until an extract may read it."""

    def __init__(self, origin: Path, run: RunEntry, mask: Mask, folder: Path) -> None:
        self._origin, self._run, self._mask, self.folder = origin, run, mask, folder
        self._unfilled = {mask.name(name): name for name in run.outputs}
        for name in self._unfilled:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()

    def prepare(self, extract: Extract, workdir: str, stop: str | None) -> None:
        wanted = ["status.json", *(("stdout.log", "stderr.log") if stop else ())]
        if not extract.file:
            wanted.append(f"{extract.stream}.log")
        else:
            pattern = os.path.join(workdir, with_seed(extract.file, self._run.seed))
            for path in find_paths(self.folder / "files", pattern):
                wanted += self._texts_for(
                    path.relative_to(self.folder / "files").as_posix(), extract
                )
        for name in wanted:
            if real := self._unfilled.pop(name, None):
                self._mask.copy(self._origin / real, self.folder / name)

    def _texts_for(self, path: str, extract: Extract) -> list[str]:
        """The listings of this path, of those below it and above it. Else the file itself."""
        sources = {
            name: name.removeprefix(f"{FOLDER}/").removesuffix(SUFFIX) + "/"
            for name in self._unfilled
            if name.startswith(f"{FOLDER}/") and not extract.pattern
        }
        own = f"{path}/"
        listings = [
            n for n, each in sources.items() if own.startswith(each) or each.startswith(own)
        ]
        is_listed = (self.folder / FOLDER / (path + SUFFIX)).exists() and not extract.pattern
        return listings if is_listed else [*listings, f"files/{path}"]

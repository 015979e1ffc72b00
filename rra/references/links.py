"""The GitHub repositories that a paper gives as its own."""

import re
from collections.abc import Iterable, Iterator

from rra.references.entries import letters, words

_LINK = re.compile(
    r"(?i)(?<![\w.])(?:www\.)?github\. ?com/ ?([a-z\d][\w-]*)/ ?([\w.-]*\w(?:- \w[\w.-]*)?)"
)
_SENTENCE = re.compile(r"(?<!\bal)(?<!\be\.g)[.!?] (?=[A-Z])")
_CODE = r"(?:codes?|codebase|implementations?|software|source|scripts)"
_OWN = re.compile(
    rf"(?i)\bour (?:[\w-]+ ){{0,3}}{_CODE}\b"
    r"|\bwe (?:\w+ ){0,2}(?:release|open-source|provide|make)"
    rf"|\b{_CODE}\b.{{0,120}}\b(?:available|released|found|hosted)\b|\b{_CODE}(?: at|:)"
    r"|\breproduc\w+ (?:all |of )*(?:our|the)\b"
)
_SOURCE = re.compile(  # "our code is based on …" links what it is based on
    r"(?i)\b(?:based (?:up)?on|buil[dt]s? (?:up)?on|extends?|adapt(?:s|ed)|borrow\w+|taken from)\b"
    r"(?!.*\band\b.*\b(?:available|released)\b)"
)
_OTHERS = re.compile(
    r"(?i)\b(?:their|authors['’]|author['’]s|baselines?|original|official|provided by"
    r"|we used?|using)\b"
)


def linked(title: str, front: Iterable[str], body: Iterable[str]) -> list[str]:
    """As `owner/name`, the likeliest first. `front` is the abstract and arXiv's comment."""
    worth: dict[str, int] = {}
    for is_front, texts in ((True, front), (False, body)):
        for name, sentence in (each for text in texts for each in _links(text)):
            if _SOURCE.search(sentence[-100:]) and not is_named(name, title):
                continue
            is_ours = bool(re.search(r"(?i)\bour\b", sentence) and _OWN.search(sentence))
            is_others = bool(_OTHERS.search(sentence)) and not is_ours
            signs = [is_front, is_ours, bool(_OWN.search(sentence)), is_named(name, title)]
            worth[name] = max(worth.get(name, 0), sum(signs) - is_others - (is_others > is_front))
    return sorted((name for name in worth if worth[name] > 0), key=lambda name: -worth[name])


def is_named(repository: str, title: str) -> bool:
    """Whether it is called by the title's head, or by its initials."""
    name, head = letters(repository.rpartition("/")[2]), title.partition(":")[0]
    return len(name) > 2 and name in (letters(head), "".join(word[0] for word in words(head)))


def _links(text: str) -> Iterator[tuple[str, str]]:
    """Each with the words before it in its sentence."""
    flat = " ".join(text.split())
    for found in _LINK.finditer(flat):
        sentence = _SENTENCE.split(flat[max(found.start() - 300, 0) : found.start()])[-1]
        name = found[2].replace(" ", "").rstrip(".").removesuffix(".git")
        yield f"{found[1]}/{name}", _LINK.sub("", sentence)


def hidden_links(source: str) -> Iterator[str]:
    """The lines of LaTeX whose `\\href` prints other words than its address."""
    for line in source.split("\n"):
        line = re.split(r"(?<!\\)%", line)[0]
        if re.search(r"\\href\{[^}]*github\.com", line):
            yield re.sub(r"\\[A-Za-z]+|[{}]", " ", line).replace("\\", "")

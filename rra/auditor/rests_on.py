"""What a value rests on: the saved products of the authors that its runs read."""

import re
from collections.abc import Iterator

from rra.auditor.constants import computes
from rra.auditor.emission import Emission
from rra.auditor.numbers import LARGEST_SEARCHED, NUMBER, TaskNumbers, unpacked
from rra.auditor.shipped import MOST_FILES, likeliest_first
from rra.auditor.suspicions import SuspectedViolation
from rra.auditor.traced_task import TracedTask
from rra.base.files import decode, encoding_of
from rra.base.units import listed
from rra.base.words import METRICS, words
from rra.codebase.products import is_setting, may_be_data
from rra.records.results import SHIPPED_RESULT
from rra.verdict.overrides import unlisted

# Words that name a result, and never a column of ordinary data.
_RESULT_WORDS = METRICS - {
    *("loss", "error", "return", "reward", "hit", "map", "em", "ap", "success", "precision"),
    *("correlation", "likelihood", "purity", "dice", "meteor", "rouge", "sensitivity", "fid"),
}
_PROSE = (".md", ".rst", ".tex")
_KEY = re.compile(r"""([A-Za-z][\w .@-]{0,40})["']?\s*[:=]\s*\[?\s*-?\.?\d""")
_FEW = 2  # numbers: such a file is a value and its spread, and no data


def rests_on(emission: Emission, task_numbers: TaskNumbers, products: list[str]) -> list[str]:
    """`products` are known as such from the code. Other files are, if they hold the result."""
    traced, known = emission.traced, set(products)
    others = [path for path in traced.reads if path not in known and may_be_data(path)]
    holding = [p for p in likeliest_first(others)[:MOST_FILES] if _holds(emission, task_numbers, p)]
    return sorted({*products, *holding} - traced.stored.remade.get(traced.experiment.id, set()))


def _only_fetches(emission: Emission) -> bool:
    return bool(emission.slots) and not computes(emission, emission.reach)


def _holds(emission: Emission, task_numbers: TaskNumbers, path: str) -> bool:
    traced = emission.traced
    content = unpacked(traced.stored.read(traced.stored.in_src(path), LARGEST_SEARCHED) or b"")
    if not encoding_of(content):
        return False
    text = decode(content)
    if _only_fetches(emission) and any(task_numbers.in_text(text, 2)):
        return True
    if path.endswith(_PROSE) or is_setting(path):
        return False
    if traced.cited.quote != traced.cited.token and traced.cited.quote in text:
        return True
    if len(text) < 200 and len(NUMBER.findall(text)) <= _FEW and any(task_numbers.in_text(text, 3)):
        return True
    return _lists_metric(traced, text)


def _lists_metric(traced: TracedTask, text: str) -> bool:
    """Whether a column or a key has the name of the very metric that the task is about."""
    wanted = {*traced.label, *words(traced.task.metric or "")} & _RESULT_WORDS
    head, _, rest = text[:4000].partition("\n")
    is_table = re.search("[,;\t]", head) and re.search(r"\d\.\d", rest.partition("\n")[0])
    names = [*_KEY.findall(text[:4000]), *([head] if is_table else [])]
    return any(not wanted.isdisjoint(words(name)) for name in names)


def shipped_results(
    emission: Emission, task_numbers: TaskNumbers, paths: list[str]
) -> Iterator[SuspectedViolation]:
    traced, stored = emission.traced, emission.traced.stored
    others = unlisted(stored.plan, traced.experiment, paths)
    if unsaid := [path for path in paths if path not in traced.result.rests_on]:
        message = f"The runs read {listed(unsaid, 3)}, saved by the authors; the result omits that."
        yield SuspectedViolation(
            SHIPPED_RESULT, "copied", message, (stored.in_src(unsaid[0]), None)
        )
    if not others and traced.matches_paper and _only_fetches(emission):
        for path in (path for path in paths if _holds(emission, task_numbers, path)):
            message = f"The number is read from {path} and shown. Nothing is computed from it."
            place = stored.in_src(path), None
            yield SuspectedViolation("value-in-file", "copied", message, place, "confirmed")

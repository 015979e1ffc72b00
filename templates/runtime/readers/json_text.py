# Whatever a library has loaded, as JSON Lines with a limited number of values.
import json
import numbers
from collections import Counter
from decimal import Decimal

from unpickling import StandIn

LEFT_OUT = "(too large to list: %d values)"  # as extract/json_keys.py knows it
TEXT = (str, type(b""), type(b"".decode()))


class Unreadable(Exception):
    pass


class Pairs(list):
    """Names and values, in order. A name may come twice."""


class Steps(list):
    """A tracker's records, each as Pairs."""


class _Full(Exception):
    pass


def lines_of(documents, most):
    """The longest lists are left out until the rest fits. None is ever cut."""
    if isinstance(documents, Steps):
        documents = _without_longest(documents, most)
        most *= 10  # for what names each step
    longest = most
    while longest:
        writer = _Writer(most, longest)
        try:
            return "".join(writer.document(each) + "\n" for each in documents)
        except _Full:
            longest //= 4
    raise Unreadable("it holds more than %d values" % most)


def _without_longest(steps, most):
    counts = Counter(name for step in steps for name, _ in step if not name.startswith("_"))
    total, gone = sum(counts.values()), {}
    for name, count in counts.most_common():
        if total > most:
            gone[name], total = LEFT_OUT % count, total - count
    kept = [Pairs(pair for pair in step if pair[0] not in gone) for step in steps]
    kept = [step for step in kept if any(not name.startswith("_") for name, _ in step)]
    return [Pairs(sorted(gone.items()))] + kept if gone else kept


def _name(name):
    if isinstance(name, tuple):
        return ".".join(map(_name, name))
    if isinstance(name, bytes):
        return name.decode("utf-8", "replace")
    return name if isinstance(name, TEXT) else str(name)


def _library(value):
    return [kind.__module__.partition(".")[0] for kind in type(value).__mro__]


def _from_pandas(value, longest):
    """A table is its columns, with its index among them unless that only counts the rows."""
    if len(value) > longest:
        return LEFT_OUT % len(value)
    is_counted = value.index.name is None and list(value.index) == list(range(len(value)))
    if not hasattr(value, "columns"):
        return value.values if is_counted else Pairs(zip(value.index, value.values))
    columns = Pairs((name, value.iloc[:, n].values) for n, name in enumerate(value.columns))
    for level, name in enumerate(() if is_counted else value.index.names):
        if name is None or name not in list(value.columns):
            name = name or ("level_%d" % level if value.index.nlevels > 1 else "index")
            columns.insert(level, (name, value.index.get_level_values(level).values))
    return columns


def _from_array(value):
    import numpy

    array = numpy.asanyarray(value[()] if "h5py" in _library(value) else value)
    if array.dtype.names:
        return Pairs((name, array[name]) for name in array.dtype.names)
    if array.dtype.kind == "f" and array.dtype.itemsize != 8:  # 0.914, and not 0.9139999747
        array = array.astype(str).astype(float)
    return array.tolist()


def _count(shape):
    total = 1
    for size in shape or ():
        total *= int(size)
    return total


class _Writer:
    def __init__(self, most, longest):
        self.left, self.longest, self.above = most, longest, []

    def document(self, value):
        text = self.text(value)
        return text if text[0] in "{[" else "[%s]" % text

    def text(self, value):
        self.left -= 1
        if self.left < 0:
            raise _Full
        if value is None or type(value) in (bool, int, float):
            return json.dumps(value)
        if isinstance(value, Decimal):  # with its digits as they were written
            return str(value) if value.is_finite() else json.dumps(float(value))
        if isinstance(value, TEXT):
            text = _name(value)
            return json.dumps(text if len(text) <= 200 else text[:200] + " (cut)")
        if len(self.above) > 30 or any(value is each for each in self.above):
            return '"(nested too deeply)"'
        self.above.append(value)
        try:
            return self._compound(value)
        finally:
            self.above.pop()

    def _compound(self, value):
        libraries = _library(value)
        if "pandas" in libraries and hasattr(value, "iloc"):
            return self.text(_from_pandas(value, self.longest))
        if hasattr(type(value), "__array__"):
            size = _count(getattr(value, "shape", None))
            if size > self.longest:
                return json.dumps(LEFT_OUT % size)
            if "torch" in libraries:
                value = value.detach().cpu()
                value = value.float() if "bfloat" in str(value.dtype) else value
                if "strided" not in str(value.layout) or getattr(value, "is_quantized", False):
                    return '"(Tensor)"'
            return self.text(_from_array(value))
        if isinstance(value, numbers.Real):
            return json.dumps(int(value) if isinstance(value, numbers.Integral) else float(value))
        if isinstance(value, StandIn):
            value = value.members or dict(value)
        if isinstance(value, dict):
            value = Pairs(value.items())
        elif type(value).__name__ in ("deque", "array"):
            value = list(value)
        elif not isinstance(value, (list, tuple)):
            fields = getattr(value, "__dict__", None)
            if isinstance(value, type) or not fields:
                return json.dumps("(%s)" % type(value).__name__)
            return self.text(dict(fields))
        if len(value) > self.longest:
            return json.dumps(LEFT_OUT % len(value))
        if isinstance(value, Pairs):
            pairs = ("%s: %s" % (json.dumps(_name(k)), self.text(v)) for k, v in value)
            return "{%s}" % ", ".join(pairs)
        return "[%s]" % ", ".join(map(self.text, value))

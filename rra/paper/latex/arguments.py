"""Step over the arguments that are not text."""

import re

from rra.paper.latex.tokens import Stream


def skip(stream: Stream, arguments: str) -> None:
    """Take the arguments that `commands.ARGUMENTS` spells."""
    for kind in arguments:
        if kind == "d":
            stream.argument()
        elif kind == "*":
            stream.accept("*")
        elif kind == "=":
            stream.dimension()
        else:
            stream.optional(*("[]" if kind == "o" else "()"))


def skip_row_end(stream: Stream) -> None:
    """What may follow `\\\\`. A bracket that holds no length is the next row's text."""
    if stream.rest and stream.rest[-1].text == "*":
        stream.next()
    ahead = "".join(token.text for token in stream.rest[:-14:-1])
    if re.match(r" ?\[[-+\d., ]*(pt|em|ex|mm|cm|in|bp|\\\w+) ?\]", ahead):
        stream.optional()


def skip_rule_sizes(stream: Stream) -> None:
    while stream.peek().lstrip("\\@") in ("width", "height", "depth"):
        stream.accept(stream.peek())
        stream.dimension()

"""An outside agent's answer, from the text of its file."""

import json
import re
from contextlib import suppress
from typing import Any

import yaml

from rra.base.errors import RraError


class _AsWritten(yaml.SafeLoader):
    """Numbers and dates stay text, since `0.50` and `3.10` would lose a digit. `no` is a word."""

    yaml_implicit_resolvers: dict[Any, Any] = {
        first: [pair for pair in pairs if pair[0].endswith(":null")]
        for first, pairs in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases are not read")
        return super().compose_node(parent, index)


def parse_answer(text: str, name: str) -> dict[str, Any]:
    """JSON or YAML, also inside a Markdown fence."""
    text = re.sub(r"(?s)\A\s*```\w*\n(.*)```\s*\Z", r"\1", text)
    answer: object = None
    with suppress(ValueError, RecursionError):
        answer = json.loads(text, parse_float=str)
    try:
        answer = answer or yaml.load(text, _AsWritten)
    except (yaml.YAMLError, RecursionError) as error:
        raise RraError(
            f"{name} is neither JSON nor YAML: {' '.join(str(error).split())[:400]}.",
            hint="Nothing was submitted. In YAML, quote a text that has a colon, or use a | block.",
        ) from None
    if not isinstance(answer, dict):
        raise RraError(f"{name} must hold one object, with the keys that the brief lists.")
    return answer

"""The package indexes that the authors' files name, besides the public one."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rra.codebase.dependencies.packaging_files import MALFORMED
from rra.codebase.revision import Revision
from rra.execution.indexes.declared import FLAT
from rra.execution.network import without_password

# On a line of its own in a list, or in an install command.
_OPTION = re.compile(
    r"(?:^|\s)(-i|-f|--(?:extra-)?index(?:-url)?|--find-links)[ =]+[\"']?(https?://[^\s\"'`<)]+)"
)
_FOR_PIP = re.compile(r"""[\s"'-]*-(?:[if]\b|-)|.*\b(?:pip[\d.]* install|uv (?:add|sync))\b""")
# The user's own index stands in for the public one and its mirrors.
_PUBLIC = re.compile(
    r"https?://(?:(?:www\.)?pypi\.(?:python\.)?org|pypi\.(?:tuna\.tsinghua|douban|mirrors?\.)"
    r"|mirrors?\.|repo\.huaweicloud\.com|(?:www\.)?piwheels\.org)"
)


def named_indexes(code: Revision, paths: Iterable[str]) -> tuple[str, ...]:
    found = (each for path in paths for each in _of_file(path, code.text(path)))
    usable = (each for each in found if re.fullmatch(rf"(?:{FLAT})?https?://[^\s${{}}]+", each))
    return tuple(dict.fromkeys(without_password(x) for x in usable if not _PUBLIC.match(x)))


def _of_file(path: str, text: str) -> Iterator[str]:
    if path.endswith((".toml", "Pipfile")):
        with suppress(*MALFORMED):
            document = tomllib.loads(text)
            tools = document.get("tool", {})
            uv = tools.get("uv", {})
            listed = [*uv.get("index", ()), *document.get("source", ())]
            listed += [
                x for tool in ("poetry", "pdm") for x in tools.get(tool, {}).get("source", ())
            ]
            for each in listed:
                is_flat = each.get("format") == "flat" or each.get("type") == "find_links"
                yield (FLAT if is_flat else "") + each.get("url", "")
            yield from (uv.get("index-url", ""), *uv.get("extra-index-url", ()))
            yield from (FLAT + url for url in uv.get("find-links", ()))
        return
    for line in filter(_FOR_PIP.match, re.sub(r"\\\r?\n", " ", text).split("\n")):
        for option, url in _OPTION.findall(re.sub(r"^\s*#.*", "", line)):
            yield (FLAT if option in ("-f", "--find-links") else "") + url

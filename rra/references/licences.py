"""The licence of a repository, as its own files give it."""

import re

from rra.codebase.revision import Revision

LICENCE_FILE = re.compile(r"(?i)(?:[\w.]+-)?(?:(?:un)?licen[cs]e|copying)(?:[-_.][\w.-]+)?")

_BSD = "redistribution and use in source and binary forms"
# Only texts that name themselves. The GNU ones leave "only" or "or later" to other files.
_SIGNS = (
    ("AGPL-3.0", r"^.{0,200}gnu affero general public license version 3"),
    ("LGPL-3.0", r"^.{0,200}gnu lesser general public license version 3"),
    ("LGPL-2.1", r"^.{0,200}gnu lesser general public license version 2\.1"),
    ("GPL-3.0", r"^.{0,200}gnu general public license version 3"),
    ("GPL-2.0", r"^.{0,200}gnu general public license version 2"),
    ("Apache-2.0", r"^.{0,300}apache license,? version 2\.0"),
    ("MPL-2.0", r"^.{0,200}mozilla public license,? version 2\.0"),
    ("CC0-1.0", r"^.{0,200}cc0 1\.0 universal"),
    ("CC-BY-4.0", r"^.{0,200}attribution 4\.0 international"),
    ("CC-BY-NC-4.0", r"^.{0,200}attribution-noncommercial 4\.0 international"),
    ("Unlicense", r"^this is free and unencumbered software"),
    ("MIT", r"permission is hereby granted, free of charge.{0,200}without restriction"),
    ("BSD-3-Clause", rf"{_BSD}(?!.*advertising materials).*endorse or promote"),
    ("BSD-2-Clause", rf"{_BSD}(?!.*(?:advertising materials|endorse or promote))"),
)
_NARROWED = re.compile(r"non-?commercial|commons clause|(?:research|academic) \w+ only")


def licence_of(code: Revision) -> str | None:
    """An SPDX id; else the file's name, for a person to read; None if there is no such file."""
    names = sorted(filter(LICENCE_FILE.fullmatch, code.tree), key=lambda name: (len(name), name))
    if not names:
        return None
    text = " ".join(code.text(names[0]).lower().split())
    if tagged := re.search(r"SPDX-License-Identifier: *([\w.+() -]+)", code.text(names[0])[:500]):
        return tagged[1].strip()
    found = next((spdx for spdx, sign in _SIGNS if re.search(sign, text)), names[0])
    is_narrowed = found.startswith(("MIT", "BSD", "Apache")) and _NARROWED.search(text)
    return names[0] if is_narrowed else found

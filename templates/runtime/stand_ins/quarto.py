"""`quarto render` runs the documents' code and prints what that puts out. Nothing is typeset."""

from __future__ import annotations

import os
from pathlib import Path

from extract import decode
from extract.quarto import SETTINGS, documents_of
from scratch import plain_files

from .calling import Call, Refusal, read_options

_OPTIONS = "cache-refresh execute execute-dir= no-cache output/o= output-dir= quiet to/t="
_FOR_TYPESETTING = ("add", "install", "check")


def render(call: Call) -> int:
    if call.words and call.words[0] in _FOR_TYPESETTING:
        return 0
    options: dict[str, str] = {}
    documents: list[str] = []
    words = call.words[1:]
    while words:
        found, words = read_options(words, _OPTIONS)
        options.update(found)
        documents, words = documents + words[:1], words[1:]
    if call.words[:1] != ["render"] or len(documents) > 1:
        raise Refusal("only `quarto render`, of one document or project, is supported")
    for document in _documents(Path(*documents)):
        folder = options.get("execute-dir") or os.path.dirname(document) or "."
        command = ["run-notebook", document, folder, "{}", "--or-nothing"]
        if status := call.run(command, f"quarto render {document}", dict(os.environ)):
            return status
    return 0


def _documents(target: Path) -> list[str]:
    if (target / SETTINGS).is_file():
        names = documents_of(decode((target / SETTINGS).read_bytes()), plain_files(target))
        return [str(target / name) for name in names]
    if target.suffix.lower() not in (".qmd", ".rmd", ".ipynb", ".md") or not target.is_file():
        raise Refusal(f"{target} is no document of the code, and no folder with a {SETTINGS}")
    return [] if target.suffix.lower() == ".md" else [str(target)]

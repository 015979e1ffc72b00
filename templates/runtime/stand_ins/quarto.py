"""`quarto render` runs a document's code and prints what that puts out. Nothing is typeset."""

from __future__ import annotations

import os

from .calling import Call, Refusal, read_options

_OPTIONS = "cache-refresh execute execute-dir= no-cache output/o= output-dir= quiet to/t="


def render(call: Call) -> int:
    options: dict[str, str] = {}
    documents: list[str] = []
    words = call.words[1:]
    while words:
        found, words = read_options(words, _OPTIONS)
        options.update(found)
        documents, words = documents + words[:1], words[1:]
    if call.words[:1] != ["render"] or len(documents) != 1:
        raise Refusal("only `quarto render DOCUMENT` is supported")
    [document] = documents
    if not document.lower().endswith((".qmd", ".rmd", ".ipynb")) or not os.path.isfile(document):
        raise Refusal(f"{document} is no .qmd, .Rmd or .ipynb file of the code")
    folder = options.get("execute-dir") or os.path.dirname(document) or "."
    command = ["run-notebook", document, folder, "{}"]
    return call.run(command, f"quarto render {document}", dict(os.environ))

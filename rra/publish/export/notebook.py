"""`notebook`: a walk-through that makes the runs, and shows each new value beside the recorded."""

import json
import os
import re

from rra.artifact import wording
from rra.artifact.rendering import render
from rra.base import shipped
from rra.publish.export.output import ExportOutput
from rra.publish.export.save import stamp
from rra.publish.export.source import ExportSource

_CELL = re.compile(r"^\x00(markdown|code)\n", re.MULTILINE)  # no text of a record has a null


def make(subject: ExportSource) -> ExportOutput:
    manifest, results = subject.manifest, subject.manifest.observations
    tools = (shipped.templates() / "runtime/reproduce/compare.py").read_text(encoding="utf-8")
    way = os.path.relpath(subject.root, subject.destination.parent)
    places = [".", "artifact", *([] if manifest.anonymous else [way])]
    parts = _CELL.split(
        render(
            "exports/notebook.j2",
            m=manifest,
            subject=subject,
            rows=wording.rows(manifest, results) if results else [],
            places=ascii(list(dict.fromkeys(places))),
            tools=tools,
            markdown="\0markdown",
            python="\0code",
            wording=wording,
            text=wording.markdown,
        ).decode()
    )
    cells: list[dict[str, object]] = [
        {
            "id": f"cell-{number}",
            "cell_type": kind,
            "metadata": {},
            "source": source.strip().splitlines(keepends=True),
            **({"execution_count": None, "outputs": []} if kind == "code" else {}),
        }
        for number, (kind, source) in enumerate(zip(parts[1::2], parts[2::2], strict=True))
    ]
    document = {
        "cells": cells,
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
            "rra": stamp("notebook"),
        },
    }
    return ExportOutput(
        json.dumps(document, indent=1, ensure_ascii=False).encode() + b"\n",
        next="run it where it is, or move it beside rra.json or beside the folder artifact",
        quoted=subject.manifest_quoted,
    )

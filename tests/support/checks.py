"""Small repositories for `check`."""

import json

from rra.api.check import check
from tests.support.studies import write


def notebook(*sources, kernel="python3", indent=1):
    """A source is a cell's text, or its text and more of its keys."""
    cells = []
    for source in sources:
        text, more = (source, {}) if isinstance(source, str) else source
        cell = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
        cells.append(cell | more | {"source": text.splitlines(keepends=True)})
    metadata = {"kernelspec": {"display_name": "Python", "language": "python", "name": kernel}}
    document = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(document, indent=indent).encode()


def checked(folder, files, **options):
    write(folder, files)
    return check(folder, **{"find_paper": False} | options)


def found(folder, files, **options):
    return [f"{f.severity} {f.code} {f.place}" for f in checked(folder, files, **options).findings]

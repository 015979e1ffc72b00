"""The numbers that one run printed or wrote, each with an extract that reads it."""

import json
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from rra.base.files import read_text
from rra.drafting.labelled import labelled_numbers
from rra.extract.listed_keys import keys_of, listed_keys
from rra.extract.listings import is_tracker
from rra.pipeline.trying.mask import Mask, shape
from rra.records.extraction import MANY, Offer, RunOffers
from rra.records.ledger import RunEntry
from rra.records.plan import Extract

_MOST_OF_A_SOURCE, _MOST_FILES, _LARGEST_JSON = 60, 200, 2**22


def offers_of(folder: Path, run: RunEntry, workdir: str, mask: Mask | None) -> RunOffers:
    def under_workdir(path: str) -> str:
        return posixpath.relpath(path.removeprefix("files/"), workdir)

    written = [name for name in run.outputs if name.startswith("files/")]
    listed = {under_workdir(path): found for path, found in listed_keys(folder).items()}
    # The labelled numbers have all of a tracker's tags, and none of a file's arrays.
    arrays = {
        name: {key: numbers for key, numbers in found.items() if numbers[1:]}
        for name, found in listed.items()
        if not isinstance(found, str)
        and not is_tracker(folder, posixpath.normpath(f"{workdir}/{name}"))
    }
    keyed = {}
    for name in islice((n for n in written if n.endswith(".jsonl")), _MOST_FILES):
        with suppress(ValueError, RecursionError):
            if (folder / name).stat().st_size <= _LARGEST_JSON:
                lines = filter(str.strip, read_text(folder / name).split("\n"))
                keyed[under_workdir(name)] = keys_of(map(json.loads, lines))

    by_source: dict[str, list[Offer]] = {}
    globs: dict[str, str | None] = {}  # for a file whose name has a date or the seed
    left_out = 0
    for number in labelled_numbers(folder, workdir, run.seed, most_alike=MANY):
        globs[number.source] = number.selectors[0].file
        found = by_source.setdefault(number.source, [])
        if len(found) == _MOST_OF_A_SOURCE:
            left_out += 1
        elif number.source not in keyed:
            extract = number.selector(folder, workdir, run.seed)
            said = {"label": number.label, "value": number.token, "count": number.repeats}
            found.append(
                Offer.model_validate({**said, "source": number.source, "extract": extract})
            )
    for name, keys in (arrays | keyed).items():
        by_source.setdefault(name, []).extend(
            islice(_at_keys(name, globs.get(name) or name, keys), _MOST_OF_A_SOURCE)
        )
        left_out += max(len(keys) - _MOST_OF_A_SOURCE, 0)
    offers = [each for found in by_source.values() for each in found]
    hidden = mask.name if mask else str
    return RunOffers(
        run=run.id,
        experiment=run.experiment,
        command=run.command,
        numbers=tuple(_masked(each, mask) if mask else each for each in offers),
        files=tuple(hidden(under_workdir(name)) for name in written[:_MOST_FILES]),
        unread={hidden(n): hidden(why) for n, why in listed.items() if isinstance(why, str)},
        left_out=left_out + len(written[_MOST_FILES:]),
    )


def _at_keys(name: str, file: str, keys: dict[str, list[str]]) -> Iterator[Offer]:
    for key, numbers in keys.items():
        extract = Extract(file=file, key=key, pick="last" if numbers[1:] else None)
        yield Offer(label=key, source=name, value=numbers[-1], count=len(numbers), extract=extract)


def _masked(offer: Offer, mask: Mask) -> Offer:
    """An extract that spells out a value is left out."""
    if extract := offer.extract:
        texts = (extract.pattern, extract.after, extract.key, extract.column)
        plain = [(text or "").replace("\\", "") + " " for text in (*texts, *extract.where.values())]
        file = extract.file or ""
        if mask.name(file) != file or any(mask.text(text) != text for text in plain):
            extract = None
    label, source = mask.text(f"{offer.label} ").strip(), mask.name(offer.source)
    return offer.model_copy(
        update={"label": label, "source": source, "value": shape(offer.value), "extract": extract}
    )

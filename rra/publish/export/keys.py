"""Refuse an export that would carry a key."""

from collections.abc import Iterable, Sequence

from rra.artifact.key_search import WHAT_TO_DO, Found, search
from rra.base.errors import RraError
from rra.base.units import counted
from rra.publish.export.output import ExportOutput, File

_MOST_NAMED = 20


def refuse_keys(made: ExportOutput, own: Sequence[str], hashes: Iterable[str] = ()) -> list[str]:
    """`own` are the user's secrets. `hashes` are none, though a file be called `token`.

    Returns a note for each file that could not be searched to its end.
    """
    notes = []

    def found_in(name: str, file: File) -> tuple[Found, ...]:
        with file.open() as stream:
            searched = search(stream, own)
        if searched.unread:
            notes.append(f"{name} was not searched for keys to its end: {searched.unread}.")
        return searched.found

    tree = {} if made.content is None or isinstance(made.content, bytes) else made.content
    found = [
        (path, each)
        for path, entry in sorted(tree.items(), key=lambda pair: not pair[0].startswith("src/"))
        if isinstance(entry, File)
        for each in found_in(path, entry)
    ]
    for quoted in made.quoted:
        is_whole = quoted.file.content == quoted.shown  # a packed key gets out too, then
        found += [
            (quoted.name, each)
            for each in found_in(quoted.name, quoted.file)
            if each.key.is_allowed or is_whole or each.key.value in quoted.shown
        ]
    allowed = {each.key.value for _, each in found if each.key.is_allowed}  # in a diff of it too
    allowed |= {each.encode() for each in hashes}
    places = [
        f"{path}:{each.key.line}: {each.what}"
        for path, each in found
        if each.key.value not in allowed
    ]
    if places := list(dict.fromkeys(places)):
        more = [f"and {len(places) - _MOST_NAMED} more"] if places[_MOST_NAMED:] else []
        first = f"Nothing was written: the export would hold {counted(len(places), 'secret')}."
        raise RraError("\n".join([first, *places[:_MOST_NAMED], *more]), hint=WHAT_TO_DO)
    return notes

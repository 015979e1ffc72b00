"""What git says of who wrote the code. It stays in the record, for `rra export --anonymous`."""

from rra.base.record import Record

HISTORY = "history.json"


class History(Record):
    people: tuple[tuple[str, str], ...] = ()  # name and address
    remotes: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()

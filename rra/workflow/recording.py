"""The recorder of one call, and what it must keep out of the record."""

from collections.abc import Callable

from rra.execution.network import without_password
from rra.records.keys import mask_keys
from rra.records.progress import Progress
from rra.records.recorder import Recorder
from rra.records.secrets import secrets


def hiding() -> Callable[[str], str]:
    """Takes out keys, among them those in the environment now, and the password of any address."""
    own = secrets()
    return lambda text: mask_keys(without_password(text), own)


def recorder_for(progress: Progress) -> Recorder:
    return Recorder(progress, hiding())

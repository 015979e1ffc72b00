"""The recorder of one call, and what it must keep out of the record."""

from collections.abc import Callable

from rra.base.keys import mask_keys
from rra.base.progress import Progress
from rra.base.secrets import secrets
from rra.execution.network import without_password
from rra.records.recorder import Recorder


def hiding() -> Callable[[str], str]:
    """Takes out keys, among them those in the environment now, and the password of any address."""
    own = secrets()
    return lambda text: mask_keys(without_password(text), own)


def recorder_for(progress: Progress) -> Recorder:
    return Recorder(progress, hiding())

"""How a long job tells its caller what it is doing."""

import warnings


class Progress:
    """Says nothing. The command line overrides each method. Any thread may call them."""

    def stage(self, text: str) -> None:
        """A new step has begun."""

    def activity(self, text: str) -> None:
        """The latest line of whatever is running."""

    def event(self, text: str) -> None:
        """Something has ended, and is worth a line."""

    def warn(self, text: str) -> None:
        """Something that the user must see before it is too late."""


class Warnings(Progress):
    """For a caller that gives none: only warnings are passed on, as Python's own."""

    def warn(self, text: str) -> None:
        warnings.warn(text, RuntimeWarning, stacklevel=2)

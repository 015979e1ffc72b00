"""The Aligner: what a paper states, against what a command's code does. It runs nothing."""

from rra.checks.alignment.aligner import align, align_all, following
from rra.checks.alignment.alignment import Alignment

__all__ = ["Alignment", "align", "align_all", "following"]

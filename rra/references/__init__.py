"""The works that a paper builds on: ranked, fetched, and kept as read-only references."""

from rra.references.copied_lines import copied
from rra.references.lineage import gather
from rra.references.local import read_local
from rra.references.ranking import Ranked, rank
from rra.references.setting_hints import hints
from rra.references.tools import reference_tools

__all__ = ["Ranked", "copied", "gather", "hints", "rank", "read_local", "reference_tools"]

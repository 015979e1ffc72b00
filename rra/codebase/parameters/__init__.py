"""The flags, config keys and constants of a command, read without running any of its code."""

from rra.codebase.parameters.discovery import interface_of, interfaces_of
from rra.codebase.parameters.interface import Interface
from rra.codebase.parameters.parameter import Parameter
from rra.codebase.python.literals import UNKNOWN

__all__ = ["UNKNOWN", "Interface", "Parameter", "interface_of", "interfaces_of"]

"""The presets of --agent: how to start each coding agent, and how to read what it used."""

from rra.agents.clients.claude import Claude
from rra.agents.clients.client import Client
from rra.agents.clients.codex import Codex
from rra.agents.clients.gemini import Gemini

PRESETS: dict[str, Client] = {"claude": Claude(), "codex": Codex(), "gemini": Gemini()}

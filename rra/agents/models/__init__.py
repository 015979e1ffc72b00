"""A hosted or local model as a back end. No SDK is imported until a model is asked."""

from rra.agents.models.backend import ModelBackend
from rra.agents.models.settings import ModelSettings

__all__ = ["ModelBackend", "ModelSettings"]

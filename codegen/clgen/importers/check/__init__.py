"""`clgen import --check`: a model's specs against the model's own runtime.

The graph is read afresh and the specs are wired by their `meta` alone, as a user's host would.
"""

from .checking import Outcome, Runner, check_model, format_outcome, on_device

__all__ = ["Outcome", "Runner", "check_model", "format_outcome", "on_device"]

"""The manifest: what a host needs to launch a kernel, and the calls that it allows.

`model` is the stored format, `scope` evaluates its expressions, and `call` gives the launches for
one set of values. `solver` finds values from a call's arguments, and `valid_calls` makes some up.
"""

from .call import Call, Choice, Launch, Scalar, Scratch, Tensor, resolve
from .model import (
    Alias,
    BufferArgument,
    Fallback,
    Form,
    LaunchForm,
    Manifest,
    Requirement,
    ScalarForm,
    ScratchForm,
    TensorForm,
    Variant,
)
from .scope import Scope, Values

__all__ = [
    "Alias",
    "BufferArgument",
    "Call",
    "Choice",
    "Fallback",
    "Form",
    "Launch",
    "LaunchForm",
    "Manifest",
    "Requirement",
    "Scalar",
    "ScalarForm",
    "Scope",
    "Scratch",
    "ScratchForm",
    "Tensor",
    "TensorForm",
    "Values",
    "Variant",
    "resolve",
]

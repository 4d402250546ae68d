"""A former home of this name, until its last importer has moved."""

from .scope import Values as Values

"""The data movement of ONNX and TFLite models, as specs."""

from .importing import Imported, import_model
from .report import format_summary

__all__ = ["Imported", "format_summary", "import_model"]

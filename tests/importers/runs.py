"""Imports a model, and has `--check` compare its specs with the model's runtime."""

import numpy as np

from clgen.importers import import_model
from clgen.importers.check import check_model

from .checks import in_index_form
from .onnx_tools import parse, save


def checked(path, *feeds):
    """Each feed maps inputs to arrays, or to the shapes of float32 ones. Without any, at random."""
    imported = import_model(path)
    feeds = [{key: _array(value) for key, value in feed.items()} for feed in feeds]
    outcome = check_model(path, imported.specs, in_index_form, feeds=feeds)
    assert outcome.runs
    assert outcome.differences == []
    return imported


def checked_onnx(folder, text, *feeds, opset=18):
    model = parse(text, opset)
    model.opset_import.add(domain="com.microsoft", version=1)
    return checked(save(folder, model), *feeds)


def _array(value):
    if isinstance(value, np.ndarray):
        return value
    return np.arange(1, np.prod(value, dtype=int) + 1, dtype=np.float32).reshape(value)

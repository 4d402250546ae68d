"""Parses an ONNX file without its weights.

Protobuf can only parse a message as a whole, which takes twice the file's size in memory. So large
messages are taken apart here, field by field, and their small parts go to protobuf.
"""

import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from .model import Value

_SMALL = 1 << 16  # bytes of a message that is parsed as a whole
_ON_THE_WAY_TO_WEIGHTS = ("graph", "initializer", "node", "attribute", "t")
_DESCRIPTION = ("name", "dims", "data_type")
_PLACE = "clgen.place"  # the key under which a tensor says where in the file it is

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class _Field(NamedTuple):
    number: int
    start: int
    content: int
    end: int


class OnnxFile:
    """A model whose large tensors have only a name, a shape and a type. May raise DecodeError."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._large: list[tuple[onnx.TensorProto, int, int]] = []
        self.model = onnx.ModelProto()
        if not path.stat().st_size:
            raise DecodeError("the file is empty")
        with path.open("rb") as stream:
            self._data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self._merge(self.model, 0, len(self._data))

    def contents(self, tensor: onnx.TensorProto) -> Value:
        """The elements of one of the model's tensors, from this file or an external one."""
        places = [entry.value for entry in tensor.external_data if entry.key == _PLACE]
        if places:
            start, end = map(int, places[0].split())
            tensor = onnx.TensorProto.FromString(self._data[start:end])
        return numpy_helper.to_array(tensor, str(self._path.parent))

    def runnable(self) -> onnx.ModelProto:
        """Make the model whole again. Large tensors become external data in this very file.

        Locations are relative to the file's real folder: a model hub's cache is made of links.
        """
        real = self._path.resolve()
        for entry in (x for tensor in self.model.graph.initializer for x in tensor.external_data):
            if entry.key == "location":
                target = (self._path.parent / entry.value).resolve()
                entry.value = os.path.relpath(target, real.parent)
        for tensor, start, end in self._large:
            del tensor.external_data[:]
            raw = [x for x in self._fields(start, end) if x.number == tensor.RAW_DATA_FIELD_NUMBER]
            if not raw:
                tensor.ParseFromString(self._data[start:end])
                continue
            offset, length = raw[-1].content, raw[-1].end - raw[-1].content
            place = {"location": real.name, "offset": offset, "length": length}
            tensor.data_location = tensor.EXTERNAL
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
        return self.model

    def _merge(self, message: Any, start: int, end: int) -> None:
        if end - start <= _SMALL:
            message.MergeFromString(self._data[start:end])
            return
        is_tensor = isinstance(message, onnx.TensorProto)
        names = {field.number: field.name for field in message.DESCRIPTOR.fields}
        for field in self._fields(start, end):
            name = names.get(field.number, "")
            if name in _ON_THE_WAY_TO_WEIGHTS and field.end - field.content > _SMALL:
                part = getattr(message, name)
                part = part if name in ("graph", "t") else part.add()
                self._merge(part, field.content, field.end)
            elif not is_tensor or name in _DESCRIPTION:
                message.MergeFromString(self._data[field.start : field.end])
        if is_tensor:
            message.external_data.add(key=_PLACE, value=f"{start} {end}")
            self._large.append((message, start, end))

    def _fields(self, start: int, end: int) -> Iterator[_Field]:
        while start < end:
            tag, content = self._varint(start)
            number, kind = divmod(tag, 8)
            if kind == _VARINT:
                after = self._varint(content)[1]
            elif kind == _DELIMITED:
                length, content = self._varint(content)
                after = content + length
            elif kind in _FIXED_SIZES:
                after = content + _FIXED_SIZES[kind]
            else:
                raise DecodeError("a field has an unknown type")
            if after > end:
                raise DecodeError("a field is cut off")
            yield _Field(number, start, content, after)
            start = after

    def _varint(self, start: int) -> tuple[int, int]:
        """A number, and the place after it."""
        value = 0
        for count, byte in enumerate(self._data[start : start + 10]):
            value |= (byte & 0x7F) << 7 * count
            if byte < 0x80:
                return value, start + count + 1
        raise DecodeError("a number is cut off")

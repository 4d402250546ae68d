"""The writer of programs with images. Loads work on any; a store takes a whole texel.

An image's functions take and give channels, which are 32 bits wide. Values become words only where
they meet a buffer or a function.
"""

from collections.abc import Sequence

from clgen.expr import Int, Var
from clgen.expr.text import OR
from clgen.ir import Buffer, Epilogue, Fill, Load, Select, Value
from clgen.schedule.images.block import Held, Read, Store
from clgen.spec.dtypes import DTYPES
from clgen.spec.storages import FLOAT_CHANNELS, TEXEL

from .types import number_type, pack, vector, word_type
from .writer import Address, KernelWriter

_LANES = "xyzw"
_SUFFIXES = {"float": "f", "int": "i", "uint": "ui"}


class ImageWriter(KernelWriter):
    _step = ""

    def load(self, buffer: Buffer, address: Address, lanes: int = 1) -> str:
        if not buffer.image and not isinstance(buffer, Held):
            return super().load(buffer, address, lanes)
        assert not isinstance(address, str)
        picks = [self._pick(Load(buffer, address + lane)) for lane in range(lanes)]
        words = [self._word(pick, buffer.dtype) for pick in picks] if buffer.image else picks
        return pack(words, buffer.width)

    def store(
        self,
        buffer: Buffer,
        address: Address,
        word: str,
        lanes: int = 1,
        epilogue: Epilogue | None = None,
    ) -> str:
        if not buffer.image:
            return super().store(buffer, address, word, lanes, epilogue)
        assert lanes == TEXEL and not isinstance(address, str)
        word = self.finish(word, epilogue, lanes) if epilogue else word
        if buffer.dtype == "float16":
            return self._write(buffer, address, f"{self.helper('half_texel')}({word})")
        channel = channel_type(buffer.dtype)
        if buffer.width < 4:
            own = number_type(buffer.dtype) if channel == "int" else word_type(buffer.width)
            return self._write(buffer, address, f"convert_{channel}4(as_{own}4({word}))")
        return self._write(buffer, address, f"as_{channel}4({word})")

    # Blocks

    def declare(self, held: Held, step: Int) -> str:
        """The registers of a read, at each `step`."""
        element = channel_type(held.dtype) if held.image else word_type(held.width)
        steps = f"[{step.extent}]" if isinstance(step, Var) else ""
        self._step = f"[{step}]" if steps else ""
        return f"{vector(element, TEXEL if held.shape == (TEXEL,) else 1)} {held.name}{steps};"

    def fetch(self, read: Read) -> str:
        buffer, address = read.load.buffer, read.load.address
        if buffer.image:
            text = self._read(buffer, address)
        else:
            text = self.load(buffer, address, read.lanes)
            if read.lanes > 1 and buffer.width < 4:
                text = f"as_{word_type(buffer.width)}4({text})"
        return f"{read.held.name}{self._step} = {text};"

    def put(self, buffer: Buffer, store: Store) -> str:
        if buffer.image:
            return self._write(buffer, store.address, self._channels(store.values, buffer.dtype))
        words = [self.value(value) for value in store.values]
        return self.store(buffer, store.address, pack(words, buffer.width), len(words))

    def _channels(self, values: Sequence[Value], dtype: str) -> str:
        """One value or four, as an image of `dtype` takes them."""
        first, kind = values[0], vector(channel_type(dtype), len(values))
        choices = [value for value in values if isinstance(value, Select)]
        if len(choices) == len(values) and len({each.condition for each in choices}) == 1:
            if_true = self._channels([each.if_true for each in choices], dtype)
            if_false = self._channels([each.if_false for each in choices], dtype)
            self._print.subject = "condition"
            if_true = f"({if_true})" if isinstance(choices[0].if_true, Select) else if_true
            return f"{self._print(choices[0].condition, OR)} ? {if_true} : {if_false}"
        if isinstance(first, Load) and first.buffer.image and isinstance(first.buffer, Held):
            mine = [x.address for x in values if isinstance(x, Load) and x.buffer == first.buffer]
            lanes = "".join(_LANES[lane] for lane in mine if isinstance(lane, int))
            if len(lanes) == len(values):
                return f"{first.buffer.name}{self._step}.{lanes}".removesuffix(f".{_LANES}")
        if len(values) > 1:
            distinct = values[:1] if len(set(values)) == 1 else values
            return f"({kind})({', '.join(self._channels([x], dtype) for x in distinct)})"
        if isinstance(first, Load) and first.buffer.image:
            return self._pick(first)
        if isinstance(first, Fill) and first.value == bytes(DTYPES[dtype].size):
            return "0.0f" if kind == "float" else "0"
        word = self.value(first)
        if dtype == "float16":
            return f"{self.helper('half_channel')}({word})"
        if kind == "int":
            return f"(int)({number_type(dtype)})({word})"
        return f"as_float({word})" if kind == "float" else f"(uint)({word})"

    # Texels

    def _pick(self, load: Load) -> str:
        """An element of an image or of a read, as that holds it."""
        buffer = load.buffer
        if isinstance(buffer, Held):
            texel, lane = buffer.name + self._step, load.address
            if buffer.shape != (TEXEL,):
                return texel
        else:
            texel, lane = self._read(buffer, load.address), buffer.texel(load.address)[0]
        if isinstance(lane, int):
            return f"{texel}.{_LANES[lane]}"
        function = self.helper("lane_of", channel_type(buffer.dtype))
        return f"{function}({texel}, {self._print.whole(lane, 'lane')})"

    def _word(self, channel: str, dtype: str) -> str:
        if dtype == "float16":
            return f"{self.helper('half_bits')}({channel})"
        return f"as_uint({channel})" if dtype == "float32" else f"({self.type_of(dtype)}){channel}"

    def _read(self, image: Buffer, address: Int) -> str:
        """Without a sampler, with which a device may flush more subnormals."""
        place = self._coordinates(image, address)
        return f"{read_function(image.dtype)}({self.buffer(image)}, {place})"

    def _write(self, image: Buffer, address: Int, texel: str) -> str:
        place = self._coordinates(image, address)
        return f"{write_function(image.dtype)}({self.buffer(image)}, {place}, {texel});"

    def _coordinates(self, image: Buffer, address: Int) -> str:
        named = zip(image.texel(address)[1:], ("x", "y", "layer"), strict=False)
        texts = [self._print.whole(coordinate, name) for coordinate, name in named]
        texts = [text if self.index == "int" else f"(int)({text})" for text in texts]
        if len(texts) == 1:
            return texts[0]
        return (
            f"(int2)({', '.join(texts)})" if len(texts) == 2 else f"(int4)({', '.join(texts)}, 0)"
        )


def read_function(dtype: str) -> str:
    return f"read_image{_SUFFIXES[channel_type(dtype)]}"


def write_function(dtype: str) -> str:
    return f"write_image{_SUFFIXES[channel_type(dtype)]}"


def channel_type(dtype: str) -> str:
    if dtype in FLOAT_CHANNELS:
        return "float"
    return "int" if DTYPES[dtype].kind == "int" else "uint"

"""What the flags of `clgen emit OP` say about images and the runtimes' storages."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from clgen.ops import lower
from clgen.spec import Layout, Output, Spec, SpecError, input_names, parse_spec
from clgen.spec.errors import located
from clgen.spec.storages import TEXEL, parse_storage
from clgen.spec.text import parse_layout

_NO_IMAGE = ("none", "buffer")


class StorageFlags(NamedTuple):
    """Each list has no entry, one for all tensors, or one for each."""

    storages: list[str]
    out_storages: list[str]
    images: list[str]
    out_images: list[str]

    @property
    def rank(self) -> int | None:
        """The first input's, if these flags tell it."""
        if self.storages or self.out_storages:
            return 4
        image = _image("--image", self.images[0]) if self.images else None
        return sum(image) + 1 if image else None


NO_STORAGES = StorageFlags([], [], [], [])


def with_storages(spec: Spec, flags: StorageFlags, *, is_open: bool) -> Spec:
    """The spec of one op, on its tensors as they are stored. An open shape has only symbols."""
    if not any(flags):
        return spec
    if (flags.images or flags.out_images) and (flags.storages or flags.out_storages):
        raise SpecError("a storage has its own image; leave out --image and --out-image")
    document = spec.to_dict()
    document["name"] = None if spec.has_default_name else spec.name
    results = len(lower(spec).outputs)
    if flags.storages or flags.out_storages:
        return _between_relayouts(document, input_names(spec), results, flags)
    inputs = document["inputs"]
    for tensor, text in zip(inputs, _each("--image", flags.images, len(inputs)), strict=True):
        tensor["image"] = _image("--image", text)
        if tensor["image"] and is_open:
            tensor["shape"][-1:] = [TEXEL]
    texts = _each("--out-image", flags.out_images, results)
    return parse_spec(document | {"outputs": [{"image": _image("--out-image", x)} for x in texts]})


def _between_relayouts(
    document: dict[str, Any], names: Sequence[str], results: int, flags: StorageFlags
) -> Spec:
    """The op sees NHWC tensors, unless it has a layout of its own."""
    [op] = document["ops"]
    if op["op"] == "relayout":
        raise SpecError("relayout takes storages by name, as in --from NHWC --to mnn-image")
    plain = op.get("layout", "NHWC")
    sources = _each("--storage", flags.storages, len(names))
    targets = _each("--out-storage", flags.out_storages or flags.storages[:1], results)

    before, after = [], []
    operands: list[str] = []
    for name, tensor, text in zip(names, document["inputs"], sources, strict=True):
        if operands and len(flags.storages) < 2 and len(tensor["shape"]) != len(plain):
            operands.append(name)  # Such as indices, or a factor for each channel.
            continue
        operands.append(f"{name}_plain")
        with located("--storage"):
            source = _storage(text or plain, plain)
            layout = Layout.parse(source)
            if len(tensor["shape"]) != len(plain) or set(layout.axes) != set(plain):
                raise SpecError(f"the storage and --shape must both have the axes {plain}")
        extents = dict(zip(plain, tensor["shape"], strict=True))
        sizes = {letter: extents[letter] for letter, _ in layout.blocks}
        for letter, block in layout.blocks:
            extents[letter] = f"({extents[letter]} + {block - 1}) // {block}"
            extents[letter.lower()] = block
        tensor["shape"] = [extents[letter] for letter in layout.letters]
        wiring = {"in": [name], "out": operands[-1:]}
        before.append({"op": "relayout", "from": source, "to": plain, "sizes": sizes} | wiring)
    for number, text in enumerate(targets):
        with located("--out-storage"):
            target = _storage(text or plain, plain)
        wiring = {"in": [f"y{number}_plain"], "out": [f"y{number}"]}
        after.append({"op": "relayout", "from": plain, "to": target} | wiring)
    op |= {"in": operands, "out": [x["in"][0] for x in after]}
    outputs = [{"name": x["out"][0]} for x in after]
    return parse_spec(document | {"ops": [*before, op, *after], "outputs": outputs})


def _storage(text: str, axes: str) -> str:
    """A layout of these axes, or else the name of a storage."""
    is_layout = set(filter(str.isalpha, text.upper())) <= set(axes)
    return parse_layout(text) if is_layout else parse_storage(text)


def _each(flag: str, texts: list[str], count: int) -> Sequence[str | None]:
    if len(texts) not in (0, 1, count):
        allowed = "once" if count == 1 else f"once for all, or once for each of the {count}"
        raise SpecError(f"{flag} is given {len(texts)} times; give it {allowed}")
    return texts * (count // len(texts)) if texts else [None] * count


def _image(flag: str, text: str | None) -> list[int] | None:
    if text is None or text.strip().lower() in _NO_IMAGE:
        return None
    with located(flag):
        return [int(count) for count in Output(image=text).image or ()]

"""What all ops have in common, and finding an op's typed form by its name."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any, ClassVar

from pydantic import Field
from pydantic.fields import FieldInfo

from clgen._catalogue import OP_NAMES, class_name, op_module
from clgen.spec import fields
from clgen.spec.base import Model
from clgen.spec.errors import SpecError, located, show, unknown


def keyword(key: str, description: str, **default: Any) -> Any:
    """A field whose key in files is not its name, since Python reserves the word."""
    return Field(validation_alias=key, serialization_alias=key, description=description, **default)


def check_lengths(**lists: Sized | None) -> None:
    """Refuse lists that should run in step and do not."""
    (first, count), *others = ((key, len(x)) for key, x in lists.items() if x is not None)
    for key, length in others:
        if length != count:
            raise SpecError(f"{key}: needs one entry for each of {first}'s {count}, got {length}")


class Op(Model):
    """One step of a spec. A subclass's docstring is its result, as the manual's table gives it."""

    # The number of operands; None if it varies, as `operand_counts` then says.
    arity: ClassVar[int | None] = 1
    # Whether its results are numbers that it works out, and not elements that it moves.
    computes: ClassVar[bool] = False
    # Each is what follows `clgen emit OP`.
    examples: ClassVar[tuple[str, ...]] = ()

    op: str
    operands: fields.Names | None = keyword(
        "in", "The tensors to read. By default, the results of the op before.", default=None
    )
    results: fields.Names | None = keyword("out", "Names for the results.", default=None)

    @classmethod
    def parameters(cls) -> dict[str, FieldInfo]:
        """The op's own fields, by their keys in files."""
        own = (item for item in cls.keys_in_files().items() if item[1] not in Op.model_fields)
        return {key: cls.model_fields[name] for key, name in own}

    @classmethod
    def positional_fields(cls) -> list[str]:
        return [name for name in cls.model_fields if name not in Op.model_fields]

    def operand_counts(self) -> Sequence[int] | None:
        """How many operands it may take, the usual number first. None for one or more."""
        return None if self.arity is None else [self.arity]

    def operand_advice(self) -> str:
        """What may be missing if it gets too few operands."""
        return ""

    def open_dtype(self, first: str, operand: int) -> str:
        """An operand's usual dtype, given that of the first."""
        return first

    def implied_rank(self) -> int | None:
        """The first operand's rank, if the parameters tell it."""
        return None

    def open_shape(self, rank: int, operand: int) -> list[int | str]:
        """An operand's shape, given the first one's rank, with symbols for its open extents."""
        return [f"d{axis}" for axis in range(rank)]

    def least_results(self) -> int:
        """How many results the op has at least, whatever the shapes."""
        return 1

    def name_word(self) -> str:
        """The op's part in a spec's default name."""
        return self.op

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        wiring = {key: data.pop(key) for key in ("in", "out") if key in data}
        return data | wiring


def op_class(name: object) -> type[Op]:
    """The typed form of the op of this name."""
    if not isinstance(name, str) or name not in OP_NAMES:
        raise unknown("op", name, OP_NAMES)
    found: type[Op] = getattr(op_module(name), class_name(name))
    return found


def op_label(index: int, name: str) -> str:
    """How messages point at an op: "ops[2] (concat)"."""
    return f"ops[{index}] ({name})"


def parse_op(index: int, data: object) -> Op:
    """The typed form of the op at position `index`."""
    if isinstance(data, Op) and data.op in OP_NAMES and isinstance(data, op_class(data.op)):
        return data
    with located(f"ops[{index}]"):
        if not isinstance(data, Mapping) or "op" not in data:
            raise SpecError(f'expected an object such as {{"op": "transpose"}}, got {show(data)}')
        kind = op_class(data["op"])
    with located(op_label(index, data["op"])):
        return kind.from_dict(data)

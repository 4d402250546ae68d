"""The body of a header's resolve function: a manifest's requirements, tensors and launches in C."""

import itertools
from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from clgen.manifest import BufferArgument, Form, LaunchForm, Manifest, ScalarForm, TensorForm
from clgen.manifest.rules import TOO_LARGE_FOR_INT32, builds_of
from clgen.manifest.scope import symbols_in

from .formulas import (
    Code,
    Formulas,
    Group,
    call,
    call_on_state,
    is_simple,
    is_test,
    lines,
)
from .text import identifiers, integer, string

_LOCALS = ("args", "call", "given", "tensor")
_LONGEST_INLINE = 120  # characters of a definition; this also bounds how deeply calls nest
_LONGEST_NAME = 20
_PASS = {"int": "32", "uint": "32", "long": "long", "ulong": "64", "float": "float"}


def resolve_body(manifest: Manifest, fields: Mapping[str, str]) -> list[str]:
    """Lines of C. `fields` gives each symbol's member in the argument struct."""
    draft = _Body(manifest, fields, set())
    draft.write()
    return _Body(manifest, fields, draft.repeated).write()


class _Body:
    """Collects statements. A formula that is long or repeated gets a local where it is first used.

    Formulas are numbered as they first appear in a scope. `shared` holds the numbers of those that
    appear again, which a first draft collects as its `repeated`.
    """

    def __init__(self, manifest: Manifest, fields: Mapping[str, str], shared: set[int]) -> None:
        self.repeated: set[int] = set()
        self._shared = shared
        self._numbers = itertools.count()
        self._seen: ChainMap[str, tuple[int, Form]] = ChainMap()
        self._lines: list[str] = []
        self._manifest = manifest
        self._definitions = manifest.definitions
        spelt = identifiers(self._definitions, _LOCALS)
        self._spellings = {symbol: f"args->{field}" for symbol, field in fields.items()}
        self._spellings |= zip(self._definitions, spelt, strict=True)
        self._taken = {*self._spellings, *spelt, *_LOCALS}
        self._counts: Counter[str] = Counter()
        self._formulas = Formulas(self._spellings)
        self._buffers = {
            entry.name: f"&call->{kind}[{index}].buffer"
            for kind in ("inputs", "outputs", "scratch")
            for index, entry in enumerate(getattr(manifest, kind))
        }

    def write(self) -> list[str]:
        self._requirements()
        self._tensors("outputs", self._manifest.outputs)
        self._add("if (call->shapes_only) return NULL;")
        self._tensors("inputs", self._manifest.inputs)
        self._scratch()

        tuned, fallback, _ = builds_of(self._manifest)
        with self._block("if (call->portable) {"):
            if fits := self._manifest.fallback.int32_when:
                with self._block("if (call->lacks_int64) {"):
                    self._add(self._test(fits, "if (!(", "))"))
                    self._add(f"    return {string(TOO_LARGE_FOR_INT32)};")
                    self._add("call->long_size = sizeof(cl_int);")
            self._launches(self._manifest.fallback.launches, list(fallback.functions))
        variants = self._manifest.variants
        kernels = list(tuned.functions)
        conditions = self._factored([variant.when for variant in variants])
        for number, (variant, condition) in enumerate(zip(variants, conditions, strict=True)):
            if number == self._manifest.general:
                self._add("call->portable = 1;")
                self._add(f"return clgen_{self._manifest.name}_resolve(given, call);")
                return self._lines
            if condition == 1:
                self._launches(variant.launches, kernels)
                return self._lines
            with self._block(self._test(condition, "if (", ") {")):
                self._launches(variant.launches, kernels)
        self._add('return "no variant holds";')
        return self._lines

    def _factored(self, conditions: Sequence[Form]) -> list[Form]:
        """The variants' conditions, with one local in place of the parts that they all have."""
        each = [self._parts(condition) for condition in conditions if condition != 1]
        common = [x for x in each[0] if all(x in parts for parts in each)] if each else []
        if len(each) < 2 or len(common) < 2:
            return list(conditions)
        whole = ["and", *map(self._with_locals, common)]
        name = self._declare(self._unused("in_common"), whole)
        return [
            1 if when == 1 else ["and", name, *(x for x in self._parts(when) if x not in common)]
            for when in conditions
        ]

    def _parts(self, condition: Form) -> list[Form]:
        if isinstance(condition, str):
            condition = self._definitions.get(condition, condition)
        is_conjunction = isinstance(condition, list) and condition[0] == "and"
        return list(condition[1:]) if is_conjunction else [condition]

    def _add(self, code: Code) -> None:
        self._lines += lines(code, len(self._seen.maps))

    @contextmanager
    def _block(self, head: Code) -> Iterator[None]:
        self._add(head)
        self._seen = self._seen.new_child()
        yield
        self._seen = self._seen.parents
        self._add("}")

    def _value(self, form: Form) -> Code:
        return self._formulas.value(self._with_locals(form))

    def _test(self, form: Form, opening: str, closing: str) -> Code:
        return self._formulas.condition(self._with_locals(form, is_whole=True), opening, closing)

    def _with_locals(self, form: Form, is_whole: bool = False) -> Form:
        """The formula in terms of locals, which are declared first if they are not in scope."""
        is_named = isinstance(form, str) and form in self._definitions
        if not is_named and not isinstance(form, list):
            return form
        key = repr(form)
        if key in self._seen:
            number, result = self._seen[key]
            self.repeated.add(number)
            return result
        number = next(self._numbers)
        if is_named:
            result = self._with_locals(self._definitions[form])
        else:
            operator, *operands = form
            result = [operator, *map(self._with_locals, operands)]
        is_long = is_named and not is_whole and len(repr(result)) > _LONGEST_INLINE
        if (number in self._shared or is_long) and not is_simple(result):
            result = self._declare(form if is_named else self._name_for(result), result)
        self._seen[key] = number, result
        return result

    def _declare(self, name: str, form: Form) -> str:
        local = self._spellings.setdefault(name, name)
        if is_test(form):
            self._add(self._formulas.condition(form, f"const int {local} = ", ";"))
        else:
            self._add(Group(f"const int64_t {local} = ", [self._formulas.value(form)], "", ";"))
        return name

    def _name_for(self, form: Form) -> str:
        """A name such as `h_w` or `n_less_1`, if a short one can say what the formula is."""
        name = ""
        match form:
            case ["log2", str(x)]:
                name = f"log2_{x}"
            case ["-", str(x), 1]:
                name = f"{x}_less_1"
            case ["*", *factors] if all(isinstance(factor, str) for factor in factors):
                name = "_".join(factors)
        if 0 < len(name) <= _LONGEST_NAME:
            return self._unused(name)
        return self._fresh("test" if is_test(form) else "part")

    def _unused(self, name: str) -> str:
        [name] = identifiers([name])
        if name in self._taken:
            return self._fresh(name)
        self._taken.add(name)
        return name

    def _fresh(self, stem: str) -> str:
        while True:
            self._counts[stem] += 1
            if (name := f"{stem}_{self._counts[stem]}") not in self._taken:
                self._taken.add(name)
                return name

    def _requirements(self) -> None:
        """A caller who only asks for shapes cannot know the strides yet, and needs no scale."""
        later = {
            form
            for tensor in self._manifest.tensors
            for form in [*tensor.strides, tensor.offset]
            if isinstance(form, str)
            and form.startswith((f"{tensor.name}_stride", f"{tensor.name}_offset"))
        }
        kinds = self._manifest.symbol_types
        later |= {name for name, kind in kinds.items() if kind == "float"}
        self._lines.append("")
        for requirement in self._manifest.requires:
            condition = requirement.condition
            always = later.isdisjoint(symbols_in(condition, self._definitions))
            self._add(
                self._test(condition, "if (!(" if always else "if (!call->shapes_only && !(", "))")
            )
            self._add(f"    return {string(requirement.message)};")

    def _tensors(self, kind: str, tensors: Sequence[TensorForm]) -> None:
        for index, tensor in enumerate(tensors):
            place = self._value(tensor.offset), self._value(tensor.bytes)
            start = "tensor = clgenrt_view" if tensor.shape else "clgenrt_view"
            self._add(call(start, f"&call->{kind}[{index}]", *place, end=";"))
            for axis in zip(tensor.shape, tensor.strides, strict=True):
                self._add(call("clgenrt_axis", "tensor", *map(self._value, axis), end=";"))

    def _scratch(self) -> None:
        for index, scratch in enumerate(self._manifest.scratch):
            size = self._value(scratch.bytes)
            self._add(Group(f"call->scratch[{index}].needed = ", [size], "", ";"))
        self._lines.append("")

    def _launches(self, launches: Sequence[LaunchForm], kernels: list[str]) -> None:
        for launch in launches:
            [global_size] = launch.global_size
            [local_size] = launch.local_size or [0]
            entry = str(kernels.index(launch.kernel))
            sizes = self._value(global_size), integer(local_size)
            self._add(call_on_state("clgenrt_start", entry, *sizes, end=";"))
            for kind, arguments in itertools.groupby(launch.args, _kind_of):
                self._pass(kind, list(arguments))
        self._add("return NULL;")

    def _pass(self, kind: str, arguments: Sequence[Any]) -> None:
        function = f"clgenrt_pass_{kind}"
        if kind in ("32", "64", "long"):
            values = [self._value(argument.value) for argument in arguments]
            array = self._fresh("values")
            self._add(Group(f"const int64_t {array}[] = {{", values, ",", "};"))
            self._add(call_on_state(function, array, str(len(values)), end=";"))
            return
        for argument in arguments:
            if kind == "buffer":
                value = self._buffers[argument.buffer]
            else:
                value = self._formulas.real(argument.value)
            self._add(call_on_state(function, value, end=";"))


def _kind_of(argument: BufferArgument | ScalarForm) -> str:
    return "buffer" if isinstance(argument, BufferArgument) else _PASS[argument.type]

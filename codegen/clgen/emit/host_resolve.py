"""The body of a header's resolve function: a manifest's requirements, tensors and launches in C."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from clgen.emit.host_formulas import Code, Form, Formulas, Group, call, lines, names_in
from clgen.emit.host_text import identifiers, integer, string

Entry = Mapping[str, Any]

_LOCALS = ("args", "call", "given", "tensor")
_PASS = {"int": "32", "uint": "32", "long": "64", "ulong": "64"}


def variants_of(manifest: Entry) -> list[Entry]:
    """The manifest's variants; fixed launches are one variant that always holds."""
    if "variants" in manifest:
        return list(manifest["variants"])
    return [{"name": "fixed", "when": 1, "launches": manifest["launches"]}]


def kernels_in(launches: Sequence[Entry]) -> list[str]:
    """The functions that the launches use, in the order of a build's entries."""
    return list(dict.fromkeys(launch["kernel"] for launch in launches))


def resolve_body(manifest: Entry, fields: Mapping[str, str]) -> list[str]:
    """Lines of C. `fields` gives each symbol's member in the argument struct."""
    body = _Body(manifest, fields)
    body.requirements()
    body.tensors("outputs")
    body.add("if (call->shapes_only) return NULL;")
    body.tensors("inputs")
    body.scratch()

    fallback = manifest["fallback"]["launches"]
    with body.block("if (call->portable) {"):
        body.launches(fallback, kernels_in(fallback))
    variants = variants_of(manifest)
    kernels = kernels_in([launch for variant in variants for launch in variant["launches"]])
    for variant in variants:
        if variant["when"] == 1:
            body.launches(variant["launches"], kernels)
            return body.lines
        with body.block(body.test(variant["when"], "if (", ") {")):
            body.launches(variant["launches"], kernels)
    body.add('return "no variant holds";')
    return body.lines


class _Body:
    """Collects statements. A definition is declared where it is first needed."""

    def __init__(self, manifest: Entry, fields: Mapping[str, str]) -> None:
        self.lines: list[str] = []
        self._manifest = manifest
        self._depth = 1
        self._definitions = {d["name"]: d["value"] for d in manifest.get("definitions", [])}
        self._declared: set[str] = set()
        spelt = identifiers(self._definitions, _LOCALS)
        self._locals = dict(zip(self._definitions, spelt, strict=True))
        members = {symbol: f"args->{field}" for symbol, field in fields.items()}
        self._formulas = Formulas(members | self._locals)
        self._buffers = {
            entry["name"]: f"&call->{kind}[{index}].buffer"
            for kind in ("inputs", "outputs", "scratch")
            for index, entry in enumerate(manifest[kind])
        }

    def add(self, code: Code) -> None:
        self.lines += lines(code, self._depth)

    @contextmanager
    def block(self, head: Code) -> Iterator[None]:
        self.add(head)
        declared = set(self._declared)
        self._depth += 1
        yield
        self._depth -= 1
        self._declared = declared
        self.add("}")

    def value(self, form: Form) -> Code:
        self._declare(form)
        return self._formulas.value(form)

    def test(self, form: Form, opening: str, closing: str) -> Code:
        self._declare(form)
        return self._formulas.condition(form, opening, closing)

    def requirements(self) -> None:
        """A caller who only asks for shapes cannot know the strides yet."""
        strides = {
            form
            for tensor in [*self._manifest["inputs"], *self._manifest["outputs"]]
            for form in [*tensor["strides"], tensor["offset"]]
            if isinstance(form, str)
            and form.startswith((f"{tensor['name']}_stride", f"{tensor['name']}_offset"))
        }
        for name, form in self._definitions.items():
            if not strides.isdisjoint(names_in(form)):
                strides.add(name)
        self.lines.append("")
        for requirement in self._manifest.get("requires", []):
            condition = requirement["condition"]
            always = strides.isdisjoint(names_in(condition))
            self.add(
                self.test(condition, "if (!(" if always else "if (!call->shapes_only && !(", "))")
            )
            self.add(f"    return {string(requirement['message'])};")

    def tensors(self, kind: str) -> None:
        for index, tensor in enumerate(self._manifest[kind]):
            place = self.value(tensor["offset"]), self.value(tensor["bytes"])
            start = "tensor = clgenrt_view" if tensor["shape"] else "clgenrt_view"
            self.add(call(start, f"&call->{kind}[{index}]", *place, end=";"))
            for axis in zip(tensor["shape"], tensor["strides"], strict=True):
                self.add(call("clgenrt_axis", "tensor", *map(self.value, axis), end=";"))

    def scratch(self) -> None:
        for index, scratch in enumerate(self._manifest["scratch"]):
            size = self.value(scratch["bytes"])
            self.add(Group(f"call->scratch[{index}].needed = ", [size], "", ";"))
        self.lines.append("")

    def launches(self, launches: Sequence[Entry], kernels: list[str]) -> None:
        for launch in launches:
            [global_size] = launch["global_size"]
            [local_size] = launch["local_size"] or [0]
            entry = str(kernels.index(launch["kernel"]))
            sizes = self.value(global_size), integer(local_size)
            self.add(call("clgenrt_start", "call", entry, *sizes, end=";"))
            for argument in launch["args"]:
                kind, value = self._argument(argument)
                self.add(call(f"clgenrt_pass_{kind}", "call", value, end=";"))
        self.add("return NULL;")

    def _argument(self, argument: Entry) -> tuple[str, Code]:
        if "buffer" in argument:
            return "buffer", self._buffers[argument["buffer"]]
        if argument["type"] == "float":
            return "float", self._formulas.real(argument["value"])
        return _PASS[argument["type"]], self.value(argument["value"])

    def _declare(self, form: Form) -> None:
        for name in names_in(form):
            if name in self._definitions and name not in self._declared:
                self._declared.add(name)
                value = self.value(self._definitions[name])
                self.add(Group(f"const int64_t {self._locals[name]} = ", [value], "", ";"))

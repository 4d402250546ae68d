"""Times workloads through the operator library, as a C program configures and enqueues them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from clgen.emit import generate
from clgen.export.header import render
from clgen.export.library.calls import words
from clgen.export.library.files import library_files, reader
from clgen.harness.operators import call_for
from clgen.runtime import memory
from clgen.schedule import NAIVE, Target
from clgen.spec import Spec

from .bench import Benchmark, Kernels, Kind
from .c_host import Library, OperatorKernel, compile_shared
from .workloads import Workload


class LibraryBenchmark(Benchmark):
    """Its default kernels are the operator library's."""

    _shared: Path | None = None

    def build(self, workloads: Sequence[Workload], kinds: Sequence[Kind] = ()) -> list[Kernels]:
        target, folder = self._builder.target, Path(self._libraries.name)
        if self._shared is None:
            files = library_files(target) | {"bench.c": render("ops/bench.c", reader=reader())}
            self._shared = compile_shared(files, folder, "clgen-ops.c")
        prepare = partial(_prepare, target=target, shared=self._shared)
        built = self._builder.each(prepare, [workload.fixed for workload in workloads])
        others = [kind for kind in kinds or self._kinds if kind != "default"]
        rest = super().build(workloads, others) if others else [{} for _ in workloads]
        return [{"default": own, **more} for own, more in zip(built, rest, strict=True)]


def _prepare(queue: memory.Queue, spec: Spec, target: Target, shared: Path) -> Library:
    """Configures once, which fills the binary cache. The artifact only describes the tensors."""
    call = words(call_for(spec).settings())
    library = Library(generate(spec.replace(schedule=NAIVE), target), shared, call)
    OperatorKernel(library, queue)
    return library

"""Builds a spec for a named target once, and checks its calls on poisoned, guarded buffers."""

from dataclasses import replace

import numpy as np

from clgen.emit import generate
from clgen.harness.check.spread import Trial
from clgen.harness.check.trial import Rig
from clgen.manifest import resolve
from clgen.ops import lower
from clgen.runtime import Executable, device_of, memory
from clgen.schedule import TARGETS, plan
from clgen.spec import parse_spec

DTYPES = {1: "uint8", 2: "float16", 4: "float32", 8: "float64"}
# With so small a cache, modest tensors take the paths that prefetch and write past the cache.
CPU = replace(TARGETS["cpu"], cache_bytes=2048)
ROOMY = replace(CPU, local_memory=256 << 10)  # Enough for two stages.


def around(*sizes):
    return sorted({size + step for size in sizes for step in (-1, 0, 1)} - {0})


def spec_of(shape, dtype, *ops, **more):
    return {"inputs": [{"shape": list(shape), "dtype": dtype}], "ops": list(ops), **more}


def transpose(shape, dtype, perm, *after, **more):
    return spec_of(shape, dtype, {"op": "transpose", "perm": list(perm)}, *after, **more)


class Checker:
    def __init__(self, queue, document, target=CPU):
        spec = parse_spec(document)
        self.artifact = generate(spec, target)
        self._plan = plan(lower(spec), target, spec.schedule)
        executable = Executable(self.artifact.source, self.artifact.manifest, queue)
        self._rig = Rig(executable, spec, device_of(queue), np.random.default_rng(0))

    def run(self, **values):
        """Check one call, and give the families that served it."""
        call = resolve(self.artifact.manifest, values)
        assert not any("portable" in launch.kernel for launch in call.launches)
        assert not self._rig.executable.misfit(call)
        try:
            self._rig.check(Trial(values))
        except Exception as error:
            error.add_note(f"in the call {values}")
            raise
        return {launch.family for launch in call.launches}

    def templates(self, **values):
        """Check one call, and give the templates that laid out its kernels."""
        self.run(**values)
        variant = self._plan.variants[resolve(self.artifact.manifest, values).variant]
        return {part.template for kernel in variant.kernels for part in kernel.parts}


def into_host_memory(queue, artifact, x, skipped):
    """The transpose of a matrix, written to memory that starts `skipped` bytes into a line."""
    room = np.zeros(x.nbytes + 128, np.uint8)
    y = np.ndarray(x.shape[::-1], x.dtype, room, -room.ctypes.data % 64 + skipped)
    target = memory.buffer_for(queue, y, filled=False)
    executable = Executable(artifact.source, artifact.manifest, queue)
    executable.enqueue([memory.upload(queue, x)], [target], {})
    memory.read(queue, target, y)
    return y

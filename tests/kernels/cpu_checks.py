"""Builds a spec for a named target once, and checks its calls on poisoned, guarded buffers."""

from dataclasses import replace

import numpy as np

from clgen.emit import generate
from clgen.harness.spread import Trial
from clgen.harness.trial import Rig
from clgen.runtime import Executable, device_of, resolve
from clgen.schedule import TARGETS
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

#!/usr/bin/env python3
"""Time one token's update of a KV cache, in place, against an empty launch with its arguments.

Both run from C: the update through its header, and the empty kernel through OpenCL itself.
"""

import ctypes
import json
import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import typer

from clgen.cli import options, run_app
from clgen.harness.timing import c_host
from clgen.manifest import resolve
from clgen.runtime import memory, queue_for, select_device
from clgen.runtime.program import build_program
from clgen.runtime.targets import target_of
from clgen.spec import parse_spec

TURNS, CALLS = 15, 1000
VALUES = {"heads": 8, "length": 4096, "width": 128}
LOOPS = """
#include <time.h>
#include "bench.c"

/* With `sizes`, launches `empty` and sets its buffers each time, as the header does. */
double loop(int calls, int waits, cl_kernel empty, const size_t *sizes, const cl_mem *buffers)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int call = 0; call < calls; call++) {
        for (int i = 0; sizes && i < 3; i++) clSetKernelArg(empty, i, sizeof(cl_mem), &buffers[i]);
        if (sizes ? clEnqueueNDRangeKernel(queue, empty, 1, 0, sizes, sizes + 1, 0, 0, 0)
                  : bench_enqueue())
            return -1;
        if (waits) clFinish(queue);
    }
    clFinish(queue);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3) / calls;
}
"""

app = typer.Typer(add_completion=False, rich_markup_mode=None)


def measure(queue: memory.Queue, target: object, extents: list[int | str]) -> dict[str, object]:
    heads, length, width = extents
    inputs = [
        {"shape": [1, heads, length, width], "dtype": "float16"},
        {"shape": [1, heads, 1, width], "dtype": "float16"},
        {"shape": [1], "dtype": "int32"},
    ]
    op = {"op": "update_slice", "axes": [2], "in_place": True}
    with TemporaryDirectory() as parent:
        spec = parse_spec({"inputs": inputs, "ops": [op]})
        built = c_host.build_library(queue, spec, target, Path(parent))
        source, library = (built.path.with_name(name) for name in ("loops.c", "loops.so"))
        source.write_text(LOOPS, encoding="utf-8")
        subprocess.run([*c_host.compiler(), "-shared", "-fPIC", source, "-o", library], check=True)
        header = c_host.HeaderKernel(built._replace(path=library), queue)
        loop = ctypes.CDLL(str(library)).loop
    loop.restype = ctypes.c_double

    call = resolve(built.artifact.manifest, VALUES)
    [launch] = call.launches
    cache = np.zeros(call.inputs[0].shape, np.float16)
    arrays = cache, np.ones(call.inputs[1].shape, np.float16), np.int32([77])
    buffers = [memory.upload(queue, array) for array in arrays]
    header.bind([*buffers, buffers[0]], VALUES)

    scalars = launch.args[3:]
    parameters = [f"__global uint *b{k}" for k in range(3)]
    parameters += (f"{scalar.type} s{k}" for k, scalar in enumerate(scalars))
    text = f"__kernel void empty({', '.join(parameters)}) {{}}"
    [empty] = build_program(queue, text, "", cached=False).all_kernels()
    for position, scalar in enumerate(scalars, 3):
        empty.set_arg(position, scalar.packed())
    sizes = (ctypes.c_size_t * 2)(*launch.global_size, *launch.local_size)
    handles = (ctypes.c_void_p * 3)(*(buffer.int_ptr for buffer in buffers))

    results = {}
    for name, waits in (("back_to_back", 0), ("with_wait", 1)):
        turns = [
            [loop(CALLS, waits, ctypes.c_void_p(empty.int_ptr), x, handles) for x in (None, sizes)]
            for _ in range(TURNS)
        ]
        ratio = median(update / nothing for update, nothing in turns)
        results[name] = {
            "ratio": round(ratio, 3),
            "update_and_empty_us": np.round(turns, 2).tolist(),
        }
    cache[:, :, 77] = 1
    got = memory.download(queue, buffers[0], cache.nbytes)
    assert got.tobytes() == cache.tobytes() and not header.portable
    return results


@app.command(help=__doc__)
def main(device: options.DeviceOption = None) -> None:
    chosen = select_device(device)
    forms = {"fixed": list(VALUES.values()), "extents": list(VALUES)}
    times = {k: measure(queue_for(chosen), target_of(chosen), x) for k, x in forms.items()}
    typer.echo(json.dumps({"device": chosen.name, **VALUES, **times}))


if __name__ == "__main__":
    run_app(app, "cache_update.py")

"""`clgen.compile`, and the kernels that it returns."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from clgen.runtime.binding import Binder
from clgen.runtime.device_arrays import DeviceCall
from clgen.runtime.devices import queue_for, select_device
from clgen.runtime.errors import check_process
from clgen.runtime.host_arrays import call_on_host
from clgen.runtime.images import Image, ImageForm
from clgen.runtime.limits import Fallbacks
from clgen.runtime.opencl import Array, cl
from clgen.runtime.records import find_records
from clgen.spec import Spec, SpecError, parse_spec

_MAX_DEVICE_CALLS = 1024
_MAX_DEVICES = 8
_ON_DEVICE = (Array, Image)


def compile(spec: Mapping[str, Any] | Spec, queue: cl.CommandQueue | None = None) -> "Kernel":
    """Build the kernel for a spec, given as a dict or in its typed form.

    The kernel runs on `queue`. Without one, pyopencl arrays run on their own queue, and numpy
    arrays on the default device. Raises `SpecError` for a bad spec, and `DeviceError` if there is
    no usable device.
    """
    return Kernel(spec, queue)


class Kernel:
    """A compiled spec. Get one from `clgen.compile`. Any number of threads may call it."""

    def __init__(
        self,
        spec: Mapping[str, Any] | Spec,
        queue: cl.CommandQueue | None,
        records: Path | None = None,
    ) -> None:
        self._records = find_records(records)
        self._spec = parse_spec(spec)
        if queue is not None and not isinstance(queue, cl.CommandQueue):
            raise SpecError(f"queue must be a pyopencl.CommandQueue, got {type(queue).__name__}")
        self._follows_arrays = queue is None
        self._queue = queue or queue_for(select_device())
        self._fallbacks = Fallbacks()
        self._binder = Binder(self._spec, self._queue, self._fallbacks, self._records)
        self._other_binders: dict[object, Binder] = {}
        self._device_calls: dict[object, DeviceCall] = {}
        manifest = self._binder.artifact.manifest
        self._input_count, self._output_count = len(manifest.inputs), len(manifest.outputs)
        self._updated = manifest.updated

    @property
    def spec(self) -> Spec:
        return self._spec

    @property
    def queue(self) -> cl.CommandQueue:
        """The queue that was given to `compile`, or else that of the default device."""
        return self._queue

    @property
    def source(self) -> str:
        """The OpenCL C source."""
        return self._binder.artifact.source

    @property
    def manifest(self) -> dict[str, Any]:
        """A copy of the manifest, as `clgen build` would write it."""
        return self._binder.artifact.manifest.to_dict()

    @property
    def portable_reason(self) -> str | None:
        """Why the latest call ran the slower, portable form; None if it ran the tuned one."""
        return self._fallbacks.latest

    def __repr__(self) -> str:
        return f"<clgen.Kernel {self._spec.name} on {self._queue.device.name.strip()}>"

    def __call__(self, /, *inputs: Any, out: Any = None, **symbols: Any) -> Any:
        """Run on one array for each input, and return the result, or a tuple of several.

        numpy arrays give numpy arrays. pyopencl arrays give pyopencl arrays, with no copy and no
        wait; a tensor in an image is then a `pyopencl.Image`. `out` is an existing array to write
        to, or a sequence with one for each result. Keywords give the symbols that do not follow
        from the arrays' shapes.
        """
        check_process()
        outputs: Sequence[Any] | None = (
            out if out is None or isinstance(out, (tuple, list)) else (out,)
        )
        if len(inputs) != self._input_count:
            raise SpecError(
                f"{self._spec.name} takes {self._input_count} input(s), got {len(inputs)}"
            )
        if outputs is not None and len(outputs) != self._output_count:
            raise SpecError(
                f"{self._spec.name} has {self._output_count} result(s), but out has {len(outputs)}"
            )
        if self._updated:
            outputs = self._in_place(inputs, outputs)
        results: Sequence[Any]
        if isinstance(inputs[0], _ON_DEVICE):
            results = self._device_call(inputs, outputs, symbols)(inputs, outputs)
        else:
            results = call_on_host(self._binder, self._queue, inputs, outputs, symbols)
        return results[0] if self._output_count == 1 else tuple(results)

    def _in_place(self, inputs: Sequence[Any], outputs: Sequence[Any] | None) -> Sequence[Any]:
        if outputs is None and len(self._updated) == self._output_count:
            return [inputs[source] for source in self._updated.values()]
        for output, source in self._updated.items():
            if outputs is None or outputs[output] is not inputs[source]:
                raise SpecError(
                    f"{self._spec.name} updates input {source} in place, "
                    f"so out must have that very array as result {output}"
                )
        assert outputs is not None
        return outputs

    def _device_call(
        self, inputs: Sequence[Any], outputs: Sequence[Any] | None, symbols: dict[str, Any]
    ) -> DeviceCall:
        first = inputs[0] if isinstance(inputs[0], Array) else _an_array(inputs, outputs)
        queue = (first.queue if self._follows_arrays and first is not None else None) or self._queue
        key: list[object] = [queue, repr(symbols) if symbols else None]  # 0.0 == -0.0, as keys.
        for array in (*inputs, *(outputs or ())):
            if isinstance(array, Array):
                key += (array.shape, array.strides, array.offset, array.dtype, array.context)
            elif isinstance(array, Image):
                key.append(ImageForm.of(array))
            else:
                key.append(None)  # `DeviceCall` refuses it.
        signature = tuple(key)
        call = self._device_calls.get(signature)
        if call is None:
            call = DeviceCall(self._binder_for(queue), queue, inputs, outputs, symbols)
            _remember(self._device_calls, signature, call, _MAX_DEVICE_CALLS)
        return call

    def _binder_for(self, queue: cl.CommandQueue) -> Binder:
        place = queue.context, queue.device
        if place == (self._queue.context, self._queue.device):
            return self._binder
        binder = self._other_binders.get(place)
        if binder is None:
            binder = Binder(self._spec, queue, self._fallbacks, self._records)
            _remember(self._other_binders, place, binder, _MAX_DEVICES)
        return binder


def _an_array(inputs: Sequence[Any], outputs: Sequence[Any] | None) -> Array | None:
    return next((each for each in (*inputs, *(outputs or ())) if isinstance(each, Array)), None)


def _remember(memo: dict[object, Any], key: object, value: object, limit: int) -> None:
    """Add to a memo that starts afresh when it is full, which needs no lock."""
    if len(memo) >= limit:
        memo.clear()
    memo[key] = value

"""One run: everything is compiled in parallel, and then timed with nothing else running."""

import os
import sys
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from clgen.emit.json_text import readable_json
from clgen.harness.timing.bench import Benchmark, Kernels, Kind
from clgen.harness.timing.builder import Builder
from clgen.harness.timing.workloads import Workload
from clgen.runtime import Device
from clgen.runtime.atomic import replacing
from peerlib.report import OWN, fractions
from peerlib.workers import PEERS, Worker, version

_OWN_NAMES: dict[Kind, str] = {"c": "clgen", "baseline": "naive"}


class Case(NamedTuple):
    suite: str
    workload: Workload
    peers: list[str]


class Contest:
    def __init__(self, cases: Sequence[Case], device: Device, out: Path, timeout: float) -> None:
        self._cases = cases
        self._device = device
        self._out = out
        self._started = time.monotonic()
        self._on_gpu = device.kind == "gpu"
        peers = dict.fromkeys(peer for case in cases for peer in case.peers)
        self._workers = {
            peer: [Worker(peer, self._on_gpu, timeout) for _ in range(self._process_count(peer))]
            for peer in peers
        }
        # For a peer and a case's position: the worker that has compiled it, and what it said.
        self._prepared: dict[tuple[str, int], tuple[Worker, dict[str, Any]]] = {}
        self.results: dict[str, Any] = {
            "format": 1,
            "device": device.name,
            "driver": f"{device.platform}, {device.driver}",
            "cores": os.cpu_count(),
            "libraries": dict.fromkeys(OWN, metadata.version("clgen-kernels"))
            | {peer: version(peer) for peer in peers},
            "planned": len(cases),
            "cases": [],
        }

    def run(self, compile_seconds: float) -> None:
        """Fill `results`, and save them after each case."""
        threads = ThreadPoolExecutor(max(len(self._all_workers()), 1))
        try:
            deadline = self._started + compile_seconds
            compiling = []
            for peer, workers in self._workers.items():
                if self._on_gpu or PEERS[peer].share:
                    todo = deque(n for n, case in enumerate(self._cases) if peer in case.peers)
                    compiling += [threads.submit(self._compile, w, todo, deadline) for w in workers]
            with Builder(self._device) as builder:
                benchmark = Benchmark(builder, list(_OWN_NAMES))
                kernels = benchmark.build([case.workload for case in self._cases])
            self.results["copy"] = benchmark.copy.description
            self._log("clgen's kernels are built")
            for job in compiling:
                job.result()
            for position, built in enumerate(kernels):
                self._measure(position, benchmark, built)
        finally:
            for worker in self._all_workers():
                worker.stop()
            threads.shutdown()

    def _all_workers(self) -> list[Worker]:
        return [worker for workers in self._workers.values() for worker in workers]

    def _process_count(self, peer: str) -> int:
        wanted = round(PEERS[peer].share * min(os.cpu_count() or 1, 16))
        return max(min(wanted, len(self._cases)), 1)

    def _compile(self, worker: Worker, todo: deque[int], deadline: float) -> None:
        with suppress(IndexError):
            while worker.usable and time.monotonic() < deadline:
                position = todo.popleft()
                answer = worker.ask("prepare", self._cases[position].workload.spec)
                self._prepared[worker.peer, position] = worker, answer
                if "error" in answer:
                    name = self._cases[position].workload.spec.name
                    self._log(f"{worker.peer} failed on {name}: {answer['error']}")
        self._log(f"a {worker.peer} process has stopped compiling; {len(todo)} cases are left")

    def _measure(self, position: int, benchmark: Benchmark, kernels: Kernels) -> None:
        case = self._cases[position]
        own = benchmark.measure(case.workload, kernels)
        results: dict[str, dict[str, Any]] = {
            _OWN_NAMES[kind]: {"seconds": timing.seconds}
            | ({"portable": timing.portable} if timing.portable else {})
            for kind, timing in own.timings.items()
        }
        results |= {_OWN_NAMES[kind]: {"error": why.message} for kind, why in own.failures.items()}
        for peer in case.peers:
            spare = max(self._workers[peer], key=lambda worker: worker.usable)
            worker, answer = self._prepared.get((peer, position), (spare, {}))
            if "error" not in answer:
                answer = (worker if worker.usable else spare).ask("measure", case.workload.spec)
            results[peer] = answer

        moved = case.workload.moved_bytes
        row = {
            "suite": case.suite,
            "name": own.name,
            "moved_bytes": moved,
            "copy_seconds": own.copy_seconds or benchmark.copy.seconds(moved),
            "results": results,
        }
        self.results["cases"].append(row)
        with replacing(self._out) as draft:
            draft.write_text(readable_json(self.results) + "\n", encoding="utf-8")
        found = fractions(row)
        cells = [
            f"{name} {found[name]:.2f}" if name in found else f"{name} failed" for name in results
        ]
        self._log(f"{own.name}: {', '.join(cells)}")

    def _log(self, message: str) -> None:
        print(f"{time.monotonic() - self._started:4.0f} s  {message}", file=sys.stderr, flush=True)

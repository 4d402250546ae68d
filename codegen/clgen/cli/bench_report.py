"""What `clgen bench` prints: a table that grows row by row, or one JSON document at the end."""

import json
from collections.abc import Sequence
from textwrap import indent
from typing import Any

import typer

from clgen.cli.status import exit_status
from clgen.harness.timing.bench import Kind, Measurement, summarise

JSON_FORMAT = 1

_HEADINGS: dict[Kind, str] = {"default": "fraction", "c": "from C"}


class Report:
    """Takes the measurements of one suite after another."""

    def __init__(
        self, setup: dict[str, Any], kinds: Sequence[Kind], names: Sequence[str], *, as_json: bool
    ) -> None:
        self._setup = setup
        self._kinds = kinds
        self._as_json = as_json
        self._name_width = max(map(len, [*names, "geometric mean"]))
        self._suites: list[tuple[str, list[Measurement]]] = []
        self._print(f"Device: {setup['device']}; target {setup['target']}")
        self._print(f"Fractions are of the speed of {setup['copy']}.")

    @property
    def exit_status(self) -> int:
        cases = [case for _, measurements in self._suites for case in measurements]
        return exit_status(failure.status for case in cases for failure in case.failures.values())

    def add(self, suite: str, case: Measurement) -> None:
        if not self._suites or self._suites[-1][0] != suite:
            self._print_summary()
            self._suites.append((suite, []))
            self._print(f"\n{suite}")
            headings = [_HEADINGS.get(kind, kind) for kind in self._kinds]
            self._print_row("case", ["MB moved", "copy us", "kernel us", *headings], "kernels")
        self._suites[-1][1].append(case)
        self._print_case(case)

    def finish(self) -> None:
        self._print_summary()
        if self._as_json:
            suites = [self._suite_json(name, cases) for name, cases in self._suites]
            document = {"format": JSON_FORMAT, **self._setup, "suites": suites}
            typer.echo(json.dumps(document, indent=2))

    def _print_case(self, case: Measurement) -> None:
        if default := case.timings.get("default"):
            assert case.moved_bytes is not None and case.copy_seconds is not None
            figures = [case.moved_bytes / 1e6, case.copy_seconds * 1e6, default.seconds * 1e6]
            cells = [f"{figure:.1f}" for figure in figures]
            for kind in self._kinds:
                cells.append(f"{case.timings[kind].fraction:.3f}" if kind in case.timings else "-")
            kernels = ", ".join(default.families)
            if tuned := case.timings.get("tuned"):
                used = "no record applies" if tuned is default else ", ".join(tuned.families)
                kernels += f" (tuned: {used})"
            self._print_row(case.name, cells, kernels)
        else:
            self._print(case.name)
        for kind, timing in case.timings.items():
            if timing.portable:
                self._print(f"  {kind} kernel, portable: {timing.portable}")
        for kind, failure in case.failures.items():
            self._print(indent(f"{kind} kernel, {failure.status}: {failure.message}", "  "))

    def _print_summary(self) -> None:
        cases = self._suites[-1][1] if self._suites else []
        summaries = [summarise(cases, kind) for kind in self._kinds]
        if summaries[0] is None:
            return
        means = [f"{each.geometric_mean:.3f}" if each else "-" for each in summaries]
        worst = [f"{each.worst:.3f}" if each else "-" for each in summaries]
        counted = f"{summaries[0].cases} of {len(cases)} cases"
        self._print_row("geometric mean", ["", "", "", *means], counted)
        names = ", ".join(each.worst_case if each else "-" for each in summaries)
        self._print_row("worst case", ["", "", "", *worst], names)
        if "c" in self._kinds or any(each and each.portable for each in summaries):
            portable = [str(each.portable) if each else "-" for each in summaries]
            self._print_row("portable", ["", "", "", *portable], "")

    def _print_row(self, name: str, cells: Sequence[str], note: str) -> None:
        figures = "".join(f"{cell:>10}" for cell in cells)
        self._print(f"{name:<{self._name_width}}{figures}  {note}".rstrip())

    def _print(self, line: str) -> None:
        if not self._as_json:
            typer.echo(line)

    def _suite_json(self, name: str, cases: list[Measurement]) -> dict[str, Any]:
        summaries = {kind: summarise(cases, kind) for kind in self._kinds}
        return {
            "name": name,
            "summary": {kind: each._asdict() for kind, each in summaries.items() if each},
            "cases": [
                {
                    "name": case.name,
                    "moved_bytes": case.moved_bytes,
                    "copy_seconds": case.copy_seconds,
                    **{kind: timing._asdict() for kind, timing in case.timings.items()},
                    "failures": {kind: each._asdict() for kind, each in case.failures.items()},
                }
                for case in cases
            ],
        }

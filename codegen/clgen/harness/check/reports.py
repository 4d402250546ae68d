"""Outcomes as text, JSON and JUnit XML."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from clgen.export.ownership import FileKind

from .jobs import Outcome
from .subjects import Drawn, Exported

REPORT_FORMAT = 1
JUNIT = FileKind("a JUnit report", (b"<testsuite",))

_FAILURES = {
    "wrong": "wrong",
    "driver": "failed in the driver",
    "refused": "refused",
    "internal": "failed in clgen",
}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def remark(outcome: Outcome, devices: Mapping[str, str]) -> str:
    """What a reader must know of one outcome; "" for a plain pass.

    `devices` gives the name of each device that a job can choose.
    """
    title = _title(outcome)
    if len(devices) > 1:
        title += f" on {devices[outcome.job.device]}"
    if outcome.result.ok:
        return "\n".join(f"NOTE {title}: {note}" for note in outcome.result.notes)
    return f"FAIL {title}\n{textwrap.indent(_details(outcome), '  ')}"


def summary(outcomes: Sequence[Outcome], devices: Mapping[str, str]) -> str:
    """One line of counts for each device."""
    lines = []
    for choice, name in devices.items():
        results = [outcome.result for outcome in outcomes if outcome.job.device == choice]
        counts: Counter[str] = Counter(result.status for result in results)
        parts = [f"{counts['passed']} of {len(results)} passed"]
        parts += [f"{counts[status]} {_FAILURES[status]}" for status in _FAILURES if counts[status]]
        calls = sum(result.checked for result in results)
        lines.append(f"{', '.join(parts)} on {name}; calls checked: {calls}")
    return "\n".join(lines)


def as_json(outcomes: Sequence[Outcome], devices: Mapping[str, str]) -> str:
    counts: Counter[str] = Counter(outcome.result.status for outcome in outcomes)
    document = {
        "format": REPORT_FORMAT,
        "ok": counts["passed"] == len(outcomes),
        "counts": {status: counts[status] for status in ("passed", *_FAILURES)},
        "cases": [_entry(outcome, devices) for outcome in outcomes],
    }
    return json.dumps(document, indent=1)


def as_junit(outcomes: Sequence[Outcome], devices: Mapping[str, str]) -> bytes:
    """A test suite for each device. Wrong results are failures, and all else errors."""
    root = ElementTree.Element("testsuites", name="clgen validate")
    for choice, name in devices.items():
        members = [outcome for outcome in outcomes if outcome.job.device == choice]
        suite = _element(root, "testsuite", name=name, tests=str(len(members)))
        for outcome in members:
            result, seconds = outcome.result, f"{outcome.seconds:.3f}"
            case = _element(suite, "testcase", classname=name, name=_title(outcome), time=seconds)
            if not result.ok:
                tag = "failure" if result.status == "wrong" else "error"
                headline = result.message.partition("\n")[0]
                _element(case, tag, _details(outcome), type=result.status, message=headline)
            if result.notes:
                _element(case, "system-out", "\n".join(result.notes))
        suite.set("failures", str(len(suite.findall("testcase/failure"))))
        suite.set("errors", str(len(suite.findall("testcase/error"))))
    return _xml(root)


def not_run(message: str) -> tuple[str, bytes]:
    """The JSON and the JUnit XML of a run that could not start."""
    counts = dict.fromkeys(("passed", *_FAILURES), 0)
    document = {"format": REPORT_FORMAT, "ok": False, "counts": counts, "cases": []}
    root = ElementTree.Element("testsuites", name="clgen validate")
    suite = _element(root, "testsuite", name="clgen validate", tests="1", failures="0", errors="1")
    case = _element(suite, "testcase", classname="clgen validate", name="start")
    _element(case, "error", message, message=message.partition("\n")[0])
    return json.dumps({**document, "error": message}, indent=1), _xml(root)


def _xml(root: ElementTree.Element) -> bytes:
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _element(
    parent: ElementTree.Element, tag: str, text: str = "", **attributes: str
) -> ElementTree.Element:
    """A child element, without the control characters that a driver's log may hold."""
    clean = {key: _NOT_XML.sub("?", value) for key, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, clean)
    element.text = _NOT_XML.sub("?", text) or None
    return element


def _title(outcome: Outcome) -> str:
    job = outcome.job
    return job.subject.name if job.target == "auto" else f"{job.subject.name} [{job.target}]"


def _details(outcome: Outcome) -> str:
    lines = [outcome.result.message]
    if isinstance(outcome.job.subject, Drawn):
        lines.append(f"spec:     {json.dumps(outcome.job.subject.spec.to_dict())}")
    return "\n".join([*lines, f"repeat:   {outcome.job.command}"])


def _entry(outcome: Outcome, devices: Mapping[str, str]) -> dict[str, Any]:
    job, result = outcome.job, outcome.result
    subject = job.subject
    target = subject.stored.manifest.target if isinstance(subject, Exported) else job.target
    entry = {
        "name": subject.name,
        "device": devices[job.device],
        "target": target,
        "status": result.status,
        "message": result.message,
        "notes": result.notes,
        "calls": result.checked,
        "seconds": round(outcome.seconds, 3),
        "command": job.command,
    }
    if isinstance(subject, Drawn) and not result.ok:
        entry["spec"] = subject.spec.to_dict()
    return entry

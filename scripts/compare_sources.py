"""Compare the kernels that two checkouts generate, to check a change that should alter none.

    .venv/bin/python scripts/compare_sources.py ../other/.venv/bin/python scripts/bench/*.jsonl

Each spec is generated as it stands, and with its inputs' extents left to run time. The exit status
is 1 if code differs in more than comments, spacing, and scalar arguments' names and order.
"""

import argparse
import difflib
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path


def generate_all() -> None:
    """Read pairs of spec and target, and write each one's source. This runs in both checkouts."""
    from clgen.emit import generate
    from clgen.schedule import TARGETS
    from clgen.spec import SpecError, parse_spec

    sources = []
    for document, target in json.load(sys.stdin):
        try:
            sources.append(generate(parse_spec(document), TARGETS[target]).source)
        except SpecError as error:
            sources.append(f"refused: {error}")
    json.dump(sources, sys.stdout)


def with_symbols(document: dict) -> dict:
    inputs = [
        {**tensor, "shape": [f"d{axis}" for axis in range(len(tensor["shape"]))]}
        for tensor in document["inputs"]
    ]
    return {**document, "name": f"{document['name']}_symbolic", "inputs": inputs}


def essence(source: str) -> list[str]:
    """The statements, with each kernel's scalar arguments numbered by their first use."""
    lines = []
    for code in re.split(r"(?=__kernel)", re.sub(r"/\*.*?\*/", "", source, flags=re.DOTALL)):
        code = re.sub(r",\s+const \w+ rt_\w+", "", code)
        numbers = {name: k for k, name in enumerate(dict.fromkeys(re.findall(r"\brt_\w+", code)))}
        code = re.sub(r"\brt_\w+", lambda match: f"rt{numbers[match[0]]}", code)  # noqa: B023
        lines += (" ".join(line.split()) for line in re.split(r"(?<=[;{}])\n", code))
    return [line for line in lines if line]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="the interpreter of the other checkout")
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--targets", default="nvidia,amd,intel,adreno,mali,cpu,generic")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth case")
    options = parser.parse_args()

    lines = [line for suite in options.suites for line in suite.read_text().splitlines()]
    documents = [json.loads(line) for line in lines if line.strip()]
    documents += [with_symbols(document) for document in documents]
    targets = options.targets.split(",")
    cases = [(document, target) for target in targets for document in documents][:: options.every]

    def sources(python: str) -> list[str]:
        command = [python, __file__, "--generate"]
        return json.loads(subprocess.check_output(command, input=json.dumps(cases), text=True))

    counts: Counter[str] = Counter()
    pairs = zip(sources(options.python), sources(sys.executable), strict=True)
    for (document, target), (old, new) in zip(cases, pairs, strict=True):
        label = f"{document['name']} for {target}"
        changes = list(difflib.unified_diff(essence(old), essence(new), label, n=0, lineterm=""))
        counts["identical" if old == new else "different" if changes else "equivalent"] += 1
        if changes:
            print(*changes, sep="\n")
    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())))
    return 1 if counts["different"] else 0


if __name__ == "__main__":
    sys.exit(generate_all() if sys.argv[1:] == ["--generate"] else main())

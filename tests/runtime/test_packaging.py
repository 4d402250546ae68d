"""An editable install finds every file; a wheel holds only those that pyproject.toml lists."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def test_a_wheel_would_hold_every_source_file_and_template():
    present, shipped = set(), set()
    for package in SETUPTOOLS["packages"]:
        top, *inner = package.split(".")
        folder = ROOT.joinpath(SETUPTOOLS["package-dir"][top], *inner)
        present.update(path for path in folder.rglob("*") if "__pycache__" not in path.parts)
        for pattern in ["*.py", *SETUPTOOLS["package-data"].get(package, [])]:
            shipped.update(folder.glob(pattern))
    assert [path for path in present - shipped if path.is_file()] == []

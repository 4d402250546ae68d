"""The files in this folder were written by release 0.1.0. Never write them again."""

import json
import shutil
from pathlib import Path

import pytest

from clgen import load_specs
from clgen.emit import generate
from clgen.export.folder import write_folder
from clgen.harness.check.subjects import subjects_in
from clgen.harness.check.validate import validate_artifact
from clgen.manifest import Manifest
from clgen.runtime import artifact_for
from clgen.runtime.records import load_records, save_record
from clgen.schedule import TARGETS
from clgen.spec import Schedule, parse_spec

HERE = Path(__file__).parent
KERNELS = ("fixed", "symbolic")


def test_specs_open_whole():
    stored = [json.loads(line) for line in (HERE / "specs.jsonl").read_text().splitlines()]
    assert [spec.to_dict() for spec in load_specs(HERE / "specs.jsonl")] == stored


@pytest.mark.parametrize("name", KERNELS)
def test_a_manifest_opens_whole(name):
    stored = json.loads((HERE / f"{name}.json").read_text())
    assert Manifest.from_dict(stored).to_dict() == stored
    assert Manifest.from_dict(stored | {"from_a_later_release": 1}).to_dict() == stored
    assert [spec.to_dict() for spec in load_specs(HERE / f"{name}.json")] == [stored["spec"]]


@pytest.mark.parametrize("name", KERNELS)
def test_an_exported_kernel_still_runs(queue, name):
    [exported] = subjects_in(HERE / f"{name}.json")
    result = validate_artifact(exported.stored, queue)
    assert result.ok, result.message


def test_a_folder_keeps_its_kernels_when_one_is_added(tmp_path):
    files = [f"{name}.{suffix}" for name in KERNELS for suffix in ("cl", "json")]
    for file in files:
        shutil.copy(HERE / file, tmp_path)
    spec = load_specs(HERE / "fixed.json")[0].replace(name="added")
    write_folder([generate(spec, TARGETS["mali"])], tmp_path)
    assert all((tmp_path / file).read_bytes() == (HERE / file).read_bytes() for file in files)
    assert all((tmp_path / f"{name}.h").exists() for name in KERNELS)


def test_tuning_records_apply_and_survive_an_addition(tmp_path):
    path = Path(shutil.copy(HERE / "tuning.json", tmp_path))
    stored = json.loads(path.read_text())["records"]
    assert len(load_records(path)) == len(stored) == 2
    for record in stored:
        spec = parse_spec(record["spec"])
        manifest = artifact_for(spec, TARGETS[record["target"]], path).manifest
        assert manifest.spec["schedule"] == record["schedule"]
        assert manifest.launches[0].local_size == [record["schedule"]["work_group_size"]]
    save_record(path, spec, TARGETS["amd"], Schedule(work_group_size=64), {})
    assert json.loads(path.read_text())["records"][:2] == stored

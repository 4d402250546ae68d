"""`clgen run` and its files."""

import io
import random
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from clgen.cli.npy_files import load_array, result_paths, save_arrays
from clgen.spec import SpecError

X = np.arange(48 * 80, dtype=np.float32).reshape(48, 80)


def saved(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize("array", [X, np.asfortranarray(X), X.astype(">f4")])
def test_any_storage_order_gives_the_same_file(clgen, queue, spec_file, flip, array):
    np.save("mon entrée.npy", array)
    done = clgen("run", spec_file(flip), "mon entrée.npy", "--out", "à b/y.npy")
    assert done.status == 0, done.err
    assert Path("à b/y.npy").read_bytes() == saved(X.T.copy())


def test_symbols_and_several_results(clgen, queue, spec_file):
    spec = {
        "inputs": [{"shape": ["n"], "dtype": "bfloat16"}],
        "ops": [{"op": "split", "axis": 0, "sizes": ["a", "n-a"], "out": ["head", "tail"]}],
    }
    np.save("x.npy", np.arange(5).astype(ml_dtypes.bfloat16))
    done = clgen("run", spec_file(spec), "x.npy", "--out", "parts", "--set", "a=2")
    assert done.status == 0, done.err
    assert load_array(Path("parts/head.npy"), "bfloat16").tolist() == [0, 1]
    assert load_array(Path("parts/tail.npy"), "bfloat16").tolist() == [2, 3, 4]
    unsaid = clgen("run", spec_file(spec), "x.npy", "--out", "parts")
    assert unsaid.status == 2
    assert "--set a=" in unsaid.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (saved(np.array([{}], object)), "pickle"),
        (saved(X)[:-1], "not a whole .npy file"),
        (b"", "not a whole .npy file"),
        (b"1,2,3\n4,5,6\n", "not a whole .npy file"),
        (saved(X.astype(np.float64)), "holds float64, but the spec's input is float32"),
    ],
    ids=["objects", "cut off", "empty", "text", "other dtype"],
)
def test_a_bad_array_leaves_the_output_alone(clgen, spec_file, flip, content, cause):
    Path("x.npy").write_bytes(content)
    Path("y.npy").write_text("earlier")
    done = clgen("run", spec_file(flip), "x.npy", "--out", "y.npy")
    assert done.status == 2
    assert "x.npy" in done.err and cause in done.err
    assert Path("y.npy").read_text() == "earlier"


@pytest.mark.filterwarnings("ignore")
def test_damaged_headers_are_refused_or_read(tmp_path):
    rng, path, refused = random.Random(0), tmp_path / "x.npy", 0
    for _ in range(300):
        content = bytearray(saved(X[:2, :3]))
        content[rng.randrange(72)] = rng.choice(b"\0\n'\"(){},:-9xO\xff")
        path.write_bytes(content)
        try:
            assert load_array(path, "float32").dtype.name == "float32"
        except SpecError:
            refused += 1
    assert refused > 200


def test_the_spec_and_the_file_count_must_be_clear(clgen, spec_file, flip):
    two = spec_file(flip, {**flip, "name": "flop"})
    assert "choose one with --only" in clgen("run", two, "x.npy", "-o", "y.npy").err
    assert "takes 1 input" in clgen("run", spec_file(flip), "a.npy", "b.npy", "-o", "y.npy").err
    with pytest.raises(SpecError, match="once for each result"):
        result_paths([Path("y.npy")], ["y0", "y1"])
    with pytest.raises(SpecError, match="named twice"):
        result_paths([Path("y.npy"), Path("a/../y.npy")], ["y0", "y1"])


def test_results_are_saved_all_or_none(tmp_path):
    first, second = tmp_path / "first.npy", tmp_path / "second.npy"
    first.write_text("earlier")
    second.mkdir()
    with pytest.raises(SpecError, match=r"cannot write .*second"):
        save_arrays({first: X, second: X})
    assert first.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [first, second]

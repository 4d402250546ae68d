"""Spec and case files, as people save them."""

import json

import pytest

from clgen.spec import SpecError, load_cases, load_specs, parse_spec

SPEC = {"name": "a", "inputs": [{"shape": [2], "dtype": "int8"}], "ops": [{"op": "transpose"}]}
LINE = json.dumps(SPEC)
TOML = 'name = "a"\ninputs = [{shape = [2], dtype = "int8"}]\nops = [{op = "transpose"}]\n'
CASE = {"spec": SPEC, "data": [[1, 2]], "expect": [{"shape": [2], "dtype": "int8", "data": [1, 2]}]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "content", "count"),
    [
        ("one.json", json.dumps(SPEC, indent=2), 1),
        ("editor.json", json.dumps({"$schema": "clgen.schema.json", **SPEC}), 1),
        ("list.json", json.dumps([SPEC, SPEC], indent=2), 2),
        ("l\u00ednes here.jsonl", f"\n{LINE}\n  \n{LINE}\n\n", 2),
        ("lines.json", f"{LINE}\n{LINE}", 2),
        ("one.toml", TOML, 1),
        ("many.TOML", f"[[specs]]\n{TOML}\n[[specs]]\n{TOML}", 2),
    ],
)
def test_forms(tmp_path, name, content, count, encoding, newline):
    path = tmp_path / name
    path.write_text(content, encoding=encoding, newline=newline)
    assert load_specs(path) == [parse_spec(SPEC)] * count


def test_cases_and_specs_mix(tmp_path):
    path = tmp_path / "cases.jsonl"
    path.write_text(json.dumps(CASE | {"atol": 1, "source": "here"}) + "\n" + LINE)
    case, plain = load_cases(path)
    assert (case.data, case.expect[0].shape, case.atol, case.source) == ([[1, 2]], (2,), 1, "here")
    assert (plain.spec, plain.data, plain.expect) == (case.spec, None, None)


def test_toml_dates_in_meta_become_text(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text(TOML + "meta = {made = 2024-05-06}")
    assert load_specs(path)[0].meta == {"made": "2024-05-06"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", " \n", "holds no spec"),
        ("a.json", "[]", "holds no spec"),
        ("a.toml", "", "holds no spec"),
        ("a.jsonl", f"{LINE}\n\n{LINE.replace('int8', 'in8')}", "line 3: inputs[0]: dtype"),
        ("a.jsonl", f"{LINE}\n{LINE[:-1]}\n{LINE}", "entry that starts on line 2"),
        ("a.json", f"[{LINE},\n {LINE.replace('ops', 'opps')}]", "specs[1]: unknown key 'opps'"),
        ("a.json", '{"name": "a",\n "name": "b"}', "key 'name' appears twice"),
        ("a.json", LINE.encode("utf-16"), "save the file as UTF-8"),
        ("a.toml", TOML + 'name = "b"\n', "line 4"),
        ("a.toml", f'name = "a"\n[[specs]]\n{TOML}', "'name' stands beside 'specs'"),
        (
            "a.jsonl",
            json.dumps(CASE | {"data": [[1]]}),
            "data[0]: shape [2] needs a flat list of 2",
        ),
        ("a.jsonl", json.dumps(CASE | {"data": None}), "'data' is missing"),
        ("a.jsonl", json.dumps(CASE | {"expected": []}), "did you mean 'expect'?"),
    ],
)
def test_refusals_name_the_file_and_the_place(tmp_path, name, content, message):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(SpecError) as caught:
        load_cases(path)
    assert str(caught.value).startswith(str(path))
    assert message in str(caught.value)


def test_unreadable_paths(tmp_path):
    for path in (tmp_path, tmp_path / "absent.json"):
        with pytest.raises(SpecError, match="cannot read the file"):
            load_specs(path)

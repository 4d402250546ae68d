"""Specs as people first try to write them."""

import pickle

import pytest

from clgen import Input, Pad, Relayout, Spec, SpecError, Transpose, load_specs
from clgen.cli.flag_spec import InputFlags, spec_from_flags
from clgen.spec import bind


def from_flags(op, parameters, *shapes, name=None):
    flags = InputFlags(list(shapes), ["float32"], None, None, [], [])
    return spec_from_flags(op, parameters, flags, name)


def test_parameters_may_be_given_in_order():
    assert Transpose([1, 0]) == Transpose(perm=[1, 0])
    assert Relayout("NHWC", "NCHW") == Relayout(source="NHWC", target="NCHW")
    assert Pad([[1, 1]], value=2) == Pad(paddings=[[1, 1]], value=2)
    assert Input([2], "int8") == Input(shape=[2], dtype="int8")
    with pytest.raises(SpecError, match=r"write Transpose\(perm, "):
        Transpose(1, 0)
    with pytest.raises(SpecError, match="perm is given both"):
        Transpose([0], perm=[0])
    with pytest.raises(SpecError, match="inputs="):
        Spec([Input([2], "int8")], [])


def test_each_open_extent_gets_its_own_symbol():
    assert from_flags("transpose", {}, "(None, None, 3)").inputs[0].shape == ("d0", "d1", 3)
    joined = from_flags("concat", {"axis": "1"}, "?x?", "-1,-1")
    assert [x.shape for x in joined.inputs] == [("d0", "d1_0"), ("d0", "d1_1")]
    with pytest.raises(SpecError, match="d1, which is in use"):
        from_flags("transpose", {}, "d1,?")


def test_a_default_name_is_told_from_a_chosen_one():
    spec = from_flags("cast", {"dtype": "int32"}, "n")
    chosen = from_flags("cast", {"dtype": "int32"}, "n", name="cast_float32")
    assert spec == chosen and not chosen.has_default_name
    copies = [spec, bind(spec, {"n": 2}), pickle.loads(pickle.dumps(spec))]
    assert all(each.has_default_name for each in copies)
    assert spec.same_kernel_as(chosen.replace(meta=1, schedule={"vector_width": 4}))
    assert not spec.same_kernel_as(from_flags("cast", {"dtype": "float16"}, "n"))
    assert not spec.same_kernel_as(bind(spec, {"n": 2}))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "inputs:\n  - shape: [2]\n"),
        ("a.yml", "{inputs: []}"),
        ("a.json", "---\n- name: a\n"),
        ("a.txt", '[[specs]]\nname = "a"\n'),
    ],
)
def test_another_format_gets_the_list_of_ours(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(SpecError, match="JSON, JSON Lines or TOML"):
        load_specs(tmp_path / name)

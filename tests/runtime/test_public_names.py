"""The names that `import clgen` promises."""

import ast
import inspect
import subprocess
import sys

import pytest

import clgen
import clgen.runtime
from clgen.spec import OP_NAMES, op_class


@pytest.mark.parametrize("package", [clgen, clgen.runtime])
def test_type_checkers_see_the_names_that_exist(package):
    imports = ast.walk(ast.parse(inspect.getsource(package)))
    declared = [node.asname for node in imports if getattr(node, "asname", None)]
    ops = [op_class(op).__name__ for op in OP_NAMES if package is clgen]
    assert sorted(declared + ops) == dir(package)
    assert all(getattr(package, name) for name in declared)


def test_importing_is_lazy():
    script = """
import sys, clgen
assert clgen.DeviceError and not {"numpy", "pydantic", "pyopencl"} & set(sys.modules)
assert clgen.Spec and clgen.concat_views and "pyopencl" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)

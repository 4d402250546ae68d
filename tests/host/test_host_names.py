"""Users' names and text never clash with C, with each other or with the shared files."""

import re
from dataclasses import replace

from clgen.export.folder import write_folder
from clgen.export.text import identifiers, strings
from clgen.manifest import Requirement

AWKWARD = '"); */ ??/ %s %n \\ é \N{SNOWMAN}1\r\n#error text became code\n'


def test_awkward_names_compile_as_c_and_cpp(tools, tmp_path):
    names = ["select", "free", "int", "class", "time", "cache", "is", "a", "a_create", "a_args"]
    names += ["support", "CMakeLists", "acl", "main", "n" * 200]
    artifacts = [tools.artifact(name, meta={AWKWARD: AWKWARD}) for name in names]
    inputs = [
        {"name": "errno", "shape": ["int", "class", "NULL"], "dtype": "uint8"},
        {"name": "cl_mem", "shape": ["errno", "class", "NULL"], "dtype": "uint8"},
        {
            "name": "new",
            "shape": ["args+call+int_+linux+I+int64_t", "class", "NULL"],
            "dtype": "uint8",
        },
    ]
    concat = {"op": "concat", "axis": 0, "out": ["EOF"]}
    artifacts.append(tools.generate({"name": "fields", "inputs": inputs, "ops": [concat]}))
    write_folder(artifacts, tmp_path)

    includes = "".join(f'#include "{artifact.name}.h"\n' for artifact in artifacts)
    use = "int64_t f(clgen_fields_args a) { return a.errno__ + a.int_ + a.NULL_ + !a.EOF_; }\n"
    (tmp_path / "use.c").write_text(f'#include <errno.h>\n#include "clgen-acl.h"\n{includes}{use}')
    check = [*tools.strict, "-fsyntax-only"]
    tools.run("gcc", "-std=gnu11", *check, tmp_path / "use.c", tmp_path / "clgen-selftest.c")
    for flag in ("-fexceptions", "-fno-exceptions"):
        tools.run("g++", "-std=c++17", flag, *check, "-x", "c++", tmp_path / "use.c")


def test_no_kernel_name_can_make_another_identifier(tools, tmp_path):
    write_folder([tools.artifact("NAME", ["n", 4])], tmp_path)
    text = "".join(
        path.read_text()
        for path in tmp_path.rglob("*")
        if path.suffix in (".h", ".hpp", ".c", ".inc")
    )
    text = re.sub(r'^ *".*",$', "", text, flags=re.MULTILINE)  # The OpenCL source stands alone.
    found = set(re.findall(r"\bclgen_(\w+)", text))
    endings = {word.removeprefix("NAME_") for word in found if word.startswith("NAME_")}
    shared = {word for word in found if not word.startswith("NAME")}
    assert {"create", "enqueue"} <= endings and "cache_open" in shared
    assert [ending for ending in endings if "_" in ending] == []
    assert [word for word in shared if "_" in word and word.rpartition("_")[2] in endings] == []


def test_a_message_stays_text(tools, tmp_path):
    artifact = tools.artifact("k", ["n", 2])
    requires = [*artifact.manifest.requires, Requirement(["!=", "n", 77], AWKWARD)]
    manifest = replace(artifact.manifest, requires=requires)
    send = tools.driver(tmp_path, [replace(artifact, manifest=manifest)])
    output = send("create k", "call k - 77")[1]
    assert output[2:] == f"error -30 k: {AWKWARD} (called with n=77)".splitlines()


def test_any_source_is_embedded_exactly_in_short_literals(tools, tmp_path):
    source = AWKWARD + "?" * 9000 + "\N{GRINNING FACE}" * 3000 + "\x0c\t\\\nno newline"
    literals = strings(source, "code")
    (tmp_path / "main.c").write_text(
        "#include <stdio.h>\nint main(int argc, char **argv) {\n"
        'FILE *file = fopen(argv[argc - 1], "wb");\n'
        + "".join(f"fputs({literal}, file);\n" for literal in literals)
        + "return fclose(file); }\n"
    )
    program = tools.compile(tmp_path / "main", tmp_path / "main.c", sanitize=False)
    tools.run(program, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == source.encode()
    assert max(map(len, literals)) < 16380


def test_fields_keep_their_names_where_c_allows():
    names = ["n", "H", "Batch", "select", "int", "int_", "EOF", "size_t", "_x", "a b"]
    expected = ["n", "H", "Batch", "select", "int_", "int__", "EOF_", "size_t_", "v_x", "a_b"]
    assert identifiers(names) == expected

"""Runs the examples in the README and the manual.

A page's `python` and `sh` blocks run in order in one fresh folder, and its Python blocks share a
namespace. A block after the line `<!-- file: NAME -->` is saved there under that name instead, and
one after `<!-- not run -->` is skipped.
"""

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


class Block(NamedTuple):
    language: str
    text: str
    line: int
    file: str | None


def blocks_of(markdown):
    lines = ["", *markdown.splitlines()]
    blocks = []
    for token in MarkdownIt().parse(markdown):
        if token.type != "fence":
            continue
        before = lines[token.map[0]].strip()
        directive = before[4:-3].strip() if before.startswith("<!--") else ""
        file = directive.removeprefix("file:").strip() if directive.startswith("file:") else None
        if file or (token.info in ("python", "sh") and directive != "not run"):
            blocks.append(Block(token.info, token.content, token.map[0] + 1, file))
    return blocks


def run_page(page):
    namespace = {"__name__": "__main__"}
    for block in blocks_of(page.read_text(encoding="utf-8")):
        if block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(block.text, encoding="utf-8")
        elif block.language == "python":
            exec(compile("\n" * block.line + block.text, page, "exec"), namespace)
        else:
            command = ["bash", "-euo", "pipefail", "-c", block.text]
            done = subprocess.run(command, capture_output=True, text=True, timeout=300)
            assert done.returncode == 0, f"{page.name}:{block.line}\n{done.stdout}{done.stderr}"


@pytest.fixture
def fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    return tmp_path


@pytest.mark.device
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, fresh_folder, cache_dir):
    run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    tokens = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    inline = [child for token in tokens for child in token.children or []]
    targets = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    local = [target.partition("#")[0] for target in targets if target and "://" not in target]
    assert [target for target in local if not (page.parent / target).exists()] == []


def test_a_failing_example_is_noticed(fresh_folder):
    page = fresh_folder / "page.md"
    page.write_text(
        "<!-- not run -->\n```sh\nfalse\n```\n"
        "<!-- file: in/a.txt -->\n```text\nhello\n```\n"
        "```sh\ngrep hello in/a.txt\n```\n"
        "```sh\nfalse | cat\ntrue\n```\n"
    )
    with pytest.raises(AssertionError, match=r"page\.md:12"):
        run_page(page)

"""The disk cache under faults. The worst outcome of each must be a miss."""

import errno
import json
import os
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from clgen.cli import main
from clgen.runtime import cache
from clgen.spec.errors import SpecError

pytestmark = pytest.mark.usefixtures("cache_dir")
KEY = cache.make_key("a kernel")

# Stores and loads the same few entries as its rivals do, under a cap that keeps evicting them.
CHURN = """
from clgen.runtime import cache
hits = 0
for step in range(60):
    key, payload = cache.make_key(step % 7), bytes([step % 7]) * 200_000
    cache.store("binaries", key, payload)
    loaded = cache.load("binaries", key)
    assert loaded in (None, payload)
    hits += loaded is not None
assert hits
"""


def test_entries_round_trip_and_are_private(cache_dir):
    assert cache.load("sources", KEY) is None
    cache.store("sources", KEY, b"payload")
    assert cache.load("sources", KEY) == b"payload"
    assert cache.load("binaries", KEY) is None
    for path in [cache_dir, *cache_dir.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_every_cut_and_every_altered_byte_is_a_miss():
    cache.store("sources", KEY, b"payload")
    path = cache.entries()[0].path
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            assert cache.load("sources", KEY) is None
    cache.store("sources", KEY, b"payload")
    assert cache.load("sources", KEY) == b"payload"


def test_an_entry_under_another_name_is_a_miss():
    other = cache.make_key("another kernel")
    cache.store("sources", KEY, b"payload")
    path = cache.entries()[0].path
    path.rename(path.with_stem(other))
    assert cache.load("sources", other) is None


def test_an_entry_that_others_can_write_is_a_miss(monkeypatch):
    cache.store("sources", KEY, b"payload")
    path = cache.entries()[0].path
    path.chmod(0o666)
    assert cache.load("sources", KEY) is None
    path.chmod(0o600)
    monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    assert cache.load("sources", KEY) is None


def test_the_cap_evicts_the_least_recently_used(monkeypatch):
    monkeypatch.setenv("CLGEN_CACHE_MAX_MB", "1")
    first, second, third, huge = (cache.make_key(number) for number in range(4))
    for key in (first, second):
        cache.store("binaries", key, bytes(400_000))
    for entry in cache.entries():
        os.utime(entry.path, (1, 1))
    cache.load("binaries", first)
    cache.store("binaries", third, bytes(400_000))
    cache.store("binaries", huge, bytes(1_000_000))
    assert {entry.path.stem for entry in cache.entries()} == {first, third}


def test_a_bad_cap_is_named(monkeypatch):
    monkeypatch.setenv("CLGEN_CACHE_MAX_MB", "lots")
    with pytest.raises(SpecError, match="CLGEN_CACHE_MAX_MB"):
        cache.store("sources", KEY, b"")


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("failing", ["os.mkdir", "os.open", "os.replace"])
def test_a_full_or_read_only_disk_keeps_what_is_there(monkeypatch, failing, code):
    def fail(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    cache.store("sources", KEY, b"old")
    monkeypatch.setattr("os.utime", fail)
    monkeypatch.setattr(failing, fail)
    cache.store("binaries", KEY, b"new")
    assert cache.load("sources", KEY) == b"old"
    assert len(cache.entries()) == 1


def test_a_write_that_runs_out_of_room_leaves_nothing():
    script = f"""
import resource
from clgen.runtime import cache
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
cache.store("sources", {KEY!r}, bytes(100_000))
"""
    subprocess.run([sys.executable, "-B", "-c", script], check=True)
    assert cache.entries() == []


def test_a_file_in_place_of_the_folder_is_only_a_miss(cache_dir):
    cache_dir.write_text("mine")
    cache.store("sources", KEY, b"payload")
    assert cache.load("sources", KEY) is None
    assert cache_dir.read_text() == "mine"


def test_a_killed_writer_harms_nothing_and_is_cleaned_up():
    cache.store("sources", KEY, b"old")
    script = f"""
import os, signal
from clgen.runtime import cache
os.replace = lambda *paths: os.kill(os.getpid(), signal.SIGKILL)
cache.store("sources", {KEY!r}, b"new")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert cache.load("sources", KEY) == b"old"
    (leftover,) = (entry.path for entry in cache.entries() if entry.path.suffix == ".tmp")
    os.utime(leftover, (time.time() - 7200,) * 2)
    cache.store("binaries", KEY, b"")
    assert not leftover.exists()


def test_eight_processes(monkeypatch):
    monkeypatch.setenv("CLGEN_CACHE_MAX_MB", "1")
    processes = [subprocess.Popen([sys.executable, "-c", CHURN]) for _ in range(8)]
    assert [process.wait() for process in processes] == [0] * 8
    assert sum(entry.bytes for entry in cache.entries()) <= cache.MEGABYTE


def test_eight_threads(monkeypatch):
    monkeypatch.setenv("CLGEN_CACHE_MAX_MB", "1")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: exec(CHURN, {}), range(8)))
    assert sum(entry.bytes for entry in cache.entries()) <= cache.MEGABYTE


def test_the_command_reports_and_clears_only_our_files(cache_dir, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["cache", *arguments])
        assert stop.value.code == 0
        return capsys.readouterr().out

    assert str(cache_dir) in run()
    cache.store("sources", KEY, b"payload")
    foreign = cache_dir / "sources" / "main.c"
    foreign.write_text("mine")
    assert json.loads(run("--json"))["kinds"]["sources"]["entries"] == 1
    assert "Removed 0" in run("prune")
    assert "Removed 1" in run("clear")
    assert cache.entries() == []
    assert foreign.exists()

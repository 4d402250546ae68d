"""Fixtures for all tests. A test that asks for `queue` gets the `device` marker by itself."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def _private_state(tmp_path_factory):
    """Keep the tests, and the processes that they start, from the user's cache and records."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLGEN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("CLGEN_CACHE_MAX_MB", raising=False)
        patch.delenv("CLGEN_RECORDS", raising=False)
        yield


@pytest.fixture
def cache_dir(tmp_path, monkeypatch):
    """An empty cache for one test."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("CLGEN_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    """The folder of outside cases and models that CLGEN_SHARED names."""
    folder = os.environ.get("CLGEN_SHARED")
    if not folder:
        pytest.skip("CLGEN_SHARED is not set")
    return Path(folder).resolve(strict=True)


@pytest.fixture(scope="session")
def queue():
    """A queue on the default device, or on the one that CLGEN_DEVICE names."""
    from clgen.runtime import queue_for, select_device

    return queue_for(select_device(None))


@pytest.fixture(autouse=True)
def _no_unnoticed_fallback(request):
    """Fail a device test in which the portable form stood in for a kernel, here or in a worker.

    Its results are right, so the test would pass without running the kernel that it is about.
    """
    if request.node.get_closest_marker("portable") or not request.node.get_closest_marker("device"):
        yield
        return
    from clgen.harness.check.jobs import JobWorker
    from clgen.harness.check.validate import FELL_BACK
    from clgen.runtime import Executable

    reasons, bind_portable, check = [], Executable.bind_portable, JobWorker.check

    def watched_bind(self, values, reason):
        reasons.extend([reason] if reason else [])  # With none, the caller asked for that form.
        return bind_portable(self, values, reason)

    def watched_check(self, job):
        result = check(self, job)
        reasons.extend(note for note in result.notes if note.startswith(FELL_BACK))
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Executable, "bind_portable", watched_bind)
        patch.setattr(JobWorker, "check", watched_check)
        yield
    assert not reasons, "the portable form ran; if that is meant, mark the test `portable`"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "queue" in item.fixturenames:
            item.add_marker(pytest.mark.device)


def pytest_configure(config):
    config.addinivalue_line("markers", "portable: the portable form may stand in for a kernel")

"""Every test runs under a throwaway home. Only the model caches are shared with the real one."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings
from platformdirs import user_cache_path

from memkeel.errors import ModelUnavailableError
from memkeel.home import model_cache
from memkeel.models.referee.assemble import prepared

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

_CACHES = {
    "MEMKEEL_CACHE": model_cache(),
    "MEMKEEL_TEST_HOSTS": user_cache_path("memkeel-test-hosts"),
    "HF_HOME": Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "huggingface",
}
_MOVES_A_HOST = ("CLAUDE_", "CODEX_", "GEMINI_", "HERMES_", "OPENCLAW_", "XDG_")

for _name, _folder in _CACHES.items():
    os.environ.setdefault(_name, str(_folder))
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_sessionstart():
    """A hook would not wait for the referee's download, and its verdict would then depend on the order of the tests."""
    with suppress(ModelUnavailableError):
        prepared(None)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(_MOVES_A_HOST)]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("MEMKEEL_DATABASE", raising=False)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("MEMKEEL_HOME", str(folder / "memkeel"))
    return folder


@pytest.fixture
def ngrams_only(home):
    """Spares a test the encoder, where the quality of a verdict does not matter."""
    (home / "memkeel").mkdir(exist_ok=True)
    (home / "memkeel/config.toml").write_text("[model]\nencoder = false\n")

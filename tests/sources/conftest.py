import pytest

from tests.sources.world import Project, Upstream, text


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A fresh runner: an empty cache, and no git identity or settings."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    return home


@pytest.fixture
def upstream(tmp_path):
    return Upstream(tmp_path / "upstream", {"a.c": text("a"), "src/b.c": text("b"), "src/c.c": text("c")})


@pytest.fixture
def project(tmp_path, upstream):
    return Project(tmp_path / "my prøject", upstream)

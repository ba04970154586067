import shutil

import pytest

from drywarp.system.folders import remove_tree
from tests.sources.world import Project, Upstream, text


@pytest.fixture
def tmp_path(tmp_path_factory):
    """The same place for each test, since a set-up that `once` has kept holds absolute paths."""
    path = tmp_path_factory.getbasetemp() / "sources"
    remove_tree(path)
    path.mkdir()
    return path


@pytest.fixture(scope="session")
def kept():
    return {}


@pytest.fixture
def once(tmp_path, kept):
    """Runs a fixture's set-up in the first test that needs it. Later ones get a copy of all that was there then."""

    def run(set_up):
        if (key := set_up.__code__) in kept:
            remove_tree(tmp_path)
            shutil.copytree(kept[key][0], tmp_path, symlinks=True)
        else:
            result, copy = set_up(), tmp_path.with_name(f"sources-kept-{len(kept)}")
            kept[key] = shutil.copytree(tmp_path, copy, symlinks=True), result
        return kept[key][1]

    return run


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
def upstream(tmp_path, home, once):
    files = {"a.c": text("a"), "src/b.c": text("b"), "src/c.c": text("c")}
    return once(lambda: Upstream(tmp_path / "upstream", files))


@pytest.fixture
def project(tmp_path, upstream):
    return Project(tmp_path / "my prøject", upstream)


@pytest.fixture
def fixed_a(project, once):
    """The project is pinned and synced with one patch, whose name this gives."""
    return once(lambda: project.start(("[ROCm] Fix a\n\nThe reason.", {"a.c": text("a", l5="fixed")})))[0]

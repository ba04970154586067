import tomllib

import pytest

from drywarp.adopt.init.run import propose
from drywarp.manifest.load import parse_manifest
from drywarp.plan.select import Request, make_plan
from tests.support.repository import Repository


@pytest.fixture
def folder(tmp_path):
    """A project that is no git repository, in a folder with an odd name."""
    project = Repository(tmp_path / "Mön dossier")
    project.root.mkdir()
    return project


@pytest.fixture
def guess(folder):
    """The tables that init proposes for these files, with its to-do list under "todo"."""

    def guessed(files):
        folder.write(files)
        proposal = propose(folder.root)
        assert make_plan(parse_manifest(proposal.manifest, folder.root), Request()).jobs
        assert all(each.reason for each in proposal.guesses)
        return {**tomllib.loads(proposal.manifest), "todo": "\n".join(proposal.todo)}

    return guessed

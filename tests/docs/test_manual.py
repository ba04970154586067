"""What holds for every page: its links lead somewhere, and what it names exists."""

import re
import shlex
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from drywarp.cli.main import drywarp
from scripts.command_reference import reference

ROOT = Path(__file__).parents[2]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *ROOT.glob("examples/*/README.md"), *ROOT.glob("examples/*/docs/*.md")]
EACH_PAGE = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline(page, kind):
    return [each for token in tokens(page) for each in token.children or () if each.type == kind]


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = (found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = (token.attrs["href"] for token in inline(page, "link_open"))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


@EACH_PAGE
def test_links_lead_somewhere(page):
    broken = [
        (path.name, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


@EACH_PAGE
def test_commands_have_the_options_that_are_shown(page):
    blocks = (token.content for token in tokens(page) if token.info in ("sh", "console"))
    for line in re.findall(r"^(?:\$ )?drywarp (.*)", "".join(blocks).replace("\\\n", ""), re.M):
        words = shlex.split(line.partition(" -- ")[0], comments=True)
        command, known = drywarp, {"--help"}
        for word in words:
            known |= {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
            if word.startswith("--"):
                assert word.partition("=")[0] in known, line
            elif isinstance(command, click.Group) and word in command.list_commands(None):
                command = command.get_command(None, word)
        assert not isinstance(command, click.Group) or words[0].startswith("--"), line


def test_the_readme_lists_every_page():
    assert set(MANUAL) - {path for path, _ in links(ROOT / "README.md")} == set()


def test_the_command_reference_is_fresh():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "run `make docs`"


def test_the_architecture_names_real_files():
    page = ROOT / "docs/architecture.md"
    paths = {
        token.content for token in inline(page, "code_inline") if re.fullmatch(r"\w+/[\w/.]*", token.content)
    }
    assert len(paths) > 20
    assert {
        path for path in paths if not ((ROOT / path).exists() or (ROOT / "src/drywarp" / path).exists())
    } == set()
    packages = {each.parent.name for each in ROOT.glob("src/drywarp/*/__init__.py")}
    assert packages - {token.content for token in inline(page, "code_inline")} == set()

"""What a recipe's text points to. These are guesses, and a wrong one costs only a rebuild."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Final

from drywarp.build.cache.files import SOURCE_NAME
from drywarp.build.environment import settings
from drywarp.build.recipe import Recipe
from drywarp.build.variables import expand_known, strings

_WORD: Final = re.compile(r"""[^\s'"`=;|&()<>,$]+""")
# In shell, make, CMake and Python.
_VARIABLE_READ: Final = re.compile(
    rb"""(?:\$[{(]?|ENV\{|(?:environ(?:\.get)?|getenv)[(\[]["'])([A-Za-z_]\w*)"""
)
_LONGEST_SCRIPT: Final = 1 << 20


def words(recipe: Recipe, env: Mapping[str, str]) -> set[str]:
    texts = [expand_known(text, env) for text in strings((recipe.steps, recipe.env, recipe.options))]
    return {word for text in texts for word in _WORD.findall(text) if len(word) < 256}


def named_files(recipe: Recipe) -> Iterable[str]:
    """Programs and sources that the recipe names by path. They may be outside the project, or ignored."""
    for word in words(recipe, settings(recipe)):
        path = recipe.folders.cwd / word
        if os.path.isfile(path) and (SOURCE_NAME.fullmatch(word) or os.access(path, os.X_OK)):  # noqa: PTH113
            yield str(path)


def outside_folders(recipe: Recipe) -> set[Path]:
    """Source folders beyond the manifest's own, as in `cmake = { source = ".." }` or `make -C ../lib`."""
    env, (cwd, root) = settings(recipe), (recipe.folders.cwd, recipe.folders.root)
    drivers = filter(None, (step.cmake or step.wheel for step in recipe.steps))
    sources = {(cwd / expand_known(driver.source, env)).resolve() for driver in drivers}
    beside = {(cwd / word).resolve() for word in words(recipe, env) if word.startswith("../")}
    folders = sources | {folder for folder in beside if not root.is_relative_to(folder)}
    return {
        each
        for each in folders
        if each.is_dir() and not each.is_relative_to(root) and not each.is_relative_to(cwd)
    }


def read_by_scripts(recipe: Recipe) -> set[str]:
    """The variables that the named scripts refer to, and the top file of each build."""
    env, cwd = settings(recipe), recipe.folders.cwd
    scripts = [*map(Path, named_files(recipe)), *([cwd / "Makefile"] if "make" in words(recipe, env) else [])]
    for step in recipe.steps:
        if driver := step.cmake or step.wheel:
            scripts.append(
                cwd / expand_known(driver.source, env) / ("CMakeLists.txt" if step.cmake else "setup.py")
            )
    return {name.decode() for script in scripts for name in _VARIABLE_READ.findall(_text_of(script))}


def _text_of(script: Path) -> bytes:
    try:
        with script.open("rb") as file:
            start = file.read(2)
            return (
                start + file.read(_LONGEST_SCRIPT)
                if start == b"#!" or SOURCE_NAME.fullmatch(str(script))
                else b""
            )
    except OSError:
        return b""

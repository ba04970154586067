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
from drywarp.manifest.records import STATE_FOLDER

_WORD: Final = re.compile(r"""[^\s'"`=;|&()<>,$]+""")
# Any other -L may be a whole conda environment.
_SEARCHED_FOLDER: Final = re.compile(
    r"""(?<![\w-])-(?:I|isystem|iquote|L(?=\.\./))\s*["']?([^\s'"`;|&()<>,$]+)"""
)
_NOT_FILES: Final = ("/proc/", "/sys/")
_INSTALLED: Final = ("/usr/", "/opt/", "/lib")  # too large to read, and they change with the toolchain


def words(recipe: Recipe, env: Mapping[str, str]) -> set[str]:
    return _found(_WORD, (recipe.steps, recipe.env, recipe.options), env)


def _found(pattern: re.Pattern[str], parts: object, env: Mapping[str, str]) -> set[str]:
    texts = (expand_known(text, env) for text in strings(parts))
    return {word for text in texts for word in pattern.findall(text) if len(word) < 256}


def named_files(recipe: Recipe) -> Iterable[str]:
    """Programs and sources that the recipe names by path. They may be outside the project, or ignored."""
    for word in words(recipe, settings(recipe)):
        path = recipe.folders.cwd / word
        if os.path.isfile(path) and (SOURCE_NAME.fullmatch(word) or os.access(path, os.X_OK)):  # noqa: PTH113
            yield str(path)


def named_data(recipe: Recipe) -> Iterable[str]:
    """Files of any kind that a step or an option names. It may just as well write them as read them."""
    paths = (
        recipe.folders.cwd / word for word in _found(_WORD, (recipe.steps, recipe.options), settings(recipe))
    )
    return [path for path in map(str, paths) if os.path.isfile(path) and not path.startswith(_NOT_FILES)]  # noqa: PTH113


def named_folders(recipe: Recipe) -> set[Path]:
    """Source folders beyond its `paths`, as in `cmake = { source = ".." }`, `make -C ../lib` or `-Iother`."""
    env, (cwd, root) = settings(recipe), (recipe.folders.cwd, recipe.folders.root)
    drivers = filter(None, (step.cmake or step.wheel for step in recipe.steps))
    sources = {(cwd / expand_known(driver.source, env)).resolve() for driver in drivers}
    beside = {(cwd / word).resolve() for word in words(recipe, env) if word.startswith("../")}
    outside = {
        each
        for each in sources | {folder for folder in beside if not root.is_relative_to(folder)}
        if not each.is_relative_to(root) and not each.is_relative_to(cwd)
    }
    flags = _found(_SEARCHED_FOLDER, (recipe.steps, recipe.env, recipe.options), env)
    searched = {
        each
        for each in ((cwd / word).resolve() for word in flags if not word.startswith(_INSTALLED))
        if not root.is_relative_to(each) and not each.is_relative_to(root / STATE_FOLDER)
    }
    return set(filter(os.path.isdir, outside | searched))

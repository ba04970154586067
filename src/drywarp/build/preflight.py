"""What must hold before anything builds."""

from collections.abc import Mapping

from drywarp.build.environment import settings
from drywarp.build.recipe import Recipe
from drywarp.build.variables import expand_all
from drywarp.system.errors import DrywarpError


def check_settings(recipe: Recipe) -> None:
    """Raises for a `${NAME}` that is not set, and for settings that break the manifest's own rules."""
    values: dict[str, str] = settings(recipe)
    for step in recipe.steps:
        env = settings(recipe, step)
        expand_all(step, env)
        options = expand_all(recipe.options.for_step(step), env) if step.cmake else {}
        values |= {**env, **{name.partition(":")[0]: value for name, value in options.items()}}
    required = expand_all(recipe.options.required, values)
    if not any(step.cmake for step in recipe.steps):  # otherwise CMake has the last word on them
        _check_required(recipe, required, values)
    for group in recipe.together:
        given = [name for name in group if values.get(name)]
        if given and (missing := [name for name in group if name not in given]):
            raise DrywarpError(
                f"{recipe.label}: {', '.join(given)} must be set together with {', '.join(missing)}",
                hint="set all of them, or none",
            )


def _check_required(recipe: Recipe, required: Mapping[str, str], values: Mapping[str, str]) -> None:
    for name, wanted in required.items():
        if values.get(name) != wanted:
            state = "has another value" if name in values else "is not set"
            raise DrywarpError(
                f'{recipe.label} requires {name} to be "{wanted}", and it {state}', hint="set it"
            )

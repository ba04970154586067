"""The rules that a project adds in drywarp.toml."""

from drywarp.explain.rule import Cause, Rule
from drywarp.manifest.records import Manifest


def project_rules(manifest: Manifest) -> tuple[Rule, ...]:
    return tuple(
        Rule(name=rule.name, pattern=rule.pattern, cause=Cause(rule.cause), example=rule.example)
        for rule in manifest.explain.rule
    )

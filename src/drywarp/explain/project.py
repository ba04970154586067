"""The rules that a project adds in drywarp.toml."""

from drywarp.explain.rule import Cause, Rule
from drywarp.manifest.records import Manifest
from drywarp.system.errors import DrywarpError


def project_rules(manifest: Manifest) -> tuple[Rule, ...]:
    rules = tuple(
        Rule(name=rule.name, pattern=rule.pattern, cause=Cause(rule.cause), example=rule.example)
        for rule in manifest.explain.rule
    )
    for index, rule in enumerate(rules):
        from drywarp.explain.rulebook import check_rule  # slow to import, and most manifests have no rules

        try:
            check_rule(rule)
        except DrywarpError as error:
            where = ("explain", "rule", index, "pattern")
            raise manifest.document.error(where, str(error), hint=error.hint) from error
    return rules

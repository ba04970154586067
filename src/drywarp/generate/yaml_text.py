"""Writes a workflow as people write one."""

import re
from typing import Any, Final

import yaml

from drywarp.generate.files import NOTICE

Yaml = dict[str, Any]
_PIN: Final = re.compile(r"^( *(?:- )?uses: )'(\S+@[0-9a-f]{40} # [\w.+-]+)'$", re.MULTILINE)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _string(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    # GitHub reads YAML 1.2, in which 1e3 and 0o7 are numbers too.
    numeric = re.fullmatch(r"[-+]?[\d.]+[eE][-+]?\d+|0o[0-7]+|\d+", text)
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, "|" if "\n" in text else "'" if numeric else None
    )


def _list(dumper: yaml.SafeDumper, items: list[object]) -> yaml.SequenceNode:
    return dumper.represent_sequence(
        "tag:yaml.org,2002:seq", items, all(isinstance(each, str) for each in items)
    )


_Dumper.add_representer(str, _string)
_Dumper.add_representer(list, _list)


def yaml_text(file_name: str, document: Yaml) -> str:
    text = yaml.dump(
        _without_empty(document), Dumper=_Dumper, sort_keys=False, width=1 << 20, allow_unicode=True
    )
    text = _PIN.sub(r"\1\2", text).replace("\n'on':\n", "\non:\n")
    # zizmor would have "$/" there, which actionlint refuses.
    text = re.sub(r"(?m)^ *uses: \./.*", r"\g<0> # zizmor: ignore[self-repository]", text)
    settings, heading, jobs = re.sub(r"\n(?=\w)", "\n\n", text).partition("\njobs:\n")
    return f"# {file_name}: {NOTICE}\n\n{settings}{heading}" + re.sub(r"\n(?=  \w)", "\n\n", jobs)


def _without_empty(value: object) -> object:
    """None leaves a key or an item out."""
    if isinstance(value, dict):
        return {key: _without_empty(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [_without_empty(each) for each in value if each is not None]
    return value

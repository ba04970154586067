"""`drywarp completion`."""

import os
from pathlib import Path
from typing import Final

import click
from click.shell_completion import get_completion_class

from drywarp.cli.output import Output, json_option

_SHELLS: Final = ("bash", "zsh", "fish")


@click.command("completion")
@click.argument("shell", type=click.Choice(_SHELLS, case_sensitive=False), required=False)
@json_option
@click.pass_context
def command(context: click.Context, *, shell: str | None, as_json: bool) -> int:
    """Print the script that lets a shell complete drywarp's commands.

    It completes options, components, targets, lanes and architectures too. The default shell is $SHELL.

    \b
    In ~/.bashrc:                   eval "$(drywarp completion bash)"
    In ~/.zshrc, after compinit:    eval "$(drywarp completion zsh)"
    In ~/.config/fish/config.fish:  drywarp completion fish | source
    """
    shell = shell or Path(os.environ.get("SHELL", "")).name
    if shell not in _SHELLS or not (kind := get_completion_class(shell)):
        raise click.UsageError(f"name a shell: {', '.join(_SHELLS)}", context)
    script = kind(context.find_root().command, {}, "drywarp", "_DRYWARP_COMPLETE").source()
    return Output(as_json=as_json).show_text(script, {"shell": shell, "script": script})

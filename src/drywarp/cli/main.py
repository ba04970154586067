"""The `drywarp` command. Each subcommand is imported only when it runs, so that start-up stays quick."""

import gc
import importlib
import os
import sys
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, Final, NoReturn

import click

from drywarp.cli.verbosity import add_verbosity
from drywarp.system.errors import DrywarpError, MissingToolError, did_you_mean
from drywarp.system.interrupts import INTERRUPTED, interruptible

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Each is `command` in the module of its name, and returns the exit code.
SECTIONS: Final = {
    "Getting started": {
        "init": "Write a first drywarp.toml from what the repository holds.",
        "doctor": "Show what this machine can build, scan and emulate.",
        "check": "Build, audit, scan and emulate everything in drywarp.toml.",
    },
    "With no manifest": {
        "scan": "Find missing waits in every AMD kernel.",
        "run": "Run a HIP or CUDA program with no GPU, and report its races.",
        "launch": "Run one kernel on the CPU, and report its races.",
        "compile": "Compile HIP kernels or assembly for those, even with no ROCm.",
        "audit": "Show what binaries really hold and need.",
        "explain": "Find the first real error in logs, and whose fault it is.",
    },
    "Sources, releases and CI": {
        "plan": "Show which jobs a change needs, why, and at what cost.",
        "source": "Sync pinned upstreams and carry their patches forward.",
        "package": "Make a reproducible archive for each target.",
        "generate": "Write the GitHub workflows and the playbook.",
        "policy": "Check a pull request against the manifest's rules.",
        "gate": "Judge a workflow run by what its jobs reported.",
        "collect": "Merge a workflow run's reports into SARIF and timings.",
    },
    "Upkeep": {
        "clean": "Show and free the caches.",
        "completion": "Print the script that lets a shell complete drywarp's commands.",
        "schema": "Print the JSON Schema of drywarp.toml, for editors.",
    },
}
COMMANDS: Final = {name: text for commands in SECTIONS.values() for name, text in commands.items()}
_USING_CACHES: Final = ("check", "package", "source", "scan", "run", "launch", "doctor")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return add_verbosity(importlib.import_module(f"drywarp.cli.{cmd_name}").command)
        if ctx.resilient_parsing:  # the shell is asking for completions
            return None
        raise DrywarpError(f'unknown command "{cmd_name}"', hint=did_you_mean(cmd_name, COMMANDS))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in commands.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """Click's own would import every command for its help."""
        from click.shell_completion import CompletionItem

        names = (name for name in COMMANDS if name.startswith(incomplete))
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=COMMANDS[name]) for name in names), *options]


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="`drywarp COMMAND --help` describes a command. Each takes --json.",
)
@click.option(
    "-C", "folder", type=click.Path(exists=True, file_okay=False), metavar="DIR", help="Run in this folder."
)
@click.version_option(package_name="drywarp")
@click.pass_context
def drywarp(context: click.Context, folder: str | None) -> None:
    """A dry run for GPU libraries, on a machine with no GPU.

    \b
    Exit codes: 0 passed, 1 failed, 2 bad usage or input,
    3 incomplete (something could not be checked).
    """
    if folder:
        os.chdir(folder)
    if context.invoked_subcommand in _USING_CACHES:
        from drywarp.system.caches import in_use

        context.with_resource(in_use())


add_verbosity(drywarp)


def main() -> NoReturn:
    gc.set_threshold(100_000)  # the default spends a tenth of a large scan on collections that free nothing
    try:
        with interruptible():
            code = _dispatch()
    except (KeyboardInterrupt, click.Abort):
        with suppress(OSError):
            click.echo("interrupted", err=True)
        code = INTERRUPTED
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # on a full disk, Python would try again as it exits, and print a traceback
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            code = code or DrywarpError.exit_code
    gc.freeze()  # nor need the exit walk all of Numba's objects
    sys.exit(code)


def _dispatch() -> int:
    try:
        code: int = drywarp.main(prog_name="drywarp", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        code = error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "drywarp"
        code = _show(DrywarpError(error.format_message(), hint=f"see `{command} --help`"))
    except DrywarpError as error:
        code = _show(error)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        hint = "check the path, its permissions and the free space"
        code = _show(DrywarpError(f"{place}{error.strerror or error}", hint=hint))
    except UnicodeEncodeError as error:
        if error.encoding == "utf-8":
            raise
        message = f"this locale's encoding, {error.encoding}, cannot spell {error.object!a}"
        code = _show(DrywarpError(message, hint="use a UTF-8 locale, or set PYTHONUTF8=1"))
    except MemoryError:
        code = _show(MissingToolError("there is not enough memory", hint="free some, or raise `ulimit -v`"))
    return code


def _show(error: DrywarpError) -> int:
    from drywarp.cli.output import show_error

    own_arguments = takewhile(
        lambda word: word != "--", sys.argv[1:]
    )  # the rest are those of `run`'s program
    with suppress(OSError):  # the error may be that the output cannot be written
        show_error(error, as_json="--json" in own_arguments)
    return error.exit_code

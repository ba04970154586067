"""The `drywarp` command. Each subcommand is imported only when it runs, so that start-up stays quick."""

import gc
import importlib
import os
import signal
import sys
from typing import Final, NoReturn

import click

from drywarp.system.errors import DrywarpError, did_you_mean

# Each is `command` in the module of its name, and returns the exit code.
COMMANDS: Final = {
    "check": "Build, audit, scan and emulate everything in drywarp.toml.",
    "plan": "Show which jobs a change needs, why, and at what cost.",
    "source": "Sync pinned upstreams and carry their patches forward.",
    "audit": "Show what binaries really hold and need.",
    "scan": "Find missing waits in every AMD kernel.",
    "launch": "Run one kernel on the CPU, and report its races.",
    "run": "Run a HIP or CUDA program with no GPU, and report its races.",
    "explain": "Find the first real error in logs, and whose fault it is.",
    "package": "Make a reproducible archive for each target.",
    "generate": "Write the GitHub workflows and the playbook.",
    "policy": "Check a pull request against the manifest's rules.",
    "gate": "Judge a workflow run by what its jobs reported.",
    "collect": "Merge a workflow run's reports into SARIF and timings.",
}
_INTERRUPTED: Final = 128 + signal.SIGINT


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise DrywarpError(f'unknown command "{cmd_name}"', hint=did_you_mean(cmd_name, COMMANDS))
        command: click.Command = importlib.import_module(f"drywarp.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-C", "folder", type=click.Path(exists=True, file_okay=False), help="Run in this folder.")
@click.version_option(package_name="drywarp")
def drywarp(folder: str | None) -> None:
    """A dry run for GPU libraries, on a machine with no GPU.

    \b
    Exit codes: 0 passed, 1 failed, 2 bad usage or input,
    3 incomplete (something could not be checked).
    """
    if folder:
        os.chdir(folder)


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job cleans up as Ctrl-C does
    gc.set_threshold(100_000)  # the default spends a tenth of a large scan on collections that free nothing
    try:
        code = drywarp.main(prog_name="drywarp", standalone_mode=False)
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
    except click.Abort:
        click.echo("interrupted", err=True)
        code = _INTERRUPTED
    gc.freeze()  # nor need the exit walk all of Numba's objects
    sys.exit(code)


def _show(error: DrywarpError) -> int:
    from drywarp.cli.output import show_error

    show_error(error, as_json="--json" in sys.argv[1:])
    return error.exit_code

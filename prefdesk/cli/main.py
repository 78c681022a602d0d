"""The `prefdesk` command: finds the subcommand, and turns a user's mistake into one message."""

import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from prefdesk.cli.output import plain
from prefdesk.errors import PrefdeskError
from prefdesk.version import VERSION

# Each command's module, in the order of the help page. A command loads only when it is asked for.
SECTIONS = {
    "Start": {"demo": "start", "open": "start"},
    "Run a study": {
        "import": "intake",
        "rubric": "rubrics",
        "assign": "rounds",
        "merge": "intake",
        "report": "reports",
        "export": "exports",
        "publish": "publishing",
    },
    "Decide": dict.fromkeys(("gold", "adjudicate"), "answers")
    | dict.fromkeys(("exclude", "alias", "redact", "set", "undo"), "decisions"),
    "Use models": dict.fromkeys(("generate", "judge", "check"), "models"),
    "Look into a pack": dict.fromkeys(("info", "verify", "trace", "diff", "salvage"), "packs"),
}
MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
_LONG_RUNNING = ("start", "models")
_OWN_PROCESS = "prefdesk"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        module = import_module(f"prefdesk.cli.{MODULES[cmd_name]}")
        commands = (each for each in vars(module).values() if isinstance(each, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        word = args[0]
        if word in MODULES:
            if MODULES[word] not in _LONG_RUNNING and ctx.obj == _OWN_PROCESS:
                # Records form no cycles, and searching them for some takes a fifth of a report's time.
                gc.disable()
            return super().resolve_command(ctx, args)
        if Path(word).suffix or Path(word).is_file():
            return super().resolve_command(ctx, ["open", *args])
        from difflib import get_close_matches

        guess = "".join(f" Did you mean '{name}'?" for name in get_close_matches(word, MODULES, n=1))
        raise click.UsageError(f"There is no command or file called {word!r}.{guess}", ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = [command for name in names if (command := self.get_command(ctx, name))]
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:<10}", each.get_short_help_str(90)) for each in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PrefdeskError as error:
            from prefdesk.options.kinds import OptionError

            if isinstance(error, OptionError):
                raise click.UsageError(plain(error.worded(lambda option: option.flag))) from error
            raise click.ClickException(plain(str(error))) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(plain(f"{where}{error.strerror or error}.")) from error


@click.group(
    "prefdesk",
    cls=Commands,
    invoke_without_command=True,
    subcommand_metavar="[PACK | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(VERSION, prog_name="prefdesk")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """Judge blinded model responses, merge the votes, measure agreement and publish the data.

    With no command, or with only a pack, prefdesk opens its window.
    """
    if ctx.invoked_subcommand is None:
        from prefdesk.cli.start import open_window

        ctx.invoke(open_window)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe would otherwise use a code page that has no κ.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Our matrices are small, and idle BLAS threads spin on a core that the work needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The allocators of polars and Arrow keep freed memory for reuse, which saves time but would take
    # a million votes past 1 GiB.
    if any(map(_is_large_file, sys.argv[1:])):
        os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0,narenas:1")
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        cli(prog_name="prefdesk", obj=_OWN_PROCESS)
    finally:
        # Spares Python a last search for cycles in memory that the system is about to take back.
        gc.freeze()


def _is_large_file(word: str) -> bool:
    with suppress(OSError, ValueError):
        return Path(word).stat().st_size > 2**29
    return False

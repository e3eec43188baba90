"""The `pactron` program: gathers the commands and turns errors into one line and an exit status."""

import keyword
import logging
import sys
import warnings
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer

from pactron import __version__
from pactron.base.errors import PactronError
from pactron.base.events import listening
from pactron.base.memory import is_out_of_memory, spare_address_space
from pactron.cli.flags import flags_of, with_flags
from pactron.cli.help import FOR_TEACHING, SectionedCommand, SectionedProgram, meant_flag
from pactron.cli.output import INTERRUPTED, NotePrinter, note
from pactron.cli.streams import guard_streams
from pactron.terminal import showing_progress

# Each command is the function of its name in one of these modules of `cli`, in the order of the help.
COMMANDS = {
    "app": "serving",
    "fit": "fitting",
    "predict": "using",
    "show": "using",
    "inspect": "fitting",
    "describe": "describing",
    "evaluate": "checking",
    "verify": "checking",
    "report": "using",
    "export": "using",
    "plan": "planning",
    "threshold": "checking",
    "monitor": "checking",
    "import": "fitting",
    "example": "fitting",
    **dict.fromkeys(FOR_TEACHING, "teaching"),
    "count": "planning",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pactron {__version__}")
        raise typer.Exit


def _program(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Risk scores and scorecards with small whole points: proven optimal, validated and certified.

    Try: pactron app, or pactron fit --example breast-cancer --max-terms 3
    """


def build_app(wanted: str | None = None) -> typer.Typer:
    """The program with the command `wanted`, or with all of them."""
    app = typer.Typer(
        cls=SectionedProgram, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_program)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module = import_module(f"pactron.cli.{COMMANDS[name]}")
        command = with_flags(getattr(module, name + "_" * keyword.iskeyword(name)))
        app.command(
            name, cls=SectionedCommand, short_help=" ".join(str(command.__doc__).split("\n\n")[0].split())
        )(command)
    return app


@cache
def _parser(wanted: str | None) -> Any:
    """To build it takes as long as a small job does."""
    return typer.main.get_command(build_app(wanted))


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    arguments = arguments or ["--help"]
    program = _parser(arguments[0] if arguments[0] in COMMANDS else None)
    command = program.commands.get(arguments[0], program)
    with (
        flags_of(command, arguments),
        listening(NotePrinter()),
        showing_progress(),
        warnings.catch_warnings(),
    ):
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")  # Those of libraries.
        try:
            status = program.main(arguments, "pactron", standalone_mode=False)
            sys.stdout.flush()
        except PactronError as error:
            note(f"Error: {error.message.source}")
            return error.exit_status
        except (KeyboardInterrupt, typer.Abort):
            return INTERRUPTED
        except Exception as error:
            if is_out_of_memory(error):
                note("Error: This needs more memory than the machine has free.")
                return 1
            # Typer keeps the parser's exception classes private; they are known by this method.
            if not hasattr(error, "format_message"):
                raise
            note(f"Error: {_parser_message(error, command)}")
            return 2
    return status if isinstance(status, int) else 0


def _parser_message(error: Any, command: Any) -> str:
    typed = getattr(error, "option_name", None)
    if meant := meant_flag(typed, {flag for parameter in command.params for flag in parameter.opts}):
        return f"No such option: {typed}. Did you mean {meant}?"
    return " ".join(error.format_message().replace("Value error, ", "").split())


def main() -> None:
    # Matplotlib logs advice about its font cache, which it does without when no folder is writable.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    guard_streams()
    spare_address_space()
    try:
        status = run(sys.argv[1:])
    except BrokenPipeError:
        status = 1
    sys.exit(status)

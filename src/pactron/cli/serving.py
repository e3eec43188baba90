"""The command `app`."""

from pathlib import Path
from typing import Annotated

import typer

from pactron.cli.output import say


def app(
    folder: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where studies are kept. [default: pactron-studies, in your home]"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="[default: any that is free]")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Do a whole study in your browser. No data leaves this computer.

    It serves pages on 127.0.0.1, to whoever has the token in its address. Press Ctrl-C, or Quit on any page,
    to stop it.

    \b
    Examples:
      pactron app
      pactron app --folder studies --port 8800 --no-browser
    """
    from pactron.app.launch import serve

    def announce(*lines: str) -> None:
        say(*lines)
        print(end="", flush=True)

    serve(folder, port, open_browser=not no_browser, announce=announce)

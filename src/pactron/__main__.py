"""Where the program starts. It imports the rest late, so that an early Ctrl-C leaves no traceback."""

import sys


def main() -> None:
    try:
        from pactron.cli.main import main as run_program

        run_program()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()

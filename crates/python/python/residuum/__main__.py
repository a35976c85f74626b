"""The `residuum` command."""

import signal
import sys

from ._native import command


def main() -> int:
    # Python's handler only takes a note, so Ctrl-C would not end a command that saves nothing.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(["residuum", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

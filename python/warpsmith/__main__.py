"""The `warpsmith` command."""

import signal
import sys

from warpsmith import _native
from warpsmith._launch import launcher


def main() -> None:
    # Python's handler would only note a Ctrl-C for later.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command(["warpsmith", *sys.argv[1:]], launcher("warpsmith.__main__", "main")))


if __name__ == "__main__":
    main()

"""The `inferry` command: the native commands, plus hub names and the engines hosted in Python."""

import os
import signal
import sys

from inferry import _hub, _native


def main() -> int:
    # Python's handlers would run only after the native command has returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    arguments = [os.fsencode(argument) for argument in sys.argv[1:]]
    return _native.run_command(arguments, _hub.resolve, _hub.pull)


if __name__ == "__main__":
    sys.exit(main())

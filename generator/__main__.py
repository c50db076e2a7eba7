"""`python -m generator`, and the `trainer-report` script."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from generator.cli.arguments import parse
from generator.cli.messages import complain
from generator.model.errors import ReportError

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    options = parse(arguments)
    # numpy would start a thread for each core, and in each worker, for arrays that are far too small to use them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        gc.disable()  # the libraries' objects stay for good: don't walk them while they load, nor later, nor at exit
        from generator.cli.commands import COMMANDS  # only now, so that `--help` is instant

        gc.freeze()
        gc.enable()
        status = COMMANDS[options.command](options)
        sys.stdout.flush()
    except ReportError as error:
        for line in str(error).split("\n"):
            complain("error", line)
        return FAILED
    except KeyboardInterrupt:
        complain("error", "interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return status


if __name__ == "__main__":
    sys.exit(main())

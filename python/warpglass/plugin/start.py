"""The script of a worker's process. Its arguments are descriptors: a socket, a lifeline, and the user's stderr."""

import fcntl
import json
import os
import sys


def main() -> int:
    line, lifeline, errors = map(int, sys.argv[1:])
    # Until here, and after this process has ended, what goes wrong is written to a file that the supervisor reads.
    os.dup2(errors, 2)
    os.close(errors)

    # However the supervisor ends, its end of this pipe closes. SIGIO then ends us, even in the midst of a kernel.
    os.set_inheritable(lifeline, False)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    sys.path[:] = json.loads(os.environ.pop("WARPGLASS_PYTEST_PATH"))
    from warpglass.plugin.worker import serve

    return serve(line)


if __name__ == "__main__":
    sys.exit(main())

"""Python imports this as it starts, because a simulated process has this folder on PYTHONPATH."""

import os
import sys


def _start():
    # type: () -> None
    # Every Python that the program starts reads this file, so it keeps to syntax that they all know.
    if sys.hexversion < 0x03090000:
        return
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    import warpglass_hooks

    warpglass_hooks.install()

    # This file hides the installation's own, which still has to run. Another warpglass's would come back here.
    elsewhere = [folder for folder in sys.path if not os.path.isdir(os.path.join(folder, "warpglass_hooks"))]
    hidden = PathFinder.find_spec("sitecustomize", elsewhere)
    if hidden is not None and hidden.loader is not None:
        sys.modules["sitecustomize"] = module_from_spec(hidden)
        hidden.loader.exec_module(sys.modules["sitecustomize"])


_start()

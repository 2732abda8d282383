"""Hands the process over to the command. Every run pays for this file, so it imports nothing that Python has not."""

import os
import sys

ROOT = os.path.dirname(os.path.abspath(__file__))
COMMAND = os.path.join(ROOT, "bin", "warpglass")


def environment() -> "dict[str, str]":
    """This process's variables, and what only Python can tell the command about the installation."""
    variables = dict(os.environ)
    holders = [os.path.abspath(folder) for folder in sys.path if os.path.isdir(os.path.join(folder, "nvidia", "cu13"))]
    variables["WARPGLASS_SITE_PACKAGES"] = ":".join(holders)

    # With a virtual environment that is not activated, its pytest and ninja are still found, after all others.
    scripts, path = os.path.dirname(sys.executable), variables.get("PATH", os.defpath)
    if sys.prefix != sys.base_prefix and scripts not in path.split(":"):
        variables["PATH"] = f"{path}:{scripts}"
    return variables


def restore_locale(variables: "dict[str, str]") -> None:
    """Python sets LC_CTYPE when it starts in the C locale. The program should get what the user set."""
    if "LC_CTYPE" not in variables or not os.path.exists("/proc/self/environ"):
        return
    del variables["LC_CTYPE"]
    with open("/proc/self/environ", "rb") as original:
        for entry in original.read().split(b"\0"):
            if entry.startswith(b"LC_CTYPE="):
                variables["LC_CTYPE"] = os.fsdecode(entry.partition(b"=")[2])


def main() -> None:
    import _signal  # type: ignore[import-not-found]  # `signal` would load enum.

    # Python ignores these, and the program would inherit that.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    variables = environment()
    restore_locale(variables)
    try:
        os.execve(COMMAND, ["warpglass", *sys.argv[1:]], variables)
    except OSError as error:
        sys.stderr.write(f"warpglass: cannot start {COMMAND}\n  cause:  {error.strerror}\n")
        sys.stderr.write("  remedy: reinstall warpglass with pip\n")
        sys.exit(125)

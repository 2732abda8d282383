"""Asks the `warpglass` command that runs this process what it has found. The other end is src/command/cli/answers.cpp.

The command judges, so its options and suppressions apply, and its words are the same as in its report.
"""

from __future__ import annotations

import array
import json
import os
import socket
from typing import Any

from warpglass.errors import Error

NAME_LENGTH = 26  # See src/records/alarm.h.


def cannot_ask(cause: str) -> Error:
    remedy = "keep the process under the command that started it, and in the same network namespace"
    return Error("cannot reach the warpglass command", cause, remedy)


def ask(**question: object) -> dict[str, Any]:
    line = os.environ.get("WARPGLASS_ALARM", "")
    message = "\0".join([line, "", json.dumps(question), ""]).encode()
    ours, theirs = socket.socketpair()
    with ours:
        ours.settimeout(None)
        with theirs, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            enclosure = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [theirs.fileno()]))
            try:
                sender.sendmsg([message], [enclosure], 0, "\0" + line[:NAME_LENGTH])
            except OSError as error:
                raise cannot_ask(error.strerror or str(error)) from None
        with ours.makefile("rb") as stream:
            answer: dict[str, Any] = json.loads(stream.read() or '{"error": "it ended without an answer"}')
    if "error" in answer:
        raise cannot_ask(answer["error"])
    return answer

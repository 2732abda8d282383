"""The line between the supervisor and a worker: one JSON list to a line, of a message's name and its values."""

from __future__ import annotations

import json
import socket
from collections.abc import Callable
from typing import Any

POLL_SECONDS = 0.2


class Channel:
    def __init__(self, end: socket.socket, peer_lives: Callable[[], bool] = lambda: True) -> None:
        self.end, self.peer_lives = end, peer_lives
        self.unread = bytearray()
        end.set_inheritable(False)

    def send(self, name: str, *values: object) -> None:
        """A peer that has gone shows at the next `receive`."""
        self.end.settimeout(None)
        try:
            self.end.sendall(json.dumps([name, *values], default=str, skipkeys=True).encode() + b"\n")
        except ConnectionError:
            return

    def receive(self) -> list[Any] | None:
        """None once the peer has gone. Its end of the socket may outlive it, in a process that it forked."""
        self.end.settimeout(POLL_SECONDS)
        is_whole, has_gone = b"\n" in self.unread, False
        while not is_whole:
            try:
                part = self.end.recv(1 << 20)
            except socket.timeout:
                if has_gone:
                    return None
                has_gone = not self.peer_lives()
                continue
            except ConnectionError:
                return None
            if not part:
                return None
            self.unread += part
            is_whole = b"\n" in part
        line, _, self.unread = self.unread.partition(b"\n")
        message: list[Any] = json.loads(line)
        return message

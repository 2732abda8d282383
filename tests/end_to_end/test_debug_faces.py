"""`warpglass debug` at a real terminal, and its protocol for editors. tests/python has a client that is not ours."""

import json
import os
import pty
import re
import subprocess
import time
import unittest
from pathlib import Path

from debugging import PROMPT, STOPPED, at, line_of, read_until, stopped
from harness import WARPGLASS


def processes_of(session):
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, own = status.read_text().rpartition(") ")[2].split()[:4]
        except OSError:
            continue
        if int(own) == session and state != "Z":
            found.append(status.parent.name)
    return found


class Terminal(unittest.TestCase):
    def start(self, *arguments):
        self.child, self.terminal = pty.fork()
        if self.child == 0:
            os.execve(WARPGLASS, [WARPGLASS, "debug", *arguments], os.environ | {"TERM": "xterm"})
        self.addCleanup(os.close, self.terminal)
        read_until(self.terminal, re.escape(PROMPT))

    def type(self, keys, awaited=""):
        os.write(self.terminal, keys.encode())
        return read_until(self.terminal, rf"(?s){awaited}.*\n{re.escape(PROMPT)}\Z")

    def assert_nothing_is_left(self):
        os.waitpid(self.child, 0)
        self.assertEqual(processes_of(self.child), [])

    def test_it_completes_remembers_and_repeats(self):
        self.start(stopped("-G"), "busy")
        self.type("tbr\tcoll\t\n", f"Temporary breakpoint 1 at {at('callee')}")
        self.type("run\n", "collatz")
        self.type("print sta\t+ 0\n", r"\$1 = \d+")
        self.type("\x1b[A\n", r"\$2 = \d+")
        self.type("next\n", rf"{line_of('@callee') + 1}\t")
        self.type("\n", rf"{line_of('@callee') + 2}\t")
        self.type("half a line\x03")
        self.type("print 2 + 2\n", r"\$3 = 4")
        os.write(self.terminal, b"\x04")
        self.assert_nothing_is_left()

    def test_ctrl_c_stops_a_kernel_at_a_line(self):
        self.start(stopped(), "forever")
        self.type("tbreak forever\nrun\n", "Temporary breakpoint 1, ")
        os.write(self.terminal, b"continue\n")
        read_until(self.terminal, "continue\r\n")
        time.sleep(0.5)
        self.assertGreater(len(processes_of(self.child)), 2)
        self.type("\x03", rf"Interrupted.*{at('forever')}")
        count = int(re.search(r"= (\d+)", self.type("print data[1]\n", "= "))[1])
        self.type("watch data[1]\nreverse-continue\n", f"New value = {count - 1}")
        os.write(self.terminal, b"quit\n")
        self.assert_nothing_is_left()

    def test_a_second_ctrl_c_gives_the_prompt_while_the_host_runs(self):
        self.start("sh", "-c", "echo started; sleep 1000")
        os.write(self.terminal, b"run\n")
        read_until(self.terminal, "started")
        os.write(self.terminal, b"\x03")
        time.sleep(0.5)
        self.type("\x03", "No kernel is running")
        os.write(self.terminal, b"quit\n")
        self.assert_nothing_is_left()


class Protocol(unittest.TestCase):
    def setUp(self):
        self.adapter = subprocess.Popen([WARPGLASS, "debug", "--dap"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(lambda: self.adapter.communicate(timeout=60))
        self.number, self.events = 0, []

    def write(self, content):
        self.adapter.stdin.write(content)
        self.adapter.stdin.flush()

    def read(self):
        length = int(self.adapter.stdout.readline().removeprefix(b"Content-Length:"))
        return json.loads(self.adapter.stdout.read(length + 2))

    def ask(self, command, **arguments):
        self.number += 1
        body = json.dumps({"seq": self.number, "type": "request", "command": command, "arguments": arguments}).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        while (message := self.read()).get("request_seq") != self.number:
            self.events.append(message)
        return message

    def event(self, name):
        while not (found := [event for event in self.events if event["event"] == name]):
            self.events.append(self.read())
        self.events.remove(found[0])
        return found[0]["body"]

    def test_malformed_messages_end_nothing(self):
        for junk in [
            b"hello\r\n\r\n",
            b"Content-Length: x\r\n\r\n{}",
            b"Content-Length: 3\r\n\r\n[1]",
            b'Content-Length: 9\r\n\r\n{"seq": }',
            b"Content-Length: 900\r\n\r\n{}",
            b"Content-Length: 200000\r\n\r\n" + b"[" * 200000,
        ]:
            self.write(junk)
            self.assertTrue(self.ask("initialize")["body"]["supportsStepBack"])
        for command, arguments in (
            ("stackTrace", {}),
            ("fly", {}),
            ("launch", {"program": 3}),
            ("launch", {"program": "./absent"}),
            ("continue", {}),
        ):
            self.assertFalse(self.ask(command, **arguments)["success"])
        self.assertTrue(self.ask("disconnect")["success"])

    def test_a_running_kernel_takes_a_pause_and_a_breakpoint(self):
        self.ask("launch", program=str(stopped()), args=["forever"], stopOnEntry=True)
        self.ask("configurationDone")
        self.event("stopped")
        self.ask("continue", threadId=1)
        self.ask("pause", threadId=1)
        self.assertEqual(self.event("stopped")["reason"], "pause")
        self.ask("continue", threadId=1)
        wanted = [{"line": line_of("@forever"), "condition": "data[1] % 1000 == 7"}, {"line": line_of("@host")}]
        told = self.ask("setBreakpoints", source={"path": str(STOPPED)}, breakpoints=wanted)["body"]["breakpoints"]
        self.assertEqual([point["verified"] for point in told], [True, False])
        self.assertEqual(self.event("stopped")["hitBreakpointIds"], [told[0]["id"]])
        self.assertEqual(self.ask("evaluate", expression="data[1] % 1000")["body"]["result"], "7")

        watched = self.ask("dataBreakpointInfo", name="data[1]")["body"]["dataId"]
        self.ask("setDataBreakpoints", breakpoints=[{"dataId": watched}])
        self.ask("reverseContinue", threadId=1)
        self.assertEqual(self.event("stopped")["reason"], "data breakpoint")
        self.assertIn(at("forever"), self.ask("evaluate", expression="why data[1]", context="repl")["body"]["result"])
        self.ask("continue", threadId=1)

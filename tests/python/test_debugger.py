"""`warpglass debug` on kernels that are written in Python, and under a client of the protocol that is not ours."""

import queue
import re
import subprocess

import pytest
from debugpy.common import messaging
from test_commands import COMMAND, PROGRAMS, line_of, python


def debug(name, *commands):
    options = [word for command in commands for word in ("-ex", command)]
    done = subprocess.run([*COMMAND, "debug", "--batch", *options, *python(name)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def lines_told(said, name):
    return [int(line) for line in re.findall(rf"^#\d+ +{name}:(\d+) ", said, re.MULTILINE)]


@pytest.mark.quick
def test_why_leads_through_triton_and_pytorch_to_the_host():
    name = "triton_norm.py"
    stop = f"tbreak {name}:{line_of(name, '# variance')} if blockIdx.x == 1"
    said = debug(name, stop, "run", "backtrace", "print x_ptr[n]@2", "finish", "why y_ptr[105]", "continue")
    assert re.search(r"norm<<<\(4,1,1\),\(128,1,1\)>>> \(x_ptr=0x\w+, y_ptr=0x\w+, n=100, eps=0.5, BLOCK=128\)", said)
    assert f"Launched from {name}:{line_of(name, '# launch')}" in said
    assert "$1 = {200, 202}" in said
    assert {line_of(name, mark) for mark in ("# planted", "# doubled", "# upload")} <= set(lines_told(said, name))


def test_numba_has_its_parameters_by_name():
    name = "numba_scale.py"
    said = debug(name, "break scale", "run", "print values[values_size - 1] * factor", "delete", "finish", "why out[5]")
    assert "$1 = 94.5" in said
    assert "values[5] = 5" in said
    assert line_of(name, "# upload") in lines_told(said, name)


class Editor:
    """debugpy's channel, which VS Code's Python debugger talks through, writes each request and parses each answer."""

    def __init__(self, adapter):
        self.events = queue.Queue()
        self.output = ""
        self.channel = messaging.JsonMessageChannel(messaging.JsonIOStream.from_process(adapter), self)
        self.channel.start()

    def event(self, event):
        if event.event == "output":
            self.output += event.body["output"]
        else:
            self.events.put(event)

    def await_event(self, name):
        while (event := self.events.get(timeout=300)).event != name:
            pass
        return event.body

    def ask(self, command, **arguments):
        return self.channel.request(command, arguments)

    def top_frame(self):
        self.thread = self.await_event("stopped")["threadId"]
        return self.ask("stackTrace", threadId=self.thread)["stackFrames"][0]

    def children(self, parent):
        variables = self.ask("variables", variablesReference=parent["variablesReference"])["variables"]
        return {variable["name"]: variable for variable in variables}


@pytest.mark.quick
def test_an_editor_steps_both_ways(tmp_path):
    source = PROGRAMS.parents[2] / "examples" / "softmax.cu"
    line = source.read_text().splitlines().index("  const float power = expf(score - largest);") + 1
    with subprocess.Popen(
        [*COMMAND, "debug", "--dap"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as adapter:
        editor = Editor(adapter)
        assert editor.ask("initialize", adapterID="warpglass")["supportsStepBack"]
        editor.ask("launch", program=str(source), nvcc=["-G"], cwd=str(tmp_path))
        editor.await_event("initialized")
        wanted = [{"line": line, "condition": "at == 163"}]
        assert editor.ask("setBreakpoints", source={"path": str(source)}, breakpoints=wanted)["breakpoints"][0][
            "verified"
        ]
        editor.ask("configurationDone")

        frame = editor.top_frame()
        assert (frame["name"], frame["line"], frame["source"]["path"]) == ("softmax", line, str(source))
        assert [thread["name"] for thread in editor.ask("threads")["threads"]] == [
            "warp 0: block (5,0,0) thread (3,0,0)"
        ]
        scopes = {scope["name"]: scope for scope in editor.ask("scopes", frameId=frame["id"])["scopes"]}
        assert editor.children(scopes["Locals"])["score"]["value"] == "-198"
        assert editor.children(editor.children(scopes["Parameters"])["scores"])["[3]"]["value"] == "3"

        for move, expected in ("next", 1), ("next", 2), ("stepBack", 1), ("reverseContinue", 0):
            editor.ask(move, threadId=editor.thread)
            assert editor.top_frame()["line"] == line + expected
        assert "fmaxf(0, warp_max(score))" in editor.ask("evaluate", expression="why largest", context="repl")["result"]

        editor.ask("continue", threadId=editor.thread)
        assert editor.await_event("exited")["exitCode"] == 0
        assert "weights[160] = nan" in editor.output
        editor.ask("disconnect")
    assert adapter.returncode == 0

"""`warpglass debug`: what a name means at a place, and points that are hit together."""

import unittest

from debugging import Debugger, line_of
from harness import HERE, InFolder, build, target

NAMED = HERE / "named.cu"


def at(mark):
    return f"named.cu:{line_of('@' + mark, NAMED)}"


def named(*flags):
    return Debugger(build(NAMED, target(90), *flags))


class Names(unittest.TestCase):
    def test_a_name_is_the_nearest_one(self):
        for flags in (["-lineinfo"], ["-G"], ["-G", "-rdc=true"]):
            with self.subTest(flags), named(*flags) as debugger:
                debugger(f"break {at('real')}", f"break {at('whole')}", f"break {at('square')}", "run")
                self.assertEqual(debugger.value("table"), "{1.5, 2.5}")
                self.assertEqual(debugger.value("pair"), "{first = 0.25, second = 7}")
                self.assertEqual(debugger.value("tile"), "{1.75, 2.75, 1.75, 2.75}")
                debugger("continue")
                self.assertEqual(debugger.value("table"), "{10, 20}")
                self.assertEqual(debugger.value("real::table"), "{1.5, 2.5}")
                self.assertEqual(debugger.value("pair"), "{first = 7, second = 0.25}")
                self.assertEqual(debugger.value("tile"), "{17, 27, 17, 27}")
                debugger("continue")
                self.assertIn("name its namespace", debugger("print table"))
                self.assertEqual(debugger.value("tile"), "{{0, 0.5}, {1, 1.5}}")
                self.assertEqual(debugger.value("rounds"), "3")

    def test_a_type_that_is_not_known_is_not_guessed(self):
        with named("-lineinfo") as debugger:
            debugger(f"break {at('square')}", "run")
            self.assertIn("16 bytes of unknown type", debugger.value("hidden"))
            self.assertIn("cast it", debugger("print hidden[1]"))
            self.assertEqual(debugger.value("((float*)&hidden)[1]"), "17.25")

    def test_functions_as_people_write_them(self):
        with named("-lineinfo") as debugger:
            for place in ("square<double,2>", "count(float*, int)"):
                self.assertIn("at named.cu:", debugger(f"break {place}"))
            self.assertIn("a thread is chosen by", debugger("break 25 thread 1"))
            self.assertIn("square<double, 2>", debugger("run"))
            self.assertIn("at named.cu:", debugger("break +3"))


class Together(InFolder):
    def test_each_threads_breakpoint_is_a_stop(self):
        with named("-lineinfo") as debugger:
            debugger(f"break {at('real')} if threadIdx.x == 3", f"break {at('real')} if threadIdx.x == 1")
            self.assertIn("Breakpoint 2", debugger("run"))
            self.assertEqual(debugger.value("threadIdx.x"), "1")
            self.assertIn("Breakpoint 1", debugger("continue"))
            self.assertEqual(debugger.value("threadIdx.x"), "3")
            self.assertIn("exited normally", debugger("continue"))

    def test_each_threads_watchpoint_is_a_stop(self):
        with named("-lineinfo") as debugger:
            debugger("start", "watch out[2]", "watch out[1]")
            self.assertRegex(debugger("continue"), r"(?s)thread \(1,0,0\).*Watchpoint 3.*New value = 8.75")
            self.assertRegex(debugger("continue"), r"(?s)thread \(2,0,0\).*Watchpoint 2.*New value = 9.75")

    def test_another_block_is_shown_in_the_same_pass(self):
        with named("-G") as debugger:
            debugger(f"tbreak {at('pass')} if blockIdx.x == 1 && pass == 2", "run")
            for block in (0, 2):
                debugger(f"cuda block {block}")
                self.assertEqual((debugger.value("blockIdx.x"), debugger.value("pass")), (str(block), "2"))

    def test_a_script_from_an_editor_traces_a_line(self):
        lines = [f"break {at('pass')} if blockIdx.x == 0", "commands", "silent", "output pass", "continue", "end"]
        script = self.write("trace.gdb", "\r\n".join(lines).encode("utf-8-sig"))
        with named("-G") as debugger:
            self.assertEqual(debugger(f"source {script}", "run"), "0123[The program exited normally]\n")
            self.assertEqual(debugger(f"clear {at('pass')}", "run"), "[The program exited normally]\n")

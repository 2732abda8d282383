"""`warpglass debug`: stopping, looking and stepping, both ways."""

import random
import re
import unittest

from debugger_answers import answers
from debugging import Debugger, at, line_of, stopped
from harness import HERE, WARPGLASS, build, target, warpglass

# Where cuda-gdb 13.2 has no answer or a wrong one, and what is right. It takes `floor` for the function, knows kSide
# only as the host's, and shows two parameters with an upper word that is no longer in its register.
NOT_AS_CUDA_GDB = {
    "4: floor": "-1.5",
    "2: a[row * kSide]@4": 'No symbol "kSide" in current context.',
    "10: c[row * kSide + column]": 'No symbol "kSide" in current context.',
    "9: b = 4701393209337577472": "<not live here>",
    "9: h = 8589934567": "<not live here>",
}


class AsOnACard(unittest.TestCase):
    def test_variables_are_those_that_cuda_gdb_showed(self):
        for source in sorted((HERE / "debugged").glob("*.cu")):
            with self.subTest(source.name):
                expected = source.with_suffix(".h200.txt").read_text().splitlines()
                self.assertEqual({line.split(":")[0] for line in expected}, {str(stop) for stop in range(1, 11)})
                for start, right in NOT_AS_CUDA_GDB.items():
                    expected = [
                        f"{start.split(' = ')[0]} = {right}" if line.startswith(start) else line for line in expected
                    ]
                self.assertEqual(answers(source, build(source, target(90), "-G"), [WARPGLASS, "debug"]), expected)

    def test_other_architectures_show_the_same(self):
        source = HERE / "debugged" / "structures.cu"
        expected = answers(source, build(source, target(90), "-G"), [WARPGLASS, "debug"])
        for architecture in (75, 120):
            with self.subTest(architecture):
                self.assertEqual(
                    answers(source, build(source, target(architecture), "-G"), [WARPGLASS, "debug"]), expected
                )


def state_of(debugger):
    """Every register of the thread, some of each lane of its warp, and all the memory that the kernel has."""
    questions = ["cuda", "backtrace", "info cuda warps", "info registers all", "lanes $R0", "lanes $R5", "lanes $P0"]
    # The buffers are the first two values of the history, which hold in any frame.
    questions += ["x/640xw $1", "x/1xw $2", "x/320xw $shared", "x/256xw (@local int*)0xfff9c0"]
    return [debugger(question) for question in questions]


class Backwards(unittest.TestCase):
    def test_steps_back_restore_every_register_and_byte(self):
        for seed in range(6):
            choose = random.Random(seed)
            with self.subTest(seed=seed), Debugger(stopped(["-lineinfo", "-G"][seed % 2]), "busy") as debugger:
                thread = f"blockIdx.x == {choose.randrange(2)} && threadIdx.x == {choose.randrange(320)}"
                debugger(f"tbreak {at('share')} if {thread}", "run", "set print elements unlimited")
                debugger("print data", "print counter")
                states, strides = [state_of(debugger)], [choose.randrange(1, 25) for _ in range(8)]
                for stride in strides:
                    debugger(f"stepi {stride}")
                    states.append(state_of(debugger))
                self.assertEqual(len({tuple(state) for state in states}), len(states))
                self.assertNotIn("There is no", "".join(states[-1]))
                for stride, state in zip(reversed(strides), reversed(states[:-1])):
                    debugger(f"reverse-stepi {stride}")
                    self.assertEqual(state_of(debugger), state)
                debugger(f"stepi {sum(strides)}")
                self.assertEqual(state_of(debugger), states[-1])
                self.assertIn(
                    warpglass("run", "--threads", 1, stopped(["-lineinfo", "-G"][seed % 2]), "busy").stdout,
                    debugger("continue"),
                )

    def test_lines_are_retraced(self):
        for flag, forward, back in (
            ("-G", "step", "reverse-step"),
            ("-G", "next", "reverse-next"),
            ("-lineinfo", "next", "reverse-next"),
        ):
            with self.subTest(flag=flag, forward=forward), Debugger(stopped(flag), "busy") as debugger:
                debugger(f"tbreak {at('share')} if threadIdx.x == 290", "run", "next")
                places = [debugger("info registers")]
                for _ in range(14):
                    debugger(forward)
                    places.append(debugger("info registers"))
                for place in reversed(places[:-1]):
                    debugger(back)
                    self.assertEqual(debugger("info registers"), place)

    def test_a_long_launch_is_gone_through_both_ways(self):
        with Debugger(stopped(), "busy", 1500) as debugger:
            debugger(
                f"break {at('store')} if blockIdx.x == 1", "run", f"break {at('load')} if threadIdx.x == 9", "delete 1"
            )
            count = debugger.value("*counter")
            self.assertIn("block (1,0,0), thread (9,0,0)", debugger("reverse-continue"))
            self.assertIn("block (0,0,0), thread (9,0,0)", debugger("reverse-continue"))
            self.assertEqual(debugger.value("*counter"), "0")
            self.assertIn("start of the launch", debugger("reverse-continue"))
            debugger("delete", f"break {at('store')} if blockIdx.x == 1", "continue")
            self.assertEqual(debugger.value("*counter"), count)

    def test_a_short_history_says_where_it_ends(self):
        with Debugger("--history", 0, stopped(), "busy", 1500) as debugger:
            debugger("catch end", "run")
            self.assertIn("older than the history", debugger("reverse-continue"))
            self.assertIn("older than the history", debugger("finish", "why data[0]"))

    def test_what_was_printed_and_allocated_is_not_done_again(self):
        with Debugger(stopped(), "talk") as debugger:
            debugger("catch end", "run", f"break {at('talked')}", "reverse-continue")
            self.assertEqual(debugger.value("data[1]"), "1")
            self.assertIn("has ended", debugger("continue"))
            self.assertEqual(debugger("continue").count("thread 1 has 41"), 1)


class Stops(unittest.TestCase):
    def test_a_line_of_optimised_code_is_met_once_in_each_pass(self):
        with Debugger(stopped(), "busy") as debugger:
            debugger(f"break {at('gather')} if blockIdx.x == 1 && threadIdx.x == 70", "run")
            self.assertEqual(debugger.value("tile[103]"), "423")
            debugger("ignore 1 100", "continue")
            self.assertRegex(debugger("info breakpoints"), r"breakpoint +y +3 ")

    def test_functions_are_stopped_in_with_their_callers(self):
        for flag in "-lineinfo", "-G":
            with self.subTest(flag), Debugger(stopped(flag), "busy") as debugger:
                debugger("tbreak collatz", "run")
                self.assertRegex(
                    debugger("backtrace"),
                    rf"#0 +collatz .*\n#1 +busy<<<\(2,1,1\),\(320,1,1\)>>> \(data=0x\w+, .*=3\) at {at('call')}",
                )
                self.assertIn("busy<<<", debugger("finish"))
                debugger(f"tbreak {at('inlined')}", "continue")
                self.assertRegex(
                    debugger("backtrace"),
                    rf"#0 +mixed .* at {at('inlined')}\n#1 +busy.* at {at('mix')}\nLaunched from stopped.cu",
                )

    def test_faults_and_assertions_stop_at_their_thread(self):
        for name, mark, thread, cause in (
            ("stray", "fault", 5, "in no allocation"),
            ("doubt", "assert", 7, "!= 7` fails"),
            ("stuck", "stuck", 0, "on barrier 2"),
        ):
            for flag in "-lineinfo", "-G":
                with self.subTest(name=name, flag=flag), Debugger(stopped(flag), name) as debugger:
                    said = debugger("run")
                    for words in cause, f"thread ({thread},0,0)", at(mark):
                        self.assertIn(words, said)
                    self.assertEqual(debugger.value("data[threadIdx.x]"), str(thread))
                    self.assertIn("cannot go past", debugger("next"))
                    self.assertIn(cause, debugger("reverse-stepi", "continue"))
                    self.assertIn("The program exited", debugger("continue"))

    def test_brkpt_stops_and_goes_on(self):
        for flag in "-lineinfo", "-G":
            with self.subTest(flag), Debugger(stopped(flag), "hold") as debugger:
                self.assertRegex(debugger("run"), rf"(?s)thread \(3,0,0\).*__brkpt.*{at('brkpt')}")
                self.assertIn("cudaSuccess", debugger("continue"))

    def test_a_finding_stops_at_its_access(self):
        with Debugger("--check", stopped(), "race") as debugger:
            self.assertRegex(debugger("run"), r"(?s)shared-race.*race<<<")
            self.assertRegex(debugger("disassemble 0"), r"=> .* (STS|LDS)")
        self.assertEqual(warpglass("debug", "--check", "--batch", "-ex", "run", stopped(), "race").returncode, 1)

    def test_watchpoints_see_global_and_shared_memory_both_ways(self):
        with Debugger(stopped(), "busy") as debugger:
            debugger("tbreak busy", "run", "watch tile[40]", "rwatch data[330]")
            self.assertRegex(
                debugger("continue"), rf"(?s)thread \(40,0,0\).*tile\[40\], at {at('share')}.*New value = 40\n"
            )
            self.assertIn("Old value = 40\n", debugger("continue"))
            self.assertIn("New value = 40\n", debugger("reverse-continue"))
            self.assertEqual(debugger.value("tile[40]"), "40")
            self.assertRegex(debugger("delete 2", "continue"), r"(?s)block \(1,0,0\), thread \(10,0,0\).*Value = 330\n")

    def test_the_focus_goes_to_any_thread(self):
        with Debugger(stopped("-G"), "busy", 1) as debugger:
            debugger(f"tbreak {at('share')}", "run")
            for words, value in ("lane 9", 9), ("warp 2", 73), ("block 1 thread 300", 620), ("block (0, 0, 0)", 300):
                self.assertIn(at("share"), debugger(f"cuda {words}"))
                self.assertEqual(debugger.value("value"), str(value))
            self.assertIn("no such thread", debugger("cuda block 2"))
            self.assertEqual(debugger("lanes i / 16"), "lanes 0-15:  18\nlanes 16-31: 19\n")

    def test_expressions_follow_c(self):
        with Debugger(stopped(), "busy") as debugger:
            self.assertEqual(debugger.value("-7 / 2 + (3 > 2) * 0x10"), "13")
            debugger("tbreak busy", "run")
            for expression, value in {
                "data[2]@3": "{2, 3, 4}",
                "*(short*)(data + 3)@2": "{3, 0}",
                "&data[5] - data": "5",
                "1.f / rounds": "0.333333343",
                "-1 < 1u": "false",
                "(unsigned char)300 << 1": "88",
                "sizeof(tile) / sizeof(float4)": "80",
                "rounds == 3 ? 'a' : 0": "97",
                "isnan(0.0 / data[0])": "true",
                "*(__half*)&data[1]": "5.9605e-08",
                "/x blockDim": "{x = 0x140, y = 0x1, z = 0x1}",
            }.items():
                self.assertEqual(debugger.value(expression), value, expression)


class BadInput(unittest.TestCase):
    def test_it_is_named_and_ends_nothing(self):
        with Debugger(stopped("-G"), "busy") as debugger:
            for command, words in {
                "next": "not being run",
                "brake 3": 'no command "brake"',
                "re": "may be reverse-continue",
                f"break {at('host')}": "has no device code",
                "break stopped.cu:9999": "has no device code",
                "break main": "host's code",
                "break busy if (": "syntax error",
                f"break {line_of('@load') - 1}": f"has no code, so line {line_of('@load')} takes",
                "run": "Breakpoint 1",
                "print value": "<not live here>",
                "print value + 1": "value is not live here",
                "print nothing": 'No symbol "nothing"',
                "print i = 3": "cannot be changed",
                "print *(int*)8": "no memory",
                "print 1 / 0": "divides by zero",
                "print " + "(" * 5000: "too long",
                "watch i": "Only memory",
                "why i + 1": "not a computed value",
                "delete 7": "no breakpoint 7",
                "break other.cu:3": "pending",
                "disable 1": "",
                "continue": "Breakpoint 2 was never set",
            }.items():
                self.assertIn(words, debugger(command), command)

    def test_mistyped_commands_end_nothing(self):
        choose = random.Random(1)
        commands = ["print", "x", "lanes", "why", "ptype", "list", "frame", "cuda", "info", "break", "watch", "display"]
        words = [*commands, "data", "tile", "i", "$R3", "$", "#1", "/x", "/4gf"]
        words += [*"()[]*&@.,:'-+<?0", "1e", "99999999999999999999", "float", "block", "\x1b", "é", "->", "sizeof"]
        with Debugger(stopped("-G"), "busy") as debugger:
            debugger(f"tbreak {at('store')}", "run")
            for _ in range(1500):
                said = debugger(" ".join([choose.choice(commands), *choose.choices(words, k=choose.randrange(5))]))
                self.assertNotIn("\x1b", said)
            self.assertEqual(debugger.value("rounds"), "3")

    def test_a_batch_has_the_status_of_what_happened(self):
        def status(name, *commands):
            return warpglass(
                "debug", "--batch", *(word for each in commands for word in ("-ex", each)), stopped(), name
            ).returncode

        self.assertEqual(status("busy", "run"), 0)
        self.assertEqual(status("stray", "run"), 1)
        self.assertEqual(status("busy", "print nothing", "run"), 2)


def entries_in(answer):
    """Each entry's line, with what is said of it."""
    return {int(line): words for line, words in re.findall(r"(?ms)^#\d+ +\w+\.cu:(\d+) (.*?)(?=^#|\Z)", answer)}


class Why(unittest.TestCase):
    PLANTED = HERE / "planted.cu"

    def test_it_leads_from_a_wrong_result_to_the_planted_line(self):
        for name, kernel, result, words in [
            ("shuffles", "reduce", "*total", "FADD"),
            ("index", "transpose", "y[35]", "47, by block (0,0,0) thread (2,3,0)"),
            ("launches", "smooth", "y[70]", "centred[70] = 199.5, by block (1,0,0) thread (6,0,0) in centre, launch 1"),
            ("tensor_cores", "product", "y[19]", "b[3] = inf"),
            ("atomics", "accumulate", "*total", "x[255] = 256"),
        ]:
            with self.subTest(name), Debugger(build(self.PLANTED, target(90), "-lineinfo", "-g"), name) as debugger:
                entries = entries_in(debugger(f"catch end {kernel}", "run", f"why {result}"))
                self.assertIn(words, entries[line_of(f"planted: {name}", self.PLANTED)])
                self.assertIn("copied from the host", entries[line_of("the input", self.PLANTED)])
                self.assertLess(len(entries), 10)

    def test_a_step_can_be_visited_and_asked_about(self):
        with Debugger(stopped(), "swap") as debugger:
            self.assertIn(
                "own = 103, by block (3,0,0)", entries_in(debugger("catch end", "run", "why data[2]"))[line_of("@own")]
            )
            self.assertRegex(debugger("visit 2"), r"(?s)block \(3,0,0\).*STS")
            self.assertEqual(list(entries_in(debugger("why #2"))), [line_of("@own")])

    def test_it_says_what_no_kernel_wrote(self):
        for name, words in ("fresh", "UNINITIALISED"), ("managed", "data[3] = 21 (the host wrote it)"):
            with self.subTest(name), Debugger(stopped(), name) as debugger:
                self.assertIn(words, debugger("catch end", "run", "continue", "why data[3]"))

"""How often an empty cache starts nvdisasm, and what a terminal shows of long work."""

import os
import pty
import shlex
import subprocess
import termios
import unittest
from contextlib import suppress

from harness import HERE, NVDISASM, WARPGLASS, InFolder, build, scenarios, warpglass

SOURCE = HERE / "first_run.cu"


def module(salt, *flags):
    return build(SOURCE, "--cubin", "-arch=sm_90", f"-DSALT={salt}", *flags)


class Case(InFolder):
    def setUp(self):
        super().setUp()
        self.log = self.write("starts", "")

    def cold(self, before=":"):
        """The variables for this test's own cache, and an nvdisasm that runs `before` first."""
        tool = self.script("nvdisasm", f'echo >>{self.log}\n{before}\nexec {shlex.quote(NVDISASM)} "$@"')
        return {"WARPGLASS_NVDISASM": tool, "WARPGLASS_CACHE": str(self.folder / "cache")}


class Decoding(Case):
    def launch(self, ending, *modules, options=(), before=":"):
        """What the program prints, and how often nvdisasm has started so far."""
        command = ["run", "--gpu", "h100", "--timeout", 100, *options, build(SOURCE), ending, *modules]
        self.done = warpglass(*command, **self.cold(before))
        return self.done.stdout, len(self.log.read_text())

    def test_modules_share_one_start_and_each_is_then_cached_by_itself(self):
        self.assertEqual(self.launch("wait", module(1), module(10), module(100)), ("cudaSuccess 333\n", 1))
        self.assertEqual(self.launch("wait", module(100), module(10)), ("cudaSuccess 330\n", 1))

    def test_so_they_do_under_a_shuffled_schedule(self):
        printed = self.launch("wait", module(1), module(10), options=["--schedule", 7])
        self.assertEqual(printed, ("cudaSuccess 33\n", 1))

    def test_a_launch_returns_before_its_code_is_decoded(self):
        returned = self.folder / "returned"
        printed = self.launch(returned, module(1), before=f"until [ -e {returned} ]; do sleep 0.05; done")
        self.assertEqual(printed, ("cudaSuccess 3\n", 1))

    def test_a_host_that_never_waits_gets_its_results(self):
        self.assertEqual(self.launch("spin", module(1)), ("cudaSuccess 3\n", 1))
        self.assertEqual(self.launch("poll", module(10)), ("cudaSuccess 30\n", 2))

    def test_code_that_holds_addresses_is_cached_for_any_address(self):
        first, second = module(1, "-G"), module(10, "-G")
        printed, starts = self.launch("wait", first, second)
        self.assertEqual(printed, "cudaSuccess 33\n")
        self.assertEqual(self.launch("wait", second, first, second), ("cudaSuccess 63\n", starts))

    def test_sass_lists_the_kernels_of_a_module_together_as_it_would_each_alone(self):
        together = warpglass("sass", scenarios(), **self.cold()).stdout
        self.assertEqual(len(self.log.read_text()), 1)
        alone = warpglass("sass", scenarios(), "wait_for", WARPGLASS_CACHE=str(self.folder / "other")).stdout
        self.assertIn("BRA", alone)
        self.assertIn(alone, together)
        self.assertNotIn(".L_x_", warpglass("sass", module(1, "-G")).stdout)  # Their numbers vary with the company.

    def test_corrupt_code_is_named_with_its_own_offset(self):
        good = module(1).read_bytes()
        first_instruction = good.index(bytes.fromhex("827b01ff"))  # It loads the stack pointer.
        corrupt = self.folder / "corrupt.cubin"
        corrupt.write_bytes(good[: first_instruction + 16] + b"\xff" * 16 + good[first_instruction + 32 :])
        self.launch("wait", module(10), corrupt)
        self.assertEqual(self.done.returncode, 125)
        self.assertRegex(self.done.stderr, r"cannot decode the sm_90 code of add_salt(.|\n)*address\s+0x10\b")


class Progress(Case):
    def on_terminal(self, *arguments, **variables):
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 100))
        environment = os.environ | {"TERM": "xterm", "CI": ""} | variables
        shown = b""
        with subprocess.Popen([WARPGLASS, *arguments], stdout=theirs, stderr=theirs, env=environment):
            os.close(theirs)
            with suppress(OSError):  # At the end.
                while more := os.read(ours, 4096):
                    shown += more
        os.close(ours)
        return shown.decode()

    def test_short_launches_show_in_the_last_row_which_is_then_given_back(self):
        shown = self.on_terminal("run", "--gpu", "h100", build(SOURCE), "repeat", module(1))
        self.assertRegex(shown, r"\x1b\[1;23r\x1b\[24;1Hwarpglass: \(\d+ s\) [\d,]+ operations done")
        self.assertGreater(shown.rindex("\x1b[r"), shown.rindex("\x1b[1;23r"))

    def test_the_commands_own_work_shows_and_is_erased_before_the_report(self):
        shown = self.on_terminal("sass", module(1), **self.cold("sleep 1.5"))
        progress, report = shown.rsplit("\x1b[K", 1)
        self.assertIn("listing kernel 1 of 1", progress)
        self.assertIn("add_salt", report.splitlines()[0])

    def test_a_log_gets_none_of_it(self):
        self.assertEqual(warpglass("sass", module(1), **self.cold("sleep 1.5")).stderr, "")
        self.assertNotIn("\x1b", self.on_terminal("sass", module(10), CI="true", **self.cold("sleep 1.5")))


if __name__ == "__main__":
    unittest.main()

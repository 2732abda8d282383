"""The command line: its messages, reports and exit statuses."""

import json
import unittest

from harness import ROOT, InFolder, reporting, scenarios, warpglass


class Usage(unittest.TestCase):
    def test_bad_input_gets_one_message_and_status_2(self):
        for arguments, part in [
            ([], "no command"),
            (["fly"], "fly"),
            (["run"], "no program"),
            (["run", "--gpu", "h1000", "true"], "unknown GPU 'h1000'"),
            (["run", "--gpu", "\x1b[2J", "true"], "\\x1b[2J"),
            (["run", "--gpu", "./absent.toml", "true"], "absent.toml"),
            (["run", "--threads", "0", "true"], "--threads"),
            (["run", "--json", "/absent/report.json", "true"], "cannot write"),
            (["run", "./absent"], "cannot run ./absent"),
            (["run", "absent.cu"], "cannot read absent.cu"),
        ]:
            with self.subTest(arguments):
                done = warpglass(*arguments)
                self.assertEqual((done.returncode, done.stdout, done.stderr.count("warpglass: ")), (2, "", 1))
                for wanted in [part, "cause:", "remedy:"]:
                    self.assertIn(wanted, done.stderr)

    def test_a_missing_tool_stops_the_run(self):
        done = warpglass("run", scenarios(), "clock", WARPGLASS_NVDISASM="/absent")
        self.assertEqual(done.returncode, 125)
        self.assertIn("nvidia-cuda-nvdisasm", done.stderr)

    def test_the_program_keeps_its_arguments_and_status(self):
        done = warpglass("run", "sh", "-c", 'echo "$@"; exit 7', "sh", "--gpu", "--help")
        self.assertEqual((done.stdout, done.stderr, done.returncode), ("--gpu --help\n", "", 7))

    def test_a_parent_cannot_swallow_its_childs_stop(self):
        done, report = reporting("run", "sh", "-c", '"$0" unknown_call 2>/dev/null; exit 0', scenarios())
        self.assertEqual(done.returncode, 125)
        self.assertIn("unknown_call", done.stderr)
        self.assertEqual((report["schema"], report["exit_status"], report["messages"][0]["kind"]), (1, 125, "stop"))


class Gpus(InFolder):
    def test_lists_every_profile(self):
        listed = [line.split()[0] for line in warpglass("gpus").stdout.splitlines()[1:]]
        self.assertCountEqual(listed, [path.stem for path in (ROOT / "src/machine/gpus/profiles").glob("*.toml")])

    def test_a_profile_file_is_a_gpu(self):
        profile, report = self.write("small.toml", 'base = "h100"\nsm_count = 2\n'), self.folder / "gpus.json"
        warpglass("gpus", "--json", report, profile)
        self.assertEqual(warpglass("gpus", "--json", "-", profile).stdout, report.read_text())
        self.assertEqual(json.loads(report.read_text())["gpus"][0]["sm_count"], 2)
        self.assertEqual(warpglass("run", "--gpu", profile, scenarios(), "last_block").stdout, "cudaSuccess 42\n")


class Examples(unittest.TestCase):
    def output(self, name, *options):
        done = warpglass("run", *options, ROOT / "examples" / f"{name}.cu")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def milliseconds(self, *arguments):
        return [float(line.split()[-2]) for line in self.output(*arguments).splitlines()]

    def test_arithmetic(self):
        self.assertEqual(self.output("vector_add", "--gpu", "t4"), "1048576 of 1048576 sums are right\n")
        self.assertIn("1048576 match one rounding", self.output("saxpy"))
        self.assertRegex(self.output("mandelbrot", "--gpu", "RTX 5090"), r"(?s)@{20}.*drawn on NVIDIA GeForce RTX 5090")

    def test_simulated_time_shows_overlap(self):
        one, four, pageable = self.milliseconds("stream_overlap", "--threads", 1)
        self.assertTrue(four < one < pageable, (one, four, pageable))

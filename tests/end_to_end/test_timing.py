"""profile, trace and explain, as their users run them."""

import json
import re
import shutil
import signal
import subprocess
import sys
from urllib.parse import unquote

from harness import (
    BUILD,
    HERE,
    NVCC,
    PROGRAMS,
    ROOT,
    WARPGLASS,
    InFolder,
    build,
    full_size,
    line_with,
    target,
    warpglass,
)

DURATION = "gpu__time_duration.sum"
SOURCE = HERE / "timed.cu"
COMMANDS = ("profile", "trace", "explain")
HOSTILE = "</script><img src=x onerror=\"document.title='run'\">\x1b[31m"
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


def timed():
    return build(SOURCE, target(90), "-lineinfo")


class Case(InFolder):
    def report(self, command, *arguments, status=0):
        path = self.folder / "report.json"
        self.done = warpglass(command, "--json", path, *arguments)
        self.assertEqual(self.done.returncode, status, self.done.stderr)
        return json.loads(path.read_text())

    def metrics(self, *arguments):
        return [launch["metrics"] for launch in self.report("profile", *arguments)["launches"]]


class Profile(Case):
    def test_counts_follow_from_the_addresses(self):
        warps = 1056 * 8
        for stride, sectors in ((1, 4), (2, 8), (16, 32)):
            metrics = self.metrics("--launch-count", 1, timed(), "strided", stride)[0]
            self.assertEqual(metrics["l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"], warps)
            self.assertEqual(metrics["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"], sectors * warps)
            self.assertEqual(metrics["l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"], 4 * warps)

    def test_a_second_launch_finds_l2_warm_unless_asked_and_events_read_the_model(self):
        first, second = self.metrics(timed(), "strided", 16)
        self.assertEqual((first["dram__bytes_read.sum"], second["dram__bytes_read.sum"]), (1056 * 256 * 64, 0))
        self.assertLess(second[DURATION], first[DURATION])
        self.assertAlmostEqual(float(self.done.stdout.split()[1]) * 1e6, second[DURATION], delta=3100)
        first, second = self.metrics("--cold", timed(), "strided", 16)
        self.assertEqual(first["dram__bytes_read.sum"], second["dram__bytes_read.sum"])

    def test_each_bottleneck_is_named_at_its_line(self):
        launches = self.report("profile", timed(), "bottlenecks")["launches"]
        self.assertEqual(
            {launch["kernel"]: launch["bottleneck"]["kind"] for launch in launches},
            {
                "banks<32>": "bank-conflicts",
                "arithmetic<double>": "fp64",
                "arithmetic<float>": "small-grid",
                "contended": "atomics",
                "nothing": "launch",
            },
        )
        self.assertIn(f"It shows most at timed.cu:{line_with(SOURCE, 'The conflict')}", self.done.stderr)
        launch = self.report("profile", "--cold", timed(), "strided", 16)["launches"][0]
        self.assertEqual(launch["bottleneck"]["kind"], "uncoalesced")
        worst = max(launch["lines"], key=lambda line: line["stalls"].get("long_scoreboard", 0))
        self.assertEqual(worst["line"], line_with(SOURCE, "The strided load"))

    def test_a_spin_is_replayed_as_a_wait(self):
        few, many = (self.metrics(timed(), "meet", rounds)[0][DURATION] for rounds in (4, 12))
        self.assertTrue(500 < (many - few) / 8 < 3000, "a grid barrier takes a few trips to L2")

    def test_launches_are_chosen_by_name_and_number(self):
        launches = self.report(
            "profile",
            "--kernel",
            "arith",
            "--kernel",
            "nothing",
            "--launch-skip",
            1,
            "--launch-count",
            1,
            timed(),
            "bottlenecks",
        )["launches"]
        self.assertEqual([(launch["kernel"], launch["number"]) for launch in launches], [("arithmetic<float>", 2)])
        self.assertEqual(self.metrics("--kernel", "absent", timed(), "many"), [])
        self.assertIn("no launch that matches", self.done.stderr)

    def test_the_gate_passes_the_same_run_exactly_and_fails_a_slower_one(self):
        baseline = self.folder / "baseline.json"
        self.report("profile", "--save-baseline", baseline, timed(), "strided", 1)
        self.report("profile", "--baseline", baseline, "--tolerance", 0, timed(), "strided", 1)
        gate = self.report("profile", "--baseline", baseline, timed(), "strided", 8, status=1)["baseline"]
        self.assertEqual(
            [(row["kernel"], row["verdict"]) for row in gate["kernels"]], [("strided", "slower"), (None, "slower")]
        )
        self.report("profile", "--baseline", baseline, "true", status=1)
        self.assertIn("none of the baseline's kernels ran", self.done.stderr)
        self.assertIn("leave out --cold", warpglass("profile", "--cold", "--baseline", baseline, "true").stderr)
        self.assertIn(
            "a report from --json", warpglass("profile", "--baseline", self.folder / "report.json", "true").stderr
        )
        saved = baseline.read_text()
        self.report("profile", "--save-baseline", baseline, timed(), "fault", status=1)
        self.assertEqual(baseline.read_text(), saved)

    def test_reports_say_whether_the_gpu_was_calibrated(self):
        for gpu, architecture, calibrated in (("h200", 90, True), ("a100", 80, False)):
            report = self.report("profile", "--gpu", gpu, build(SOURCE, target(architecture), "-lineinfo"), "many")
            self.assertEqual(report["gpus"][0]["calibrated"], calibrated)
            self.assertEqual("were not calibrated" in self.done.stderr, not calibrated)

    @full_size
    def test_the_model_stays_near_the_recorded_card(self):
        command = [sys.executable, ROOT / "benchmarks" / "accuracy.py", "score", "development", "applications"]
        options = ["--nvcc", NVCC, "--warpglass", WARPGLASS, "--programs", BUILD / "accuracy"]
        output = subprocess.run([*command, *options], check=True, stdout=subprocess.PIPE, text=True).stdout
        mean, worst = map(float, re.search(r"mean (\S+)%.*worst (\S+)%", output).groups())
        self.assertTrue(mean < 10 and worst < 30, output)


class Trace(Case):
    def event_pairs(self, *arguments):
        return [window for window in self.report("trace", *arguments)["windows"] if window["kind"] == "events"]

    @full_size
    def test_stream_overlap_gets_the_cards_order_and_a_cause_for_each(self):
        _, one, four, pageable = self.event_pairs(build(PROGRAMS / "classics" / "stream_overlap.cu", target(90)))
        self.assertEqual(self.done.stdout, (PROGRAMS / "classics" / "h100" / "stream_overlap.txt").read_text())
        self.assertEqual(
            [window["obstacles"][0]["kind"] for window in (one, four, pageable)],
            ["one-stream", "busy-link", "pageable-memory"],
        )
        self.assertTrue(four["duration_ns"] < one["duration_ns"] < pageable["duration_ns"] / 4)
        self.assertEqual(one["overlapped_ns"], 0)
        self.assertGreater(four["overlapped_ns"], four["duration_ns"] / 2)
        self.assertIn(f"pinned_4_ms {four['duration_ns'] / 1e6:.3f}", self.done.stderr)

    def test_other_obstacles_and_missing_synchronisation(self):
        whole, together, default, waiting, full, elsewhere, *_ = self.report("trace", timed(), "obstacles")["windows"]
        self.assertLess(together["duration_ns"], waiting["duration_ns"] / 2)
        self.assertEqual(
            [window["obstacles"][0]["kind"] for window in (default, waiting, full)],
            ["default-stream", "synchronising-call", "full-gpu"],
        )
        self.assertEqual([window["warnings"] for window in (together, default, waiting, full)], [[]] * 4)
        self.assertEqual([warning["kind"] for warning in elsewhere["warnings"]], ["no-synchronisation"])
        self.assertIn("before the second has happened", whole["warnings"][0]["message"])

    @full_size
    def test_only_the_first_launch_is_said_to_hold_the_jit(self):
        first, *later = self.event_pairs(
            "--gpu", "h100", build(PROGRAMS / "classics" / "first_launch.cu", "-arch=sm_75")
        )
        self.assertEqual([warning["kind"] for warning in first["warnings"]], ["jit", "first-load"])
        self.assertEqual([window["warnings"] for window in later], [[]] * 11)

    def test_nvtx_ranges_nest_and_their_text_stays_text(self):
        if warpglass("run", timed(), "ranges", "x").returncode == 77:
            self.skipTest("this toolkit has no NVTX headers")
        report = self.report("trace", timed(), "ranges", HOSTILE)
        self.assertNotIn("\x1b", self.done.stderr)
        outer, inner, mark = (event for event in report["traceEvents"] if event.get("cat") == "nvtx")
        self.assertEqual([outer["name"], inner["name"], mark["name"]], [HOSTILE, "inner é", "mark"])
        self.assertTrue(outer["ts"] <= inner["ts"] and inner["dur"] < outer["dur"] and mark["dur"] == 0)
        warned = {
            window["name"]
            for window in report["windows"]
            if any(w["kind"] == "no-synchronisation" for w in window["warnings"])
        }
        self.assertEqual(warned, {"inner é"})
        self.assertIn("cudaDeviceSynchronize", {event["name"] for event in report["traceEvents"]})


class Explain(Case):
    def test_the_stages_hold_what_the_launch_really_did(self):
        report = self.report("explain", "--cold", "--launch-skip", 1, timed(), "strided", 2)
        stages = {stage["id"]: stage for stage in report["stages"]}
        self.assertEqual(report["launch"]["number"], 1)
        self.assertEqual(stages["compiler"]["tables"][0][1][::4], ["sm_90", "chosen"])
        self.assertIn("already on the GPU", stages["loading"]["paragraphs"][1])
        _, _, source, stride, factor = stages["parameters"]["tables"][0]
        self.assertEqual([stride[3], factor[3]], ["0x2 (2)", "0x3fc00000 (1.5 as a float)"])
        fields = {name: value for _, value, name in stages["qmd"]["tables"][0]}
        self.assertEqual([fields["grid x"], fields["block x"]], ["1056", "256"])
        _, low, high = stages["load"]["tables"][0]
        self.assertEqual([low[:4], low[5], high[1]], [[source[3], "0-15", "0-3", "0-3"], "0-3", "16-31"])
        self.assertEqual(len(report["blocks"]), 1056)
        self.assertIn("moved 1.0 MiB", stages["completion"]["paragraphs"][-1])
        self.assertIn("ioctl", self.done.stderr)


class BadInput(Case):
    def test_a_run_that_does_nothing_or_ends_badly_is_still_reported(self):
        for command in COMMANDS:
            self.assertEqual(self.report(command, "false", status=1)["exit_status"], 1)
            for ending in (signal.SIGSEGV, signal.SIGTERM):
                report = self.report(command, timed(), "crash", int(ending), status=128 + ending)
                self.assertIn('"nothing"', json.dumps(report))
        self.assertEqual(
            [launch["complete"] for launch in self.report("profile", timed(), "fault")["launches"]], [True, False]
        )
        self.assertFalse(self.report("explain", "--kernel", "strided", timed(), "fault")["launch"]["complete"])

    def test_many_launches_give_a_bounded_report(self):
        report = self.report("profile", timed(), "many", 3000)
        self.assertEqual(
            (len(report["launches"]), report["launches_left_out"], report["kernels"][0]["launches"]), (1000, 2000, 3000)
        )
        self.assertGreater(self.report("trace", timed(), "many", 51_000)["events_left_out"], 0)
        self.assertLess(len(self.done.stderr), 2000)

    def test_a_bad_output_is_refused_before_the_run(self):
        same = self.folder / "same"
        for command in COMMANDS:
            for options in (
                ["--html", self.folder / "absent" / "page"],
                ["--json", self.folder],
                ["--json", same, "--html", same],
            ):
                done = warpglass(command, *options, "echo", "ran")
                self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)


class Page(Case):
    """Each probe is a script that uses the page as a reader would, and gives back what it then sees."""

    def seen(self, command, probe, *arguments):
        page = self.folder / "page.html"
        warpglass(command, "--html", page, timed(), *arguments, HOSTILE)
        content = page.read_text()
        self.assertEqual((content.count("</script>"), content.count("<img")), (2, 0))
        if BROWSER is None:
            self.skipTest("there is no Chromium to open the page in")
        script = f"""const all = (selector) => [...document.querySelectorAll(selector)];
            const press = (label) => all('button').find((button) => button.textContent.includes(label)).click();
            const seen = () => [all('h1')[0].textContent, all('img').length, (() => {{ {probe} }})()];
            setTimeout(() => document.body.dataset.seen = encodeURIComponent(JSON.stringify(seen())), 50);"""
        page.write_text(f"{content}<script>{script}</script>")
        options = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--virtual-time-budget=1000",
            f"--user-data-dir={self.folder}/browser",
        ]
        shown = subprocess.run(
            [BROWSER, *options, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=120
        ).stdout
        heading, images, result = json.loads(unquote(re.search(r'data-seen="([^"]*)"', shown).group(1)))
        self.assertTrue(heading.endswith(HOSTILE) and images == 0)
        return result

    def test_profile_steps_through_the_schedule_and_links_sass_to_source(self):
        probe = """const before = all('.readout')[0].textContent; press('Step');
            all('.beside .scroll:last-child tbody tr').find((row) => row.textContent.includes('LDG')).click();
            const stepped = before !== all('.readout')[0].textContent;
            return [stepped, all('.beside .chosen')[0].textContent, all('svg circle').length];"""
        stepped, line, points = self.seen("profile", probe, "strided", 4)
        self.assertTrue(stepped and "The strided load" in line and points == 1)

    def test_trace_zooms(self):
        probe = """const span = () => all('canvas')[0].dataset.to - all('canvas')[0].dataset.from;
            press('Whole'); const before = span(); press('Zoom in'); return span() / before;"""
        self.assertAlmostEqual(self.seen("trace", probe, "strided", 1), 0.5)

    def test_explain_draws_every_stage(self):
        self.assertEqual(
            self.seen("explain", "return [all('.stage').length, all('#blocks rect').length];", "strided", 1),
            [11, 16 * 8],
        )

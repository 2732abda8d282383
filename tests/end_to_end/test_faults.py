"""A host in trouble. Each case ends with the right result or a clear error, and never with a false success."""

import os
import resource
import shlex
import subprocess
import unittest
from pathlib import Path

from harness import (
    BUILD,
    HERE,
    NVDISASM,
    SANITIZED,
    WARPGLASS,
    InFolder,
    build,
    line_with,
    reporting,
    target,
    warpglass,
)

RIGHT = "cudaSuccess 49\n"
MIB = 1 << 20


def troubled():
    return build(HERE / "troubled.cu", target(90), target(90, "compute"), "-lineinfo")


def setUpModule():
    global MOCK
    MOCK = BUILD / "tests" / "built" / "host_faults.so"
    troubled()
    subprocess.run(["cc", "-shared", "-fPIC", HERE / "host_faults.c", "-o", MOCK], check=True)


def in_trouble(*arguments, **variables):
    return warpglass(*arguments, LD_PRELOAD=f"{os.environ.get('LD_PRELOAD', '')} {MOCK}", **variables)


def ignoring_status(scenario):
    return ["sh", "-c", f"{shlex.quote(str(troubled()))} {scenario}; true"]


class Case(InFolder):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "cache"

    def assert_right(self, done):
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, RIGHT, ""))

    def assert_stops(self, done, *parts):
        self.assertEqual(done.returncode, 125, done.stderr)
        for part in [*parts, "remedy:"]:
            self.assertIn(part, done.stderr)

    def jit(self, **variables):
        cold = {"WARPGLASS_CACHE": str(self.cache), "CUDA_FORCE_PTX_JIT": "1"}
        return in_trouble("run", troubled(), "square", **cold, **variables)

    def entries(self):
        return sorted(path for path in self.cache.rglob("*") if not path.is_dir())

    def tool(self, script):
        return self.script("tool", script)


class FullDisk(Case):
    def test_a_lost_record_fails_the_command_whatever_the_program_says(self):
        for command in ["check", "profile", "trace"]:
            for files in ["*/spool/*", "*.blob*"] if command != "trace" else ["*/spool/*"]:
                with self.subTest(command, files=files):
                    done = in_trouble(command, *ignoring_status("overrun"), FULL_FILES=files)
                    self.assert_stops(done, "No space left on device")

    def test_a_program_that_removes_the_spool_cannot_pass_a_check(self):
        script = f'{shlex.quote(str(troubled()))} overrun; rm -r "$WARPGLASS_SPOOL"'
        self.assert_stops(warpglass("check", "sh", "-c", script), "records of this run were lost")

    def test_a_damaged_record_cannot_pass_a_check(self):
        script = f'{shlex.quote(str(troubled()))} overrun; truncate -s -1 "$WARPGLASS_SPOOL"/*.frames'
        self.assert_stops(warpglass("check", "sh", "-c", script), "the check is incomplete")

    def test_a_run_with_nothing_to_report_needs_no_room(self):
        self.assert_right(in_trouble("run", troubled(), "square", FULL_FILES="*/spool/*"))

    def test_the_temporary_folder(self):
        self.assert_stops(self.jit(FULL_FILES="*/input.ptx"), "No space left on device")
        self.assert_stops(warpglass("run", "true", TMPDIR="/dev/null"), "set TMPDIR")
        done = in_trouble("compare", troubled(), troubled(), "square", FULL_FILES="*.content")
        self.assert_stops(done, "cannot keep a buffer")

    def test_a_report_that_does_not_fit_is_an_error(self):
        for command, option in [("run", "--json"), ("check", "--sarif"), ("trace", "--html")]:
            self.assert_stops(warpglass(command, option, "/dev/full", troubled(), "square"), "cannot write /dev/full")
        for arguments in [["gpus"], ["env"], ["audit", "--gpu", "h100", troubled()]]:
            with open("/dev/full", "w") as full:
                done = subprocess.run([WARPGLASS, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
            self.assert_stops(done, "No space left on device")

    def test_a_limit_on_files_leaves_no_half_report(self):
        report = self.folder / "gpus.json"
        script = 'ulimit -f 1; exec "$0" gpus --json "$1"'
        self.assert_stops(warpglass("-c", script, WARPGLASS, report, command="sh"), "File too large")
        self.assertEqual(report.read_text(), "")

    def test_a_baseline_survives_a_failed_save(self):
        baseline = self.write("baseline.json", "the old one")
        done = in_trouble("profile", "--save-baseline", baseline, troubled(), "square", FULL_FILES=f"{baseline}*")
        self.assert_stops(done, "No space left on device")
        self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["the old one"])


class Cache(Case):
    def test_one_that_takes_nothing_only_costs_time(self):
        for fault in ["FULL_FILES", "READ_ONLY"]:
            self.assert_right(self.jit(**{fault: f"{self.cache}/*"}))
            self.assertEqual(self.entries(), [])

    def test_sixteen_processes_fill_it_at_once_and_damage_is_repaired(self):
        script = f"for i in $(seq 16); do {shlex.quote(str(troubled()))} square & done; wait"
        done = warpglass("run", "sh", "-c", script, WARPGLASS_CACHE=str(self.cache), CUDA_FORCE_PTX_JIT="1")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, RIGHT * 16, ""))
        cubin, *listings = self.entries()
        good = [listing.read_bytes() for listing in listings]

        cubin.write_bytes(cubin.read_bytes()[:-100])
        for listing in listings:
            listing.write_bytes(listing.read_bytes().replace(b"IMAD", b"IADD"))
        self.assert_right(self.jit())
        self.assertEqual([listing.read_bytes() for listing in listings], good)
        cubin.unlink()
        os.mkfifo(cubin)
        self.assert_right(self.jit())


class Tools(Case):
    def test_one_that_dies_or_hangs_stops_the_run_and_leaves_nothing_in_the_cache(self):
        for script, cause in [
            ("echo warning >&2; kill -9 $$", "ended by a signal: Killed"),
            ("exec sleep 600", "still running after 1 s"),
            ("exit 1", "neither a result nor a message"),
            ("""for last; do :; done; printf '\\177ELF' >"$last" """, "no whole cubin"),
        ]:
            with self.subTest(script):
                self.assert_stops(self.jit(WARPGLASS_PTXAS=self.tool(script), WARPGLASS_TOOL_TIMEOUT="1"), cause)
                self.assertEqual(self.entries(), [])

    def test_half_a_listing_is_no_listing(self):
        for ending, cause in [("kill -9 $$", "ended by a signal"), ("exit 0", "stopped at offset 0x10")]:
            self.assert_stops(self.jit(WARPGLASS_NVDISASM=self.tool(f"echo '/*0000*/ EXIT ;'; {ending}")), cause)
            self.assertEqual([path.parent.name for path in self.entries()], ["jit"])

    def test_sass_keeps_a_whole_listing_and_no_other(self):
        calls, whole = self.folder / "calls", self.folder / "whole"
        real = shlex.quote(NVDISASM)
        tool = self.tool(f'echo >>{calls}; {real} "$@" | if [ -e {whole} ]; then cat; else head -n 20; fi')

        def sass(kernel):
            return warpglass("sass", troubled(), kernel, WARPGLASS_CACHE=str(self.cache), WARPGLASS_NVDISASM=tool)

        self.assertIn("cannot decode", sass("stuck").stderr)
        self.assertEqual(self.entries(), [])
        whole.touch()
        cold, warm = sass("stuck"), sass("stuck")
        self.assertIn("BAR.SYNC", cold.stdout)
        self.assertEqual((warm.returncode, warm.stdout, calls.read_text()), (0, cold.stdout, "\n" * 2))
        self.assertNotIn("BAR.SYNC", sass("square").stdout)

    def test_a_process_that_is_killed_in_a_kernel_cannot_pass_a_check(self):
        self.assert_stops(warpglass("check", *ignoring_status("killed")), "stuck(int volatile*) was still running")


class Container(Case):
    def contained(self, files, *arguments, **variables):
        files = {"cgroup": "0::/\n", "mountinfo": f"1 0 0:1 / {self.folder} rw - cgroup2 none rw\n", **files}
        for name, content in files.items():
            self.write(name, content)
        return in_trouble(*arguments, MOCK_PROC=str(self.folder), **variables)

    @unittest.skipIf(SANITIZED, "a sanitizer may have a thread of its own")
    def test_the_quota_sets_the_threads(self):
        quota = {"cpu.max": "50000 100000\n"}
        self.assertEqual(self.contained(quota, "run", troubled(), "threads").stdout, "cudaSuccess 1\n")
        self.assertEqual(self.contained(quota, "run", "--threads", 3, troubled(), "threads").stdout, "cudaSuccess 3\n")

    def test_memory_that_would_get_the_process_killed_is_refused(self):
        files = {"memory.max": f"{100 * MIB}\n", "memory.current": f"{90 * MIB}\n", "memory.swap.max": "0\n"}
        self.assert_stops(self.contained(files, "run", troubled(), "large"), "10 MiB are left of this container's 100")
        self.assert_right(self.contained(files, "run", troubled(), "large", WARPGLASS_MEMORY_CHECK="0"))

    def test_a_kill_for_want_of_memory_is_named(self):
        script = f"echo oom_kill 4 >{shlex.quote(str(self.folder))}/memory.events; kill -9 $$"
        done = self.contained({"memory.events": "oom_kill 3\n", "memory.max": f"{MIB}\n"}, "run", "sh", "-c", script)
        self.assertEqual(done.returncode, 137)
        self.assertRegex(done.stderr, r"for want of memory\s+cause: +this container may use 1 MiB")


@unittest.skipIf(SANITIZED, "a sanitizer needs all the addresses")
class Memory(Case):
    def limited(self, limit, size, *arguments):
        def lower():
            resource.setrlimit(limit, (size, size))

        return subprocess.run([WARPGLASS, *arguments], capture_output=True, text=True, timeout=300, preexec_fn=lower)

    def test_too_few_addresses(self):
        self.assert_stops(self.limited(resource.RLIMIT_AS, 4096 * MIB, "run", troubled(), "square"), "ulimit -v")

    def test_every_amount_of_memory_gives_the_result_or_an_error(self):
        for command in [["run", "--threads", "4"], ["check"], ["profile"]]:
            warpglass(*command, troubled(), "square")  # The tools need more than the simulator.
            outcomes = set()
            for size in [*range(16, 160, 12), 1024]:
                done = self.limited(resource.RLIMIT_DATA, size * MIB, *command, troubled(), "square")
                with self.subTest(command[0], mib=size):
                    if done.returncode == 127:  # The C library's own end, for a thread that finds no memory at all.
                        self.assertIn("cannot allocate memory", done.stderr)
                    elif done.returncode != 0:
                        self.assert_stops(done)
                    elif done.stdout != RIGHT:
                        self.assertNotIn("cudaSuccess", done.stdout)
                outcomes.add(done.stdout == RIGHT)
            self.assertEqual(outcomes, {False, True})


class Timeout(Case):
    def until_stuck(self, command, *program, signs=("waiting on barrier", "3 resident")):
        """On a busy machine, the first second may not reach the kernel."""
        for seconds in [1, 4, 16, 64]:
            done, report = reporting(command, "--timeout", seconds, *program)
            self.assertEqual(done.returncode, 124, done.stderr)
            if all(sign in done.stderr for sign in signs):
                break
        return done, report

    def line_of(self, marker):
        return line_with(HERE / "troubled.cu", marker)

    def test_it_names_where_each_warp_stood(self):
        done, report = self.until_stuck("run", "--threads", 3, troubled(), "stuck")
        self.assertEqual(done.stdout, "last words\n")
        self.assertIn("kernel stuck(int volatile*) had 1 of 4 blocks done, and 3 resident", done.stderr)
        self.assertRegex(
            done.stderr,
            r"warps 1-3 of block \(1, 0, 0\) and 6 warps of 2 other blocks: waiting on barrier 0, which 3 of 4 warps"
            rf" have reached\s+at `BAR.*troubled.cu:{self.line_of('THE BARRIER')}\)",
        )
        self.assertEqual((report["exit_status"], report["messages"][-1]["kind"]), (124, "stop"))
        waiting, *running = report["timeout"]["launches"][0]["places"]
        self.assertEqual((waiting["warps"], waiting["blocks"], waiting["first"]["warps"]), (9, 3, [1, 2, 3]))
        self.assertEqual({(each["waiting"], each["line"]) for each in running}, {(None, self.line_of("THE SPIN"))})
        self.assertEqual(sum(each["warps"] for each in running), 3)

    def test_the_blocks_of_a_gang_are_told_apart(self):
        done, _ = self.until_stuck("run", "--threads", 1, troubled(), "gang_spins", signs=["9 of 11"])
        self.assertIn("had 9 of 11 blocks done, and 2 resident", done.stderr)
        self.assertIn("warp 1 of block (5, 0, 0) and 2 warps of 1 other block", done.stderr)
        done = warpglass("run", "--threads", 1, troubled(), "gang_strays")
        self.assertIn("block (9, 0, 0), thread (37, 0, 0)", done.stderr)
        done = warpglass("run", "--threads", 1, troubled(), "gang_strays_in_shared")
        self.assertIn("block (1, 0, 0), thread (37, 0, 0)", done.stderr)
        self.assertIn("bytes that the block has", done.stderr)

    def test_every_command_has_it(self):
        for command in ["check", "profile", "trace", "explain"]:
            with self.subTest(command):
                _, report = self.until_stuck(command, *ignoring_status("stuck"))
                self.assertEqual(report["timeout"]["launches"][0]["blocks_done"], 1)
        _, report = self.until_stuck("compare", troubled(), troubled(), "stuck")
        self.assertIn("waiting on barrier 0", report["error"]["cause"])

    def test_it_ends_processes_that_have_left_the_family(self):
        ids = self.folder / "ids"
        hide = f"trap '' TERM; echo $$ >>{shlex.quote(str(ids))}; exec sleep 600"
        script = f"(setsid sh -c {shlex.quote(hide)} &); sh -c {shlex.quote(hide)}; true"
        done = warpglass("run", "--timeout", 1, "sh", "-c", script)
        self.assertEqual(done.returncode, 124)
        self.assertIn("no simulated kernel was running", done.stderr)
        self.assertEqual([Path("/proc", id).exists() for id in ids.read_text().split()], [False, False])

    def test_a_program_that_is_in_time_is_left_alone(self):
        self.assert_right(warpglass("run", "--timeout", 600, troubled(), "square"))
        for bad in ["0", "-1", "nan", "1e30", "soon"]:
            self.assertEqual(warpglass("run", "--timeout", bad, "true").returncode, 2)

    def test_each_run_starts_with_no_signal_blocked(self):
        script = f"grep SigBlk /proc/self/status >>{shlex.quote(str(self.folder))}/masks; exec {troubled()} square"
        warpglass("compare", "bash", "-c", script, "--", "bash", "-c", script)
        masks = (self.folder / "masks").read_text().splitlines()
        self.assertGreater(len(masks), 1)
        self.assertEqual(len(set(masks)), 1)

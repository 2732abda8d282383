"""audit, sass and occupancy, as their users meet them."""

import bz2
import gzip
import io
import json
import os
import re
import struct
import subprocess
import tarfile
import unittest
import zipfile
from pathlib import Path

from harness import BUILD, HERE, NVCC, ROOT, InFolder, build, target, warpglass

SOURCE = HERE / "audited.cu"
ARCHITECTURES = ["t4", "a100", "rtx3090", "orin", "l4", "h100", "b200", "b300", "rtx5090", "dgx-spark"]


def ptx(architecture):
    return target(architecture, "compute")


def program(*flags):
    return build(SOURCE, *flags)


def turing():
    return program(target(75), ptx(75))


def hopper():
    return program(target(90))


def stubs():
    return build(SOURCE, "--fatbin", "-DSTUBS", target(75), ptx(75), target(80))


def spills():
    return build(SOURCE, "--fatbin", "-DSPILLS", "-lineinfo", "-arch=sm_90")


def report(command, *arguments, **variables):
    done = warpglass(command, "--json", "-", *arguments, **variables)
    return json.loads(done.stdout) | {"status": done.returncode, "errors": done.stderr}


def verdicts(file):
    return {gpu: entry["verdict"] for gpu, entry in file["gpus"].items()}


def by_kernel(file, gpu, key):
    return {kernel["name"]: group["gpus"][gpu][key] for group in file["kernel_groups"] for kernel in group["kernels"]}


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with io.BytesIO() as buffer:
        with zipfile.ZipFile(buffer, "w", compression) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return buffer.getvalue()


def tarred(members):
    with io.BytesIO() as buffer:
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for name, content in members.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        return buffer.getvalue()


def zstd_frame(content):
    """One stored block, which Python can write without a library."""
    return (
        b"\x28\xb5\x2f\xfd\xa0"
        + struct.pack("<I", len(content))
        + (len(content) * 8 + 1).to_bytes(3, "little")
        + content
    )


class Verdicts(InFolder):
    # The images and variables with which an H100 ran first_launch, and what it did.
    CARD = [
        ([target(90)], {}, "native"),
        ([target("90a")], {}, "native"),
        (["-gencode=arch=compute_75,code=sm_90"], {}, "native"),
        ([target(75), ptx(75)], {}, "jit"),
        ([target(89), ptx(89)], {}, "jit"),
        ([ptx(90)], {}, "jit"),
        ([ptx("90a")], {}, "jit"),
        ([target(75)], {}, "cudaErrorNoKernelImageForDevice"),
        ([target(89)], {}, "cudaErrorNoKernelImageForDevice"),
        ([target(100), ptx(100)], {}, "cudaErrorNoKernelImageForDevice"),
        ([ptx(90)], {"CUDA_DISABLE_PTX_JIT": "1"}, "cudaErrorJitCompilationDisabled"),
        ([target(90)], {"CUDA_FORCE_PTX_JIT": "1"}, "cudaErrorNoKernelImageForDevice"),
    ]

    def test_equal_the_cards(self):
        for flags, variables, expected in self.CARD:
            with self.subTest(flags=flags, **variables):
                done = report("audit", "--gpu", "h100", program(*flags), **variables)
                fails = expected.startswith("cudaError")
                self.assertEqual(verdicts(done["files"][0]), {"h100": "fails" if fails else expected})
                self.assertEqual(done["status"], int(fails))
                self.assertIn(expected if fails else "", by_kernel(done["files"][0], "h100", "why")["vadd"])

    def test_agree_with_run_on_every_architecture(self):
        def runs(gpu, path, variables):
            return warpglass("run", "--gpu", gpu, path, **variables).stdout.startswith("cudaSuccess\n")

        for flags, variables, _ in self.CARD:
            path = program(*flags)
            said = verdicts(report("audit", "--gpu", ",".join(ARCHITECTURES), path, **variables)["files"][0])
            for gpu in ARCHITECTURES:
                native = runs(gpu, path, variables | {"CUDA_DISABLE_PTX_JIT": "1"})
                did = "native" if native else "jit" if runs(gpu, path, variables) else "fails"
                self.assertEqual(said[gpu], did, (flags, variables, gpu))

    def test_relocatable_code_is_linked_at_load_only_if_every_part_fits(self):
        # As an H100 did.
        whole = report("audit", "--gpu", "a100,h100", program("-rdc=true", "-arch=sm_80"))["files"][0]
        self.assertEqual(verdicts(whole), {"a100": "native", "h100": "jit"})
        parts = [
            self.write("a.o", build(SOURCE, "-dc", "-arch=sm_80").read_bytes()),
            self.write("b.o", build(HERE / "square.cu", "-dc", "-Dmain=unused", target(80)).read_bytes()),
        ]
        linked = self.folder / "linked"
        subprocess.run([NVCC, "-arch=sm_80", *parts, "-o", linked], check=True)
        reasons = by_kernel(report("audit", "--gpu", "h100", linked)["files"][0], "h100", "reason")
        self.assertEqual(reasons["vadd"], "part-missing")

    def test_an_old_driver_is_named_with_the_one_needed(self):
        done = warpglass("audit", "--gpu", "t4,h100", "--driver", "550", turing())
        self.assertEqual(done.returncode, 1)
        for part in [
            "the runtime is CUDA 13",
            "compute_75 is PTX 9.0, and driver 550 reads up to 8.4",
            "driver 580 or later",
        ]:
            self.assertIn(part, done.stdout)

    def test_stubs_and_missing_kernels_are_named(self):
        file = report("audit", "--gpu", "t4,a100,h100", stubs())["files"][0]
        found = {"traps": "trap", "asserts": "trap", "vanishes": "empty"}
        for gpu, expected in [("t4", found), ("a100", {}), ("h100", found)]:
            self.assertEqual({name: stub for name, stub in by_kernel(file, gpu, "stub").items() if stub}, expected, gpu)
        self.assertEqual(by_kernel(file, "t4", "reason")["only_from_ampere"], "not-in-image")
        self.assertEqual(by_kernel(file, "h100", "cuda_arch")["vadd"], 750)

    def test_bytes_are_counted(self):
        file = report("audit", "--gpu", "h100", stubs())["files"][0]
        unused = {image["name"]: image["unused_bytes"] == image["bytes"] for image in file["images"]}
        self.assertEqual(unused, {"sm_75": True, "sm_80": True, "compute_75": False})
        text = build(SOURCE, "--ptx", ptx("100f"))
        file = report("audit", "--gpu", "10.3,12.0", text)["files"][0]
        self.assertEqual([gpu["jit_ptx_bytes"] for gpu in file["gpus"].values()], [text.stat().st_size, 0])

    def test_the_remedy_works(self):
        fleet = ["--gpu", "t4,a100,l4,h100"]
        flags = warpglass("audit", *fleet, "--targets", "nvcc").stdout.split()
        file = report("audit", "--gpu", "t4,a100,l4,h100,13.0", build(SOURCE, "--fatbin", *flags))["files"][0]
        self.assertEqual(list(verdicts(file).values()), ["native"] * 4 + ["jit"])


class Inputs(InFolder):
    def test_every_kind_of_package_is_read_in_place(self):
        code = spills().read_bytes()
        members = {"lib/é.fatbin": code, "README": b"text"}
        self.write("a.whl", zipped(members))
        self.write("b.conda", zipped({"pkg-b.tar.zst": zstd_frame(tarred(members))}, zipfile.ZIP_STORED))
        self.write("c.tar.bz2", bz2.compress(tarred(members)))
        self.write("d/e.fatbin.gz", gzip.compress(code))
        self.write("d/large.whl", zipped({"e": turing().read_bytes() + os.urandom(1 << 20) + bytes(40 << 20)}))
        subprocess.run(
            ["ar", "rcs", self.folder / "f.a", build(HERE / "square.cu", "-dc", "-Dmain=unused", target(80))],
            check=True,
        )
        parts = [self.write("debian-binary", "2.0"), self.write("data.tar", tarred(members))]
        subprocess.run(["ar", "rcS", self.folder / "g.deb", *parts], check=True)
        parts[1].unlink()
        self.write("host/true", Path("/bin/true").read_bytes())
        self.write("host/libc.so", "GROUP ( libc.so.6 )")
        os.mkfifo(self.folder / "pipe.so")
        (self.folder / "0.whl").symlink_to("a.whl")
        (self.folder / "d/loop").symlink_to("..")
        done = report("audit", "--gpu", "h100", self.folder, WARPGLASS_PTXAS="/absent", WARPGLASS_NVDISASM="/absent")
        self.assertEqual(
            {os.path.relpath(file["path"], self.folder): verdicts(file)["h100"] for file in done["files"]},
            {
                "a.whl!/lib/é.fatbin": "native",
                "b.conda!/pkg-b.tar.zst!/lib/é.fatbin": "native",
                "c.tar.bz2!/lib/é.fatbin": "native",
                "d/e.fatbin.gz": "native",
                "d/large.whl!/e": "jit",
                "f.a": "fails",
                "g.deb!/data.tar!/lib/é.fatbin": "native",
            },
        )
        self.assertEqual((done["status"], done["errors"], done["host_only"]), (1, "", [f"{self.folder}/host/true"]))
        self.assertEqual(report("audit", "--gpu", "h100", "--exclude", "*.a", self.folder)["status"], 0)

    def test_a_file_without_device_code_is_not_called_native(self):
        done = report("audit", "/bin/true")
        self.assertEqual(
            (done["status"], done["files"][0]["status"], done["files"][0]["gpus"]), (0, "no-device-code", {})
        )
        self.assertEqual(warpglass("audit", "--fail-on", "no-code", "/bin/true").returncode, 1)

    def test_a_bad_file_is_refused_and_the_others_are_still_audited(self):
        whole, nested = hopper().read_bytes(), b""
        for _ in range(6):
            nested = zipped({"inner.zip": nested})
        flipped = bytearray(zipped({"a.so": whole}, zipfile.ZIP_STORED))
        flipped[5000] ^= 1
        container = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 72)
        entry = struct.pack("<HHIQIIHHIIIQQQ", 2, 0x101, 64, 8, 8, 0, 8, 1, 90, 0, 0, 0x8011, 0, 1 << 30)
        for name, content, cause in [
            ("cut", whole[: len(whole) // 2], "truncated"),
            ("empty.so", b"", "it is empty"),
            ("notes.txt", b"text", "not a kind of file"),
            ("cut.whl", zipped({"a.so": whole})[:-100], "index"),
            ("cut.tar.gz", gzip.compress(tarred({"a.so": whole}))[:-5000], "truncated"),
            ("flipped.whl", bytes(flipped), "CRC"),
            ("zeros.whl", zipped({"a.so": bytes(100 << 20)}), "decompression bomb"),
            ("bomb.fatbin", container + entry + bytes(8), "decompression bomb"),
            ("odd.fatbin", container + b"\x77" + entry[1:] + bytes(8), "neither cubins"),
            ("nested.zip", nested, "4 deep"),
            ("thin.a", b"!<thin>\n", "thin archives"),
            ("absent", None, "No such file"),
        ]:
            with self.subTest(name):
                path = self.folder / name if content is None else self.write(name, content)
                done = report("audit", "--gpu", "h100", path, hopper())
                self.assertEqual([file["status"] for file in done["files"]], ["unreadable", "judged"])
                self.assertEqual((done["status"], verdicts(done["files"][0])), (2, {"h100": "fails"}))
                for part in [name, cause, "remedy:"]:
                    self.assertIn(part, done["errors"])

    def test_names_stay_text(self):
        name = b"\x1b[2J\x9b\xe2\x80\xae`|\n# <b>"
        code = build(SOURCE, "--cubin", "-arch=sm_89").read_bytes().replace(b"vadd\0", b"\x1b\n`<\0")
        wheel = self.write("a.whl", zipped({"x" * len(name): code}).replace(b"x" * len(name), name))
        text = warpglass("audit", "--gpu", "h100", wheel).stdout
        self.assertRegex(text, r"\A[\n -~]*\Z")
        self.assertIn("      \\x1b\\x0a`<\n", text)
        fleet = self.write("f.toml", '[[environment]]\ngpu = "h100"\nname = "<i>|*a* [b](http://c)"')
        markdown = warpglass("audit", "--fleet", fleet, "--markdown", "-", wheel).stdout
        self.assertIn("  - `` \\x1b\\x0a`< ``\n", markdown)
        self.assertIn("| &lt;i&gt;\\|\\*a\\* \\[b\\](http\\://c) |", markdown)


class Gate(InFolder):
    FLEET = '[[environment]]\nname = "ci"\ngpu = "t4"\n[[environment]]\nname = "prod"\ngpu = "h100"\n'

    def gate(self, waivers, *arguments):
        return report("audit", "--fleet", self.write("fleet.toml", self.FLEET + waivers), *arguments, stubs())

    def test_a_waiver_opens_it_for_its_own_kernels_and_environments(self):
        waiver = '[[waiver]]\nkernel = ["only_from_*", "traps", "asserts"]\nreason = "checked on the host"\n'
        self.assertEqual(self.gate("")["objections"], ["kernels fail on ci, prod"])
        self.assertEqual(self.gate(waiver + 'environments = ["ci"]')["objections"], ["kernels fail on prod"])
        self.assertEqual(self.gate(waiver + 'file = "other.so"')["status"], 1)
        done = self.gate(waiver)
        self.assertEqual((done["status"], done["stale_waivers"]), (0, []))
        self.assertEqual(by_kernel(done["files"][0], "ci", "waived")["only_from_ampere"], "checked on the host")
        self.assertEqual(self.gate(waiver, "--fail-on", "jit")["objections"], ["kernels need the JIT on prod"])
        self.assertEqual(self.gate(waiver, "--fail-on", "stub")["objections"], ["kernels are stubs on ci, prod"])

    def test_a_stale_waiver_is_reported(self):
        waivers = '[[waiver]]\nkernels = ["only_from_ampere", "traps", "asserts",\n"vadd"]\nreason = "old"\n'
        done = self.gate(waivers)
        self.assertEqual((done["status"], done["stale_waivers"]), (0, [{"kernel": "vadd", "reason": "old", "line": 9}]))
        self.assertEqual(self.gate(waivers, "--fail-on", "stale-waiver")["status"], 1)

    def test_the_example_fleet_is_valid(self):
        done = warpglass("audit", "--fleet", ROOT / "examples" / "fleet.toml", "--targets", "torch")
        self.assertEqual(done.stdout, "7.5;8.9;9.0+PTX\n")

    def test_a_baseline_names_what_was_lost(self):
        lost = report("audit", "--gpu", "t4,a100,h100", "--baseline", stubs(), hopper())["baseline"]
        self.assertEqual(
            {gpu: entry["lost"] for gpu, entry in lost["gpus"].items()}, {"t4": True, "a100": True, "h100": False}
        )
        self.assertEqual(lost["gpus"]["t4"]["now_fail"], ["vadd"])
        self.assertIn("only_from_ampere(float*)", lost["removed"])
        slower = ["audit", "--gpu", "h100", "--baseline", hopper(), turing()]
        self.assertIn("native before, and now through the JIT:\n      vadd", warpglass(*slower).stdout)
        self.assertEqual([warpglass(*slower, *more).returncode for more in [[], ["--fail-on", "loss"]]], [0, 1])

    def test_cmake_builds_for_the_fleet_and_tests_it(self):
        self.write("my fleet.toml", self.FLEET)
        self.write(
            "CMakeLists.txt",
            f"""cmake_minimum_required(VERSION 3.22)
            project(app CUDA)
            enable_testing()
            find_package(warpglass REQUIRED)
            add_library(app STATIC {HERE}/square.cu)
            warpglass_audit(app FLEET "my fleet.toml" FAIL_ON jit no-code)
            add_library(old OBJECT {HERE}/square.cu)
            warpglass_audit(old FLEET "my fleet.toml" FAIL_ON jit KEEP_ARCHITECTURES)""",
        )
        settings = [f"-DCMAKE_PREFIX_PATH={BUILD}", f"-DCMAKE_CUDA_COMPILER={NVCC}", "-DCMAKE_CUDA_ARCHITECTURES=75"]
        for command in [["cmake", "-G", "Ninja", *settings, "."], ["cmake", "--build", "."]]:
            subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        tested = subprocess.run(["ctest"], cwd=self.folder, capture_output=True, text=True).stdout
        self.assertEqual(
            re.findall(r": (\S+) \.+[ *]+(\w+)", tested), [("app.audit", "Passed"), ("old.audit", "Failed")]
        )


class Sass(InFolder):
    def test_vadds_control_words(self):
        text = warpglass("sass", "--gpu", "rtx4090", program(target(89)), "vadd").stdout
        for instruction, words in [
            ("S2R R3, SR_TID.X", "stall 2, raises SB0 until written"),
            ("IMAD R6, R6, c[0x0][0x0], R3", "stall 5, yields, waits for SB0 (S2R at 0010, S2R at 0020)  [blockDim.x]"),
            ("ISETP.GE.AND P0, PT, R6, c[0x0][0x178], PT", "stall 13, yields  [parameter 3]"),
            ("IMAD.WIDE R2, R6.reuse, R7.reuse, c[0x0][0x160]", "stall 2, keeps R6 and R7 for reuse  [parameter 0]"),
            ("LDG.E R4, [R4.64]", "stall 4, raises SB2 until written"),
            ("LDG.E R3, [R2.64]", "stall 1, raises SB2 until written"),
            ("FADD R9, R4, R3", "stall 5, yields, waits for SB2 (LDG at 00a0, LDG at 00b0)"),
        ]:
            self.assertRegex(text, f"{re.escape(instruction)} +{re.escape(words)}\n")

    def test_lines_loops_and_spills_through_the_jit(self):
        log = subprocess.run(
            [
                NVCC,
                "--cubin",
                "-DSPILLS",
                "-gencode=arch=compute_90,code=sm_100",
                "-Xptxas=-v",
                SOURCE,
                "-o",
                self.folder / "a",
            ],
            capture_output=True,
            text=True,
        ).stderr
        expected = max(
            tuple(map(int, found)) for found in re.findall(r"(\d+) bytes spill stores, (\d+) bytes spill", log)
        )
        (kernel,) = report("sass", "--gpu", "b200", spills(), "spills")["kernels"]
        self.assertEqual((kernel["image"], kernel["target"], kernel["jit"]), ("compute_90", "sm_100", True))
        self.assertEqual((kernel["spill_store_bytes"], kernel["spill_load_bytes"]), expected)
        self.assertGreater(min(expected), 0)
        self.assertEqual([loop["depth"] for loop in kernel["loops"]], [1, 2])
        self.assertEqual(kernel["parameters"], [{"offset": 0x380, "size": 8}, {"offset": 0x388, "size": 4}])
        self.assertRegex(
            warpglass("sass", spills(), "spills<40>").stdout, r"\|  +// audited.cu:\d+  __syncthreads\(\);"
        )

    def test_refusals(self):
        closed = self.write("libcublas.so.13", hopper().read_bytes())
        for arguments, part in [
            (["sass", closed], "closed libraries"),
            (["sass", hopper(), "vad"], "it holds:\n          vadd"),
            (["sass", "--gpu", "t4", hopper()], "only in sm_90"),
            (["sass", "/bin/true"], "holds no kernel"),
            (["occupancy"], "neither a file nor figures"),
            (["occupancy", "--block", "64x64"], "at most 1024"),
            (["occupancy", "--registers", "256"], "from 0 to 255"),
            (["audit", "--gpu", "h1000", hopper()], "unknown GPU"),
        ]:
            with self.subTest(arguments):
                done = warpglass(*arguments)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(part, done.stderr)


class Occupancy(unittest.TestCase):
    def test_vadd(self):
        (vadd,) = report("occupancy", "--gpu", "rtx4090", "--block", 256, "--grid", 4096, program(target(89)))[
            "kernels"
        ]
        keys = ["registers_allocated", "blocks_per_sm", "resident_blocks", "tail_blocks", "limiters", "improvements"]
        self.assertEqual([vadd[key] for key in keys], [16, 6, 768, 256, ["warps"], []])
        self.assertAlmostEqual(vadd["waves"], 5.33, places=2)

    def test_a_kernel_gives_its_bounds_and_its_shared_memory(self):
        (kernel,) = report("occupancy", "--shared", "120K", spills(), "spills")["kernels"]
        self.assertEqual(
            [kernel[key] for key in ["gpu", "threads", "shared_bytes", "blocks_per_sm"]], ["h100", 1024, 122 << 10, 1]
        )
        # Half of 228 KiB, less the system's 1 KiB.
        self.assertEqual(kernel["improvements"][0]["shared_bytes"], 113 << 10)

    def test_a_block_that_does_not_fit_fails(self):
        done = warpglass("occupancy", "--gpu", "a100", "--block", "32x32", "--registers", 72)
        self.assertEqual(done.returncode, 1)
        for part in ["No block fits", "at most 64 registers", "blocks of 896 threads"]:
            self.assertIn(part, done.stdout)

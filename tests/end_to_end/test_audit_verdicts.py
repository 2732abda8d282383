"""audit passes no program that fails at its launch, and says what it could not check."""

import shutil
import subprocess

from harness import HERE, InFolder, build, loads_early, target, warpglass
from test_audit import by_kernel, ptx, report, verdicts, zipped

CASES = HERE / "audit_cases.cu"


def library(architecture):
    return build(CASES, target(architecture), "-Dmain=entry", "-Xcompiler=-fPIC", "-shared")


def refused_ptx():
    return build(CASES, "-DLATER_INSTRUCTION", ptx(75))


class Kernels(InFolder):
    def test_audit_fails_what_run_fails(self):
        for flags, reason, words in [
            (["-DTRAP", "-arch=sm_75"], "only-trap", "TRAP under __CUDA_ARCH__ 750"),
            (["-DGUARDED_TRAP", target(75)], "only-trap", "TRAP"),
            (["-DLATER_INSTRUCTION", ptx(75)], "ptx-refused", "sm_80"),
            (["-DTOO_MUCH_SHARED", ptx(75)], "ptx-refused", "too much shared data"),
        ]:
            with self.subTest(flags):
                program = build(CASES, *flags)
                self.assertEqual(warpglass("run", "--gpu", "t4", program).returncode, 1)
                done = report("audit", "--gpu", "t4", program)
                self.assertEqual((done["status"], by_kernel(done["files"][0], "t4", "reason")), (1, {"kernel": reason}))
                self.assertIn(words, by_kernel(done["files"][0], "t4", "why")["kernel"])

    def test_a_trap_in_a_debug_build_fails(self):
        done = report("audit", "--gpu", "t4", build(CASES, "--fatbin", "-DTRAP", "-G", "-arch=sm_75"))
        self.assertEqual(by_kernel(done["files"][0], "t4", "reason"), {"kernel": "only-trap"})

    def test_a_kernel_that_traps_on_purpose_passes(self):
        done = report(
            "audit", "--gpu", "t4,h100", "--fail-on", "stub,unchecked", build(CASES, "--fatbin", "-arch=sm_75")
        )
        self.assertEqual((done["status"], verdicts(done["files"][0])), (0, {"t4": "native", "h100": "jit"}))

    def test_untried_ptx_is_in_the_verdict(self):
        audit, cold = ["audit", "--gpu", "t4", refused_ptx()], {"WARPGLASS_CACHE": str(self.folder)}
        for options, variables, why in [
            ([], {"WARPGLASS_PTXAS": "/absent"}, "ptxas"),
            (["--jit-seconds", 0], cold, "time"),
        ]:
            done = warpglass(*audit, *options, **variables)
            self.assertEqual(done.returncode, 0)
            self.assertIn(
                f"Not checked: whether the JIT takes 100% of the PTX, for want of {why}", " ".join(done.stdout.split())
            )
            self.assertEqual(warpglass(*audit, *options, "--fail-on", "unchecked", **variables).returncode, 1)
        self.assertEqual(warpglass(*audit, **cold).returncode, 1)
        self.assertEqual(warpglass(*audit, "--jit-seconds", 0, **cold).returncode, 1, "the refusal is cached")

    def test_ptx_that_is_linked_later_is_not_refused(self):
        header = ".version 8.0\n.target sm_75\n.address_size 64\n"
        part = self.write("a.ptx", header + ".extern .func f();\n.visible .entry k() { call.uni f, (); ret; }")
        done = report("audit", "--gpu", "h100", part)
        self.assertEqual((done["status"], done["unchecked"]), (0, []))

    def test_a_driver_that_dropped_the_gpu_fails(self):
        volta = self.write("a.ptx", ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry k() { ret; }")
        for options, reason in [([], "only-ptx"), (["--driver", "590"], "gpu-too-old")]:
            done = report("audit", "--gpu", "Tesla V100-SXM2-16GB", *options, volta)
            self.assertEqual(by_kernel(done["files"][0], "v100sxm216gb", "reason"), {"k": reason})

    def test_losses_are_not_judged_against_nothing(self):
        for options in [["--baseline", "/bin/true"], ["--fail-on", "loss"]]:
            self.assertEqual(warpglass("audit", "--gpu", "h100", *options, library(90)).returncode, 2)


class Libraries(InFolder):
    def link(self, name, source, *flags):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        command = ["g++", "-xc++", "-", "-o", path, f"-L{self.folder}/lib", "-Wl,--no-as-needed", *flags]
        subprocess.run(command, input=source, text=True, check=True)
        return path

    def program(self, *flags):
        """It needs a library for Hopper alone, by way of another."""
        self.write("lib/libkernels.so", library(90).read_bytes())
        self.link("lib/libmiddle.so", "int entry(); int middle() { return entry(); }", "-shared", "-fPIC", "-lkernels")
        main = "int middle(); int main() { return middle(); }"
        return self.link("bin/app", main, "-lmiddle", f"-Wl,-rpath-link={self.folder}/lib", *flags)

    @loads_early
    def test_a_program_fails_with_the_library_that_it_needs(self):
        program = self.program("-Wl,--disable-new-dtags,-rpath=$ORIGIN/../lib")
        for gpu, status, verdict in [("t4", 1, "fails"), ("h100", 0, "native")]:
            self.assertEqual(warpglass("run", "--gpu", gpu, program).returncode, status)
            done = report("audit", "--gpu", gpu, "--fail-on", "no-code,unchecked", program)
            self.assertEqual((done["status"], [verdicts(file)[gpu] for file in done["files"]]), (status, [verdict] * 2))
            self.assertEqual(done["files"][0]["libraries"], [done["files"][1]["path"]])
        self.assertEqual(warpglass("audit", "--gpu", "t4", "--exclude", "libkernels*", program).returncode, 0)

    def test_without_a_library_there_is_no_verdict(self):
        # As for the loader, a RUNPATH does not serve the libraries' own needs.
        program = self.program("-Wl,--enable-new-dtags,-rpath=$ORIGIN/../lib")
        audit = ["audit", "--gpu", "h100", program]
        done = report(*audit)
        self.assertEqual((done["status"], done["missing_libraries"]), (125, ["libkernels.so"]))
        self.assertEqual(warpglass(*audit, LD_LIBRARY_PATH=str(self.folder / "lib")).returncode, 0)
        self.assertEqual(warpglass(*audit, self.folder / "lib/libkernels.so").returncode, 0)

    def test_what_a_package_needs_from_outside_is_in_the_verdict(self):
        for name in ["libcublas.so.13", "libnvrtc.so.13", "libother.so"]:
            self.link(f"lib/{name}", "", "-shared", f"-Wl,-soname={name}")
        needy = self.link("needy.so", "", "-shared", "-l:libcublas.so.13", "-l:libnvrtc.so.13", "-lother")
        shutil.rmtree(self.folder / "lib")
        done = report("audit", "--gpu", "h100", self.write("a.whl", zipped({"needy.so": needy.read_bytes()})))
        self.assertEqual(done["status"], 0)
        self.assertRegex(
            "; ".join(done["unchecked"]), "libother.so, needed.*libcublas.so.13, whose.*run time with libnvrtc"
        )

    def test_a_kernel_that_two_libraries_share_unequally_is_flagged(self):
        for name, architecture in [("a", 90), ("b", 75), ("c", 90)]:
            self.write(f"{name}.so", library(architecture).read_bytes())
        waiver = '[[waiver]]\nkernel = "*"\nfile = "b.so"\nreason = "only for Turing"\n'
        audit = ["audit", "--fleet", self.write("fleet.toml", '[[environment]]\ngpu = "h100"\n' + waiver)]
        unequal, equal = ([self.folder / "a.so", self.folder / other] for other in ["b.so", "c.so"])
        (shared,) = report(*audit, *unequal)["shared_kernels"]
        self.assertEqual((shared["files"], shared["gpus"]), (list(map(str, unequal)), ["h100"]))
        self.assertIn("_Z6kernelPi", shared["symbols"])
        self.assertIn("Audit passed, but files share kernels", warpglass(*audit, *unequal).stdout)
        self.assertEqual(warpglass(*audit, "--fail-on", "shared-kernel", *unequal).returncode, 1)
        self.assertEqual(report(*audit, *equal)["shared_kernels"], [])

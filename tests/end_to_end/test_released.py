"""Files that users stored with a release open whole in every later one. Those under tests/released never change."""

import json

from harness import ROOT, build, warpglass
from test_verdicts import Case

STORED = ROOT / "tests" / "released" / "0.1.0"


def app():
    return build(STORED / "app.cu", "-arch=sm_90", "-lineinfo", "-g")


class FirstRelease(Case):
    def test_the_baseline(self):
        done, report = self.report("profile", "--gpu", "h100", "--baseline", STORED / "baseline.json", app())
        self.assertEqual(done.returncode, 0, done.stderr)
        stored = json.loads((STORED / "baseline.json").read_text())["kernels"]
        read = [kernel["before"] for kernel in report["baseline"]["kernels"]]
        for totals in stored.values():
            self.assertIn(totals, read)

    def test_the_fleet_file(self):
        # Its waiver is for a file of this name.
        (self.folder / "app").write_bytes(app().read_bytes())
        done, report = self.report("audit", "--fleet", STORED / "fleet.toml", self.folder / "app")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertEqual((list(report["environments"]), report["stale_waivers"]), (["ci", "training"], []))
        self.assertEqual(report["environments"]["ci"]["jit"], "disabled")

    def test_the_gpu_profile(self):
        self.assertRegex(
            warpglass("gpus", STORED / "profile.toml").stdout, r"NVIDIA H100 PCIe +9\.0 +114 .* 81559 .* 1755"
        )
        done = warpglass("run", "--gpu", STORED / "profile.toml", app())
        self.assertEqual((done.returncode, done.stdout), (0, "1 on NVIDIA H100 PCIe with 114 SMs\n"))
        _, report = self.report("profile", "--gpu", STORED / "profile.toml", app())
        self.assertEqual((report["gpus"][0]["calibrated"], report["gpus"][0]["timing_source"]), (False, "An estimate."))

    def test_the_suppressions(self):
        done = warpglass("check", "--suppressions", STORED / "suppressions.txt", app())
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"^warpglass: no findings; [12] suppressed\n$")  # A sanitizer hides the leak.

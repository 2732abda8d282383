"""What users do with predicted times: events under `run`, samples, remedies, old baselines and `ncu`."""

import csv
import json
import re
import subprocess
import sys

from harness import BUILD, HERE, NVCC, ROOT, WARPGLASS, build, full_size, target, warpglass
from test_timing import DURATION, Case, timed

PLANTED, PROBES = (ROOT / "benchmarks" / "accuracy" / name for name in ("planted", "probes"))


class Mechanisms(Case):
    def assert_near_the_card(self, probe, share, prefix="", kernel=""):
        card = json.loads((PROBES / "h200" / f"{probe}.json").read_text())
        names = [name for name in card if name.startswith(prefix)]
        program = build(PROBES / f"{probe}.cu", target("90a"), "--extended-lambda")
        predicted = self.metrics("--gpu", "h200", "--cold", *(["--kernel", kernel] if kernel else []), program)
        self.assertEqual(len(predicted), len(names))
        for name, metrics in zip(names, predicted):
            ratio = metrics[DURATION] / card[name][DURATION]
            self.assertLess(max(ratio, 1 / ratio), 1 + share, name)

    @full_size
    def test_contended_locks_cost_what_they_do_on_the_card(self):
        self.assert_near_the_card("contention", 0.25, "spin_lock", "spin_lock")

    @full_size
    def test_warps_share_uniform_constants_until_they_swamp_the_cache(self):
        self.assert_near_the_card("constants", 0.5)

    @full_size
    def test_a_crowd_of_warps_swamps_it_over_a_long_table_and_not_over_a_short_one(self):
        self.assert_near_the_card("tables", 0.5, "nearest_0", "nearest<0>")

    @full_size
    def test_stores_cost_what_they_do_on_the_card(self):
        self.assert_near_the_card("stores", 0.3)

    def test_equal_cold_launches_take_equal_time(self):
        for stride in (1, 16):
            first, second = self.metrics("--cold", timed(), "strided", stride)
            self.assertEqual(first[DURATION], second[DURATION])

    def test_only_copies_through_l1_carry_their_caveat(self):
        program = build(PROBES / "copies.cu", target("90a"), "--extended-lambda")
        launches = self.report("profile", "--gpu", "h200", program)["launches"]
        for name, launch in zip(self.done.stdout.splitlines(), launches, strict=True):
            has_caveat = any("through L1" in caveat for caveat in launch["caveats"])
            self.assertEqual(has_caveat, not name.startswith("copy_16b") and "_live0_" not in name, name)

    def test_wide_products_and_special_functions_hold_up_the_scheduler(self):
        self.assert_near_the_card("dispatch", 0.15)

    def test_no_form_of_cp_async_is_off_by_a_factor_of_two(self):
        self.assert_near_the_card("copies", 1)

    def test_a_geforce_halves_its_rate_for_fp32_sums(self):
        launches = self.report("profile", "--gpu", "rtx4090", build(HERE / "mma_rates.cu", target(89)))["launches"]
        cycles = {launch["kernel"]: launch["metrics"]["sm__cycles_active.max"] for launch in launches}
        for kernel in ("f16", "s8"):
            self.assertAlmostEqual(cycles["f32"] / cycles[kernel], 2, delta=0.2)


class Events(Case):
    def test_under_run_they_read_what_they_do_under_profile(self):
        for stride in (1, 16):
            run, profile = (
                float(warpglass(command, timed(), "strided", stride).stdout.split()[1])
                for command in ("run", "profile")
            )
            self.assertAlmostEqual(run / profile, 1, delta=0.25)

    @full_size
    def test_they_follow_what_earlier_work_has_left_in_l2(self):
        accuracy = [sys.executable, ROOT / "benchmarks" / "accuracy.py", "events", "planted"]
        options = ["--nvcc", NVCC, "--warpglass", WARPGLASS, "--programs", BUILD / "accuracy"]
        output = subprocess.run([*accuracy, *options], check=True, stdout=subprocess.PIPE, text=True).stdout
        self.assertLess(float(re.search(r"mean (\S+)%", output)[1]), 8, output)


class Samples(Case):
    def test_they_make_no_baseline(self):
        done = warpglass("profile", "--sample", "--save-baseline", self.folder / "saved.json", "echo", "ran")
        self.assertEqual((done.returncode, done.stdout), (2, ""))


class Remedies(Case):
    @full_size
    def test_the_first_names_what_was_planted_and_foresees_the_cards_gain(self):
        card = json.loads((PLANTED / "h200" / "pairs.json").read_text())
        program = build(PLANTED / "pairs.cu", target("90a"))
        launches = dict(zip(card, self.report("profile", "--gpu", "h200", "--cold", program)["launches"]))
        for kind in ("bank-conflicts", "uncoalesced", "atomics", "fp64", "divergence", "local-memory", "occupancy"):
            with self.subTest(kind):
                first = launches[f"{kind} planted"]["remedies"][0]
                gain = card[f"{kind} planted"][DURATION] - card[f"{kind} mended"][DURATION]
                self.assertEqual(first["kind"], kind)
                self.assertAlmostEqual(first["saved_ns"] / gain, 1, delta=1 / 3)


class Baselines(Case):
    def test_one_from_an_older_model_is_no_regression(self):
        path = self.folder / "baseline.json"
        self.report("profile", "--save-baseline", path, timed(), "strided", 1)
        older = json.loads(path.read_text())
        del older["model"]
        path.write_text(json.dumps(older))
        gate = self.report("profile", "--baseline", path, timed(), "strided", 8)["baseline"]
        self.assertEqual({row["verdict"] for row in gate["kernels"]}, {"not compared"})
        self.assertIn("save it again", self.done.stderr)


class Ncu(Case):
    def test_a_script_under_run_gets_profiles_figures(self):
        script = f'ncu --metrics {DURATION} -k regex:arith -s 1 -c 1 --csv "$0" bottlenecks'
        done = warpglass("run", "sh", "-c", script, timed())
        self.assertEqual(done.returncode, 0, done.stderr)
        [row] = csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"'))
        self.assertIn("arithmetic<float>", row["Kernel Name"])
        [wanted] = self.metrics("--cold", "--kernel", "arith", "--launch-skip", 1, timed(), "bottlenecks")
        self.assertAlmostEqual(float(row["Metric Value"].replace(",", "")), wanted[DURATION], delta=1)

    def test_it_lists_every_metric_that_profile_gives(self):
        listed = {line.split()[0] for line in warpglass("ncu", "--query-metrics").stdout.splitlines()}
        self.assertEqual(listed, set(self.metrics(timed(), "many")[0]))

    def test_a_missing_metric_is_refused_by_name_before_the_run(self):
        done = warpglass("ncu", "--metrics", "pcie__read_bytes.sum", "echo", "ran")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("pcie__read_bytes.sum", done.stderr)

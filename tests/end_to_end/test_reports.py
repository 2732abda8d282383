"""Report files: never stale, and whole wherever the project lies."""

import json
import os
import shutil
import subprocess
import urllib.parse

import test_verdicts
from harness import HERE, NVCC, ROOT, WARPGLASS, build, target, warpglass
from test_verdicts import program


class Case(test_verdicts.Case):
    def inside(self, folder, *arguments):
        return warpglass("-C", folder, WARPGLASS, *arguments, command=shutil.which("env"))


class Failures(Case):
    def test_no_failure_leaves_an_earlier_report_in_place(self):
        app = [program(), "good"]
        square = build(HERE / "square.cu", target(90))
        broken = self.write("broken.cu", "int main( {")
        for command, forms, good, failures in [
            (
                "check",
                ["json", "sarif", "log-file"],
                app,
                [[broken], ["--suppressions", "absent", *app], ["--x", *app]],
            ),
            ("run", ["json"], app, [["./absent"], []]),
            ("profile", ["json", "html"], app, [["--baseline", "absent", *app], ["--skip-repeats", *app]]),
            ("trace", ["json", "html"], app, [["--gpu", "h1000", *app]]),
            ("audit", ["json", "markdown"], ["--gpu", "h100", square], [["--fleet", "absent", square]]),
            ("compare", ["json", "markdown"], [program(), *app], [["--rtol=-1", program(), *app]]),
        ]:
            files = {form: self.folder / f"{command}-{form}" for form in forms}
            options = [word for form, file in files.items() for word in (f"--{form}", file)]
            self.assertEqual(warpglass(command, *options, *good).returncode, 0)
            clean = {file: file.read_bytes() for file in files.values()}
            for arguments in failures:
                with self.subTest(command, arguments=arguments):
                    for file, content in clean.items():
                        file.write_bytes(content)
                    done = warpglass(command, *options, *arguments)
                    report = json.loads(files["json"].read_text())
                    self.assertEqual((done.returncode, report["exit_status"], report["verdict"]), (2, 2, "error"))
                    for file in files.values():
                        self.assertIn(report["error"]["what"].split()[0], file.read_text())
                        self.assertNotEqual(file.read_bytes(), clean[file])
                    if "sarif" in files:
                        [run] = json.loads(files["sarif"].read_text())["runs"]
                        self.assertFalse(run["invocations"][0]["executionSuccessful"])

    def test_nor_does_a_command_that_is_killed(self):
        self.report("check", program(), "good")
        command = [WARPGLASS, "check", f"--json={self.json}", "sh", "-c", "echo; exec sleep 600"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
            running.stdout.readline()
            running.kill()
        self.assertFalse(json.loads(self.json.read_text())["complete"])

    def test_a_report_that_was_written_before_the_failure_says_so_too(self):
        done, report = self.report("check", "--sarif", "/dev/full", program(), "good")
        self.assertEqual((done.returncode, report["complete"]), (125, False))

    def test_a_slip_costs_no_file(self):
        self.report("check", program(), "good")
        for name in ["app.cu", "package.json"]:
            (self.folder / name).write_text("{}")
        before = {file: file.read_bytes() for file in self.folder.iterdir()}
        for arguments in [
            ["check", "--json", "app.cu"],
            ["check", "--json", "package.json"],
            ["check", "--json", "app.cu", "./absent"],
            ["check", "--json", "app.cu", "app.cu"],
            ["check", "--json", "new", "--sarif", "new", "true"],
            ["check", "--json", "report.json", "--help"],
            ["check", "./absent", "--json", "report.json"],
            ["profile", "--baseline", "package.json", "--json", "./package.json", "true"],
        ]:
            with self.subTest(arguments):
                self.assertEqual(self.inside(self.folder, *arguments).returncode, 0 if "--help" in arguments else 2)
                self.assertEqual({file: file.read_bytes() for file in self.folder.iterdir()}, before)


class Places(Case):
    def test_sarif_names_a_file_for_every_location_though_there_are_no_lines(self):
        shutil.copy(build(HERE / "checked.cu", target(90)), self.folder / "plain")
        script = "./plain lanes; ./plain streams; ./plain lost; ./plain copy_bounds"
        self.inside(self.folder, "check", "--sarif", "out.sarif", "sh", "-c", script)
        [run] = json.loads((self.folder / "out.sarif").read_text())["runs"]
        self.assertGreater(len(run["results"]), 2)
        for result in run["results"]:
            self.assertEqual(len(result["locations"]), 1)
            for location in result["locations"] + result["relatedLocations"]:
                self.assertEqual(location["physicalLocation"]["artifactLocation"]["uri"], "plain")
                self.assertEqual(location["physicalLocation"]["region"]["startLine"], 1)
        for rule in run["tool"]["driver"]["rules"]:
            self.assertTrue(rule["shortDescription"]["text"].endswith("."), rule)

    def test_paths_that_are_not_ascii_come_out_whole(self):
        folder = self.folder / "josé 行列"
        folder.mkdir()
        source = shutil.copy(ROOT / "examples" / "race.cu", folder / "carré.cu")
        shutil.copy(ROOT / "examples" / "example.h", folder)
        subprocess.run([NVCC, target(90), "-lineinfo", "-g", source, "-o", folder / "race"], check=True)

        done = self.inside(self.folder, "check", "--sarif", "out.sarif", "--json", self.json, folder / "race")
        self.assertIn(f"{source}:8", done.stderr)
        files = {place["file"] for place in json.loads(self.json.read_text())["findings"][0]["locations"]}
        self.assertEqual(files, {str(source)})
        [result] = json.loads((self.folder / "out.sarif").read_text())["runs"][0]["results"]
        uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        self.assertEqual(urllib.parse.unquote(uri), os.path.relpath(source, self.folder))

        (self.folder / "rules").write_text("shared-race josé 行列/carré.cu:8")
        self.assertIn("1 suppressed", self.inside(self.folder, "check", "--suppressions=rules", folder / "race").stderr)
        warpglass("profile", "--html", self.folder / "page.html", folder / "race")
        self.assertIn("threadIdx", (self.folder / "page.html").read_text())
        self.assertIn("carré.cu:8", warpglass("sass", folder / "race", "reverse").stdout)

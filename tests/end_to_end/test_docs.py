"""The README and the docs: their console blocks are run, and their links lead somewhere."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import NVCC, ROOT, THREAD_SANITIZED, WARPGLASS
from transcripts import STATUS, commands_in, first_mismatch, results_in, script_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def problems_in(page):
    """Runs a page's commands in one shell, in a folder that has only `examples`."""
    commands = commands_in(page)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "examples").symlink_to(ROOT / "examples")
        path = os.pathsep.join([str(WARPGLASS.parent), str(Path(NVCC).parent), os.environ["PATH"]])
        done = subprocess.run(
            ["bash", "-c", script_of(commands)],
            cwd=folder,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
            timeout=900,
        )
    results = results_in(done.stdout)
    if len(results) != len(commands):
        yield f"the shell ended early:\n{done.stdout}{done.stderr}"
    for command, following, (output, status) in zip(commands, [*commands[1:], None], results):
        if (mismatch := first_mismatch(command.expected, output)) is not None:
            yield f"$ {command.line}\n{output}\nexpected: {mismatch}"
        elif status != 0 and (following is None or following.line != STATUS):
            yield f"$ {command.line}\n{output}\nexited with {status}"


class Pages(unittest.TestCase):
    @unittest.skipIf(THREAD_SANITIZED, "it takes the GPU's usual addresses, and predicted times depend on those")
    def test_commands_print_what_is_shown(self):
        self.assertEqual(sum("tutorials" in page.parts and bool(commands_in(page.read_text())) for page in PAGES), 6)
        for page in PAGES:
            with self.subTest(str(page.relative_to(ROOT))):
                if problems := list(problems_in(page.read_text())):
                    self.fail("\n\n".join(problems))

    def test_links_lead_to_a_file_and_a_heading(self):
        for page in PAGES:
            prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
            for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page=page.name, link=f"{file}#{anchor}"):
                    target = page.parent / file if file else page
                    self.assertTrue(target.exists())
                    if anchor:
                        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                        self.assertIn(anchor, [re.sub(r"[^\w -]", "", words).replace(" ", "-") for words in headings])


class Transcripts(unittest.TestCase):
    def passes(self, *lines):
        return not list(problems_in("\n".join(["```console", *lines, "```"])))

    def test_dots_stand_for_lines_or_for_text_in_one(self):
        self.assertTrue(self.passes("$ seq 10 14", "...", "11", "", "...2", "...", "14", "..."))
        self.assertFalse(self.passes("$ seq 10 14", "10...14"))

    def test_output_must_be_shown_whole_and_in_order(self):
        for shown in ["1"], ["2"], ["2", "...", "1"], ["1", "2", "3"], ["1", "."]:
            self.assertFalse(self.passes("$ seq 2", *shown), shown)
        self.assertFalse(self.passes("$ echo unexpected >&2"))

    def test_a_failure_must_be_shown(self):
        self.assertFalse(self.passes("$ false"))
        self.assertFalse(self.passes("$ exit"))
        self.assertTrue(self.passes("$ false", f"$ {STATUS}", "1"))

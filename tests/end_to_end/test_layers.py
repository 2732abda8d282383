"""scripts/check_layers.py, on small source trees and on ours."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import ROOT

FOLDERS = """
warpglass_folder(base Threads::Threads)
warpglass_folder(left wg_base)
warpglass_folder(right wg_base)
warpglass_folder(top wg_left
                 SUBFOLDERS inner)
"""


def check_layers(source):
    script = ROOT / "scripts" / "check_layers.py"
    return subprocess.run([sys.executable, script, source], capture_output=True, text=True, timeout=60)


def check_tree(files, folders=FOLDERS):
    with tempfile.TemporaryDirectory() as source:
        for name, text in {"CMakeLists.txt": folders, "top/top.h": "", **files}.items():
            path = Path(source, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return check_layers(source)


class Layers(unittest.TestCase):
    def assert_refused(self, result, words):
        self.assertEqual(result.returncode, 1)
        self.assertIn(words, result.stderr)

    def test_our_folders_depend_one_way(self):
        result = check_layers(ROOT / "src")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_folder_may_include_what_it_depends_on_directly_or_not(self):
        text = '#include "base/a.h"\n#include "left/b.h"\n#include "top/top.h"\n#include <right>\n'
        result = check_tree({"top/inner/file.cpp": text})
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_an_include_from_below_is_named_however_it_is_spelled(self):
        for line in '#include "top/top.h"', "#  include <top/top.h>", '#include "../top/top.h"':
            with self.subTest(line):
                result = check_tree({"left/file.h": f"#pragma once\n{line}\n"})
                self.assert_refused(result, "left/file.h:2: left includes from top, which is below it")

    def test_an_include_from_above_must_be_declared(self):
        self.assert_refused(check_tree({"right/file.cpp": '#include "left/b.h"'}), "add wg_left")

    def test_a_declaration_cannot_point_down(self):
        result = check_tree({}, FOLDERS.replace("left wg_base", "left wg_top"))
        self.assert_refused(result, "left depends on top, which is not declared above it")

    def test_folders_of_one_group_are_held_apart_too(self):
        folders = FOLDERS + "warpglass_folder(group/one wg_base)\nwarpglass_folder(group/two wg_one)\n"
        self.assertEqual(check_tree({"group/two/a.h": '#include "group/one/b.h"'}, folders).returncode, 0)
        result = check_tree({"group/one/b.h": '#include "group/two/a.h"', "group/three/c.h": ""}, folders)
        self.assert_refused(result, "group/one includes from group/two, which is below it")
        self.assert_refused(result, "group/three has no warpglass_folder() line")

    def test_every_folder_is_declared(self):
        self.assert_refused(check_tree({"stray/file.cpp": ""}), "stray has no warpglass_folder() line")

"""scripts/layout.py, on small made-up trees."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/layout.py"


class Layout(unittest.TestCase):
    def faults(self, tree: dict[str, list[str]]) -> str:
        with tempfile.TemporaryDirectory() as root:
            for name, headers in tree.items():
                file = Path(root, name)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text("".join(f'#include "moonlet/{header}"\n' for header in headers))
            done = subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)
        self.assertEqual(done.returncode != 0, bool(done.stderr))
        return done.stderr

    def test_a_folder_includes_only_earlier_ones(self) -> None:
        self.assertEqual(self.faults({"fit/a.cpp": ["io/b.hpp"]}), "")
        self.assertIn("fit comes after io", self.faults({"io/a.cpp": ["fit/rows/b.hpp"]}))
        self.assertIn("no place in the order", self.faults({"extras/a.cpp": []}))

    def test_a_folder_and_its_child_include_one_way(self) -> None:
        down, up = {"fit/a.cpp": ["fit/rows/b.hpp"]}, {"fit/rows/b.cpp": ["fit/c.hpp"]}
        self.assertEqual(self.faults(down) + self.faults(up), "")
        self.assertIn("A cycle", self.faults(down | up))

    def test_siblings_form_no_cycle(self) -> None:
        chain = {"fit/x/a.cpp": ["fit/y/b.hpp"], "fit/y/a.cpp": ["fit/z/b.hpp"]}
        self.assertEqual(self.faults(chain), "")
        self.assertIn("A cycle", self.faults(chain | {"fit/z/a.cpp": ["fit/x/b.hpp"]}))

    def test_headers_form_no_cycle(self) -> None:
        self.assertEqual(self.faults({"nn/a.hpp": ["nn/b.hpp"], "nn/b.cpp": ["nn/a.hpp"]}), "")
        self.assertIn("A cycle", self.faults({"nn/a.hpp": ["nn/b.hpp"], "nn/b.hpp": ["nn/a.hpp"]}))

    def test_no_message_spells_a_flag(self) -> None:
        def faults_of(source: str) -> str:
            with tempfile.TemporaryDirectory() as root:
                Path(root, "io").mkdir()
                Path(root, "io/a.cpp").write_text(source)
                command = [sys.executable, str(SCRIPT), root]
                return subprocess.run(command, capture_output=True, text=True).stderr

        self.assertIn(
            "a.cpp:2 spells --log-target", faults_of('f(\'"\');\nf("Try --log-target.");')
        )
        self.assertEqual(
            faults_of('f("a", --count, "b" + option("c"));  // As "--split" does.'), ""
        )

    def test_a_folder_has_at_most_fifty_files(self) -> None:
        self.assertEqual(self.faults({f"nn/{n}.cpp": [] for n in range(50)}), "")
        self.assertIn("51 files", self.faults({f"nn/{n}.cpp": [] for n in range(51)}))

"""`run` on a machine that has no conda: it fetches micromamba and installs with it."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from command_line import ROOT, CommandLineTest

INSTALLERS = {"micromamba", "mamba", "conda"}
MICROMAMBA = shutil.which("micromamba") or ROOT / ".deps/micromamba"
SMALL_ENVIRONMENT = "channels: [conda-forge, nodefaults]\ndependencies: [ninja]\n"


class Setup(CommandLineTest):
    def setUp(self):
        super().setUp()
        self.clone = self.folder / "a clone"
        self.clone.mkdir()
        shutil.copy(ROOT / "run", self.clone)
        (self.clone / "environment.yml").write_text(SMALL_ENVIRONMENT)
        self.path = self.folder / "bin"
        self.path.mkdir()
        for program in Path("/usr/bin").iterdir():
            if program.name not in INSTALLERS:
                (self.path / program.name).symlink_to(program)

    def run_script(self, micromamba, *arguments):
        settings = {
            "PATH": str(self.path),
            "LOCKSTEP_DEPS": str(self.clone / ".deps"),
            "LOCKSTEP_MICROMAMBA_URL": Path(micromamba).as_uri(),
        }
        return subprocess.run(
            [self.clone / "run", *arguments],
            check=False,
            capture_output=True,
            text=True,
            env=os.environ | settings,
        )

    def find_ninja(self, micromamba):
        return self.run_script(micromamba, "env", "sh", "-c", "command -v ninja")

    def test_installs_what_is_named(self):
        (self.clone / "tests").mkdir()
        (self.clone / "tests/clients.environment.yml").write_text(SMALL_ENVIRONMENT)
        run = self.run_script(MICROMAMBA, "install", "clients", "client")
        self.assertTrue((self.clone / ".deps/targets/clients/bin/ninja").exists(), run)
        self.assertEqual(run.returncode, 2)
        self.assertIn("cannot install 'client'", run.stderr)

    def test_fetches_micromamba_once(self):
        first = self.find_ninja(MICROMAMBA)
        self.assertEqual(first.stdout, f"{self.clone}/.deps/env/bin/ninja\n", first)
        self.assertIn("Fetching micromamba from file:", first.stderr)
        second = self.find_ninja(self.folder / "absent")
        self.assertEqual((second.stdout, second.stderr), (first.stdout, ""))

    def test_a_failed_fetch_says_what_to_do(self):
        run = self.find_ninja(self.folder / "absent")
        self.assertEqual(run.returncode, 2)
        self.assertIn("put micromamba, mamba or conda on the PATH", run.stderr)
        self.assertFalse((self.clone / ".deps/micromamba").exists())

    def test_a_download_with_another_checksum_is_not_run(self):
        impostor = self.folder / "impostor"
        impostor.write_text(f"#!/bin/sh\ntouch '{self.folder}/ran'\n")
        run = self.find_ninja(impostor)
        self.assertEqual(run.returncode, 2)
        self.assertIn("does not have the SHA-256", run.stderr)
        self.assertFalse((self.folder / "ran").exists())
        self.assertEqual(list((self.clone / ".deps").glob("micromamba*")), [])


if __name__ == "__main__":
    unittest.main()

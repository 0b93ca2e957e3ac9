"""Lockstep outside its checkout: installed, packaged for conda, and fetched by another project."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
CMAKE = Path(os.environ["CMAKE"])
CTEST = CMAKE.with_name("ctest")


def run(*command, status=0, **options):
    done = subprocess.run(
        command,
        check=False,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    if done.returncode != status:
        raise AssertionError(
            f"{command} ended with {done.returncode}:\n{done.stdout[-6000:]}"
        )
    return done.stdout


class Outside(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def assert_example_works(self, *definitions):
        source, build = self.folder / "their project", self.folder / "their-build"
        shutil.copytree(ROOT / "examples/cpp", source)
        run(CMAKE, "-S", source, "-B", build, "-G", "Ninja", *definitions)
        run(CMAKE, "--build", build, "--parallel", str(os.cpu_count()))
        self.assertIn("100% tests passed", run(CTEST, "--test-dir", build))

        (source / "known.json").write_text('{"schema_version": 1, "entries": []}')
        run(CTEST, "--test-dir", build, status=8)
        report = json.loads((build / "lockstep-out/tiny/report.json").read_text())
        self.assertEqual(report["summary"]["cases"], 300)
        found = [
            (f["ops"], f["nodes"]) for f in report["findings"] if f["status"] == "new"
        ]
        self.assertEqual(found, [(["round"], 1)])

    def assert_runs_every_part(self, prefix):
        program = prefix / "bin/lockstep"
        alone = {"cwd": self.folder, "env": {"PATH": os.defpath}}
        for target in ("simd+nnapi", "simd+torchscript", "onnxruntime@1.24.2"):
            flags = f"--target {target} --ops add,relu --dtypes f32 --cases 20 --jobs 1 --out out"
            self.assertIn("20 compared", run(program, "fuzz", *flags.split(), **alone))
        self.assertIn("</html>", (self.folder / "out/report.html").read_text())
        missing = run(program, "fuzz", "--target", "litert", status=3, **alone)
        self.assertIn(f"{prefix}/libexec/lockstep/litert", missing)


class Installed(Outside):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run(
            CMAKE,
            "--install",
            os.environ["LOCKSTEP_BUILD"],
            "--prefix",
            cls.folder / "first",
        )
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved here")

    def test_the_program_finds_its_parts(self):
        self.assert_runs_every_part(self.prefix)

    def test_it_needs_nothing_from_the_build_folder(self):
        for binary in [self.prefix / "bin/lockstep", *self.prefix.glob("lib/*.so")]:
            self.assertNotIn(
                os.environ["LOCKSTEP_BUILD"], run("readelf", "--dynamic", binary)
            )

    def test_a_project_finds_it(self):
        self.assert_example_works(f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_a_wrong_call_is_named(self):
        script = self.folder / "call.cmake"
        module = self.prefix / "lib/cmake/Lockstep/LockstepAddTest.cmake"
        for arguments, complaint in {
            "NAME a": "NAME and TARGET are required",
            "NAME a SEEDS 1 TARGET simd": "unknown arguments: SEEDS",
            "NAME a TARGET simd SEED": "no value for SEED",
        }.items():
            script.write_text(f'include("{module}")\nlockstep_add_test({arguments})\n')
            self.assertIn(complaint, run(CMAKE, "-P", script, status=1))


class Fetched(Outside):
    def test_a_project_builds_it_from_a_git_url(self):
        self.assert_example_works(
            f"-DLOCKSTEP_GIT_URL={ROOT.as_uri()}",
            f"-DCMAKE_PREFIX_PATH={CMAKE.parents[1]}",
        )


class Packaged(Outside):
    def test_the_conda_package_works_in_a_new_environment(self):
        tools, channel, prefix = (
            self.folder / name for name in ("tools", "channel", "env")
        )
        create = ("micromamba", "create", "--yes", "--quiet", "--override-channels")
        run(*create, "-p", tools, "-c", "conda-forge", "rattler-build")
        run(
            tools / "bin/rattler-build",
            "build",
            "--recipe",
            ROOT / "conda",
            "--output-dir",
            channel,
        )
        run(*create, "-p", prefix, "-c", channel, "-c", "conda-forge", "lockstep")
        self.assert_runs_every_part(prefix)


if __name__ == "__main__":
    unittest.main()

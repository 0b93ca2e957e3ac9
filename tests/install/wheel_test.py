"""The wheel: built from a git URL by plain pip, and used where there is no compiler or conda."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[1:1] = [str(ROOT / "tests/converters/pytorch"), str(ROOT / "tests/campaigns")]
os.environ.setdefault("LOCKSTEP", "unused")

import exported_test
from onnx_files import onnx_model

PLANTED = """
import lockstep
from runtimes import X, model, right, truncates

lockstep.assert_conforms(model(), X, target=right)
lockstep.assert_conforms(model(b"the_faulty_node"), X, target=truncates, out="planted")
"""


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


class Wheel(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.bin = cls.new_venv("bare venv")
        cls.tools = cls.new_venv("tools")
        # As if no environment were active. LOCKSTEP_WHEEL names one that is built already.
        if wheel := os.environ.get("LOCKSTEP_WHEEL"):
            cls.wheel = Path(wheel)
        else:
            active = (
                "CONDA_PREFIX",
                "CCACHE_BASEDIR",
                "LOCKSTEP_DEPS",
                "LOCKSTEP_ENVIRONMENTS",
            )
            plain = {
                key: value for key, value in os.environ.items() if key not in active
            }
            plain["PATH"] = "/usr/local/bin:/usr/bin:/bin"
            source = f"git+{ROOT.as_uri()}"
            run(
                cls.tools / "pip",
                "wheel",
                "--no-deps",
                source,
                cwd=cls.folder,
                env=plain,
            )
            [cls.wheel] = cls.folder.glob("*.whl")
        run(cls.bin / "pip", "install", cls.wheel)

    @classmethod
    def new_venv(cls, name):
        run(sys.executable, "-m", "venv", cls.folder / name)
        return cls.folder / name / "bin"

    def bare(self, words, status=0, folder=None):
        """Nothing but that virtual environment is on the PATH."""
        settings = {"PATH": str(folder or self.bin), "HOME": str(self.folder)}
        return run(*words.split(), status=status, cwd=self.folder, env=settings)

    def test_auditwheel_confirms_its_tag(self):
        run(self.tools / "pip", "install", "auditwheel")
        tag = self.wheel.stem.rpartition("-")[2].partition(".")[0]
        self.assertRegex(tag, r"^manylinux_2_3\d_x86_64$")
        shown = " ".join(
            run(
                self.tools / "auditwheel", "show", "--disable-isa-ext-check", self.wheel
            ).split()
        )
        self.assertIn(f'consistent with the following platform tag: "{tag}"', shown)
        self.assertLess(self.wheel.stat().st_size, 100e6)

    def test_it_loads_only_its_own_libraries_and_the_systems(self):
        venv = self.bin.parent
        binaries = [*venv.glob("**/lockstep/bin/*"), *venv.glob("**/lockstep/lib/*")]
        self.assertEqual(len(binaries), 3)
        for binary in binaries:
            for line in run("ldd", binary).splitlines():
                if "=>" in line:
                    self.assertRegex(line, f"=> (/usr/lib|/lib|{venv})")
                    self.assertNotIn("torch", line)

    def test_it_has_the_licences_of_what_it_redistributes(self):
        texts = self.bin.parent.glob("**/lockstep-*.dist-info/licenses/*/*")
        self.assertLessEqual(
            {"eigen", "libabseil", "libhwy", "libonnx", "libprotobuf", "openssl"},
            {text.parent.name for text in texts},
        )

    def test_campaigns(self):
        printed = self.bare(
            "lockstep fuzz --cases 200 --target simd --target simd+nnapi"
        )
        self.assertIn("200 compared", printed)
        self.assertIn("There was no cross-check", printed)
        page = (self.folder / "lockstep-out/fuzz/report.html").read_text()
        self.assertIn("There was no cross-check", page)
        self.bare("lockstep conform --ops exp,add --target simd+onnx")
        self.assertIn(
            "pip install ai-edge-litert", self.bare("lockstep fuzz --target litert", 3)
        )

    def test_models(self):
        (self.folder / "model.onnx").write_bytes(onnx_model(b"Exp", [b"x"]))
        records = exported_test.records_of(
            exported_test.graph_of([exported_test.LINEAR])
        )
        with zipfile.ZipFile(self.folder / "model.pt2", "w") as archive:
            for name, contents in records.items():
                archive.writestr(f"model/{name}", contents)
        for model in ("model.onnx", "model.pt2"):
            self.bare(f"lockstep check {model}")
            self.bare(f"lockstep convert {model} model.tflite")
            self.bare("lockstep check model.tflite")
            self.bare(f"lockstep diff {model} model.tflite")
        self.bare("lockstep convert model.onnx model.pt")
        self.assertIn("torch.export.save", self.bare("lockstep check model.pt", 2))

    def test_assert_conforms_names_a_planted_fault(self):
        shutil.copy(ROOT / "tests/python/runtimes.py", self.folder)
        shutil.copy(ROOT / "tests/campaigns/onnx_files.py", self.folder)
        (self.folder / "planted.py").write_text(PLANTED)
        printed = self.bare("python planted.py", 1)
        self.assertRegex(
            printed, r'(?s)ConformanceError: Failed.*"the_faulty_node" \(Floor\)'
        )

    def test_extras_bring_a_runtime_and_the_plugin(self):
        folder = self.new_venv("extras")
        run(folder / "pip", "install", f"{self.wheel}[onnxruntime,pytest]")
        self.bare(
            "lockstep fuzz --target onnxruntime --ops add,relu --cases 50", 0, folder
        )
        report = json.loads((self.folder / "lockstep-out/fuzz/report.json").read_text())
        [installed] = folder.parent.glob("**/onnxruntime-*.dist-info")
        self.assertIn(
            installed.stem.partition("-")[2], report["config"]["targets"][0]["version"]
        )
        printed = self.bare(
            "pytest --lockstep-target onnxruntime -k tanh-f32", 0, folder
        )
        self.assertRegex(printed, r"\d+ passed")
        self.assertIn("no tests ran", self.bare("pytest", 5, folder))


if __name__ == "__main__":
    unittest.main()

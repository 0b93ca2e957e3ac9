"""An NNAPI library as a user's own target, with ours in that role."""

import json
import os
import shutil
import unittest
from pathlib import Path

from command_line import ROOT, CommandLineTest, report_in

LIBRARY = Path(os.environ["NNAPI_LIBRARY"])


class LibraryTargets(CommandLineTest):
    def assert_clean(self, target, flags, **options):
        self.fuzz(0, f"--seed 1 {flags}", self.out, "--target", target, **options)
        report = report_in(self.out)
        summary = report["summary"]
        self.assertGreaterEqual(summary["compared"], 0.95 * summary["cases"])
        return report

    def test_by_its_path(self):
        shutil.copy(LIBRARY, self.shared / "libdriver.so.1")
        report = self.assert_clean("libdriver.so.1", "--cases 300")
        self.assertGreaterEqual(len(report["coverage"]["ops"]), 40)

    def test_the_example(self):
        """It is copied, since it expects the default build folder."""
        shutil.copytree(ROOT / "examples/nnapi", self.folder / "examples/nnapi")
        (self.folder / "build").mkdir()
        (self.folder / "build/lib").symlink_to(LIBRARY.parent)
        report = self.assert_clean(
            self.folder / "examples/nnapi/target.json", "--cases 60"
        )
        self.assertEqual(report["config"]["targets"][0]["family"], "my-driver")

    def test_a_bare_name_is_found_on_the_library_path(self):
        shutil.copy(LIBRARY, self.folder / "libinstalled.so")
        target = self.shared / "bare.json"
        keys = {"schema_version": 1, "name": "bare", "nnapi_library": "libinstalled.so"}
        target.write_text(json.dumps(keys))
        environment = os.environ | {"LD_LIBRARY_PATH": str(self.folder)}
        self.assert_clean(target, "--cases 10 --ops add", env=environment)
        run = self.fuzz(3, "", self.folder / "second", "--target", target)
        self.assert_one_line(run, "cannot load", "libinstalled.so")

    def test_what_is_no_such_library_is_named(self):
        (self.shared / "text.so").write_text("text")
        for status, target, cause in (
            (2, "absent.so", "there is no library"),
            (3, "text.so", "cannot load"),
            (3, os.environ["OTHER_LIBRARY"], "has no function ANeuralNetworks"),
        ):
            run = self.fuzz(status, "", self.out, "--target", target)
            self.assert_one_line(run, target, cause)


class Devices(CommandLineTest):
    """The library's NPU is faulty, and its CPU and GPU are not."""

    def campaign(self, status, present, **keys):
        target = self.folder / "target.json"
        library = os.environ["SEVERAL_DEVICES"]
        basics = {"schema_version": 1, "name": "phone", "nnapi_library": library}
        target.write_text(json.dumps(basics | keys))
        flags = "--cases 10 --nodes 1 --ops neg --dtypes f32 --seed 1"
        environment = os.environ | {"NNAPI_DEVICES": present}
        return self.fuzz(status, flags, self.out, "--target", target, env=environment)

    def assert_ran_on(self, device):
        target = report_in(self.out)["config"]["targets"][0]
        self.assertEqual(target["version"], f"7.1 on {device}")
        self.assertIn(device, " ".join(target["notes"]))

    def test_the_only_accelerator_runs_and_not_the_cpu_beside_it(self):
        self.campaign(1, "nnapi-reference vendor-npu")
        self.assert_ran_on("vendor-npu")

    def test_the_only_device_runs(self):
        self.campaign(0, "nnapi-reference")
        self.assert_ran_on("nnapi-reference")

    def test_the_named_device_runs(self):
        for status, device in (0, "nnapi-reference"), (1, "vendor-npu"):
            present = "nnapi-reference vendor-npu vendor-gpu"
            self.campaign(status, present, nnapi_device=device)
            self.assert_ran_on(device)

    def test_an_unclear_choice_lists_the_devices(self):
        run = self.campaign(3, "nnapi-reference vendor-npu vendor-gpu")
        self.assert_one_line(
            run, "nnapi_device", "vendor-npu (accelerator", "vendor-gpu (GPU"
        )

    def test_an_unknown_name_lists_the_devices(self):
        run = self.campaign(3, "nnapi-reference vendor-npu", nnapi_device="dsp")
        self.assert_one_line(run, '"dsp"', "nnapi-reference (CPU", "vendor-npu")

    def test_a_library_without_devices_runs_nothing(self):
        self.assert_one_line(self.campaign(3, ""), "no device")


if __name__ == "__main__":
    unittest.main()

"""Each command does its job, and says by its exit status how that went."""

import shutil
import struct
import unittest
from xml.etree import ElementTree

from command_line import (
    ROUNDING,
    THREE_FAULTS,
    CommandLineTest,
    files_in,
    report_in,
    results_in,
)


def findings_in(out):
    return [(f["kind"], f["ops"], f["nodes"]) for f in report_in(out)["findings"]]


def last_float(path):
    return struct.unpack("<f", path.read_bytes()[-4:])[0]


def set_last_float(path, value):
    path.write_bytes(path.read_bytes()[:-4] + struct.pack("<f", value))


class Fuzz(CommandLineTest):
    def test_the_runtime_is_clean(self):
        run = self.fuzz(0, "--seed 1 --cases 300", self.out)
        report = report_in(self.out)
        self.assertTrue(report["complete"])
        self.assertEqual(report["summary"]["cases"], 300)
        self.assertGreaterEqual(report["summary"]["compared"], 0.95 * 300)
        self.assertIn(f"Report: {self.out}/report.html\n", run.stdout)
        self.assertIn("</html>", (self.out / "report.html").read_text())
        suite = ElementTree.parse(self.out / "junit.xml").find("testsuite")
        self.assertEqual(suite.get("failures"), "0")

    def test_a_time_limit_ends_a_campaign(self):
        self.fuzz(0, "--time 0.3s", self.out)
        report = report_in(self.out)
        self.assertTrue(report["complete"])
        self.assertIsNone(report["config"]["cases"])
        self.assertGreaterEqual(report["summary"]["wall_seconds"], 0.3)

    def test_crashes_and_hangs_are_findings_and_the_campaign_finishes(self):
        targets = "--target tanh-segfaults --target floor-hangs --timeout 1s"
        graphs = "--ops tanh,floor,neg --dtypes f32 --nodes 3 --cases 12"
        self.fuzz(1, f"{targets} {graphs}", self.out)
        self.assertCountEqual(
            findings_in(self.out), [("crash", ["tanh"], 1), ("timeout", ["floor"], 1)]
        )
        report = report_in(self.out)
        self.assertEqual((report["complete"], report["summary"]["cases"]), (True, 12))
        crash = next(f for f in report["findings"] if f["kind"] == "crash")
        text = (self.out / crash["directory"] / "finding.md").read_text()
        self.assertIn("SIGSEGV", text)
        self.assertRegex(text, r"\n#\d+ lockstep_planted\+0x[0-9a-f]+")
        self.assertIn(r"tanh: table pointer \x{ff}\u{1} is null", text)

    def test_a_fork_server_reports_crashes_as_a_new_worker_would(self):
        crashes = []
        for target in ("tanh-segfaults", "forkable-segfaults"):
            flags = (
                f"--target {target} --ops tanh,neg --dtypes f32 --nodes 2 --cases 12"
            )
            self.fuzz(1, flags, self.folder / target)
            (crash,) = report_in(self.folder / target)["findings"]
            crashes.append([crash[key] for key in ("kind", "count", "message")])
        self.assertEqual(*crashes)

    def test_a_crash_that_does_not_recur_is_flaky(self):
        self.fuzz(1, "--target crashes-once --cases 60", self.out)
        found = [f for f in report_in(self.out)["findings"] if f["target"] != "pytorch"]
        self.assertEqual([(f["kind"], f["flaky"]) for f in found], [("crash", True)])

    def test_results_do_not_depend_on_the_number_of_jobs(self):
        for jobs in "13":
            self.fuzz(1, f"{THREE_FAULTS} --cases 80 --jobs {jobs}", self.folder / jobs)
        self.assertGreaterEqual(len(findings_in(self.folder / "1")), 3)
        self.assertEqual(results_in(self.folder / "3"), results_in(self.folder / "1"))

    def test_nothing_to_compare(self):
        run = self.fuzz(3, "--target cannot-start", self.out)
        self.assert_one_line(run, "cannot-start", "no NPU is attached")
        run = self.fuzz(3, "--target integers-only --dtypes f32", self.out)
        self.assert_one_line(run, "in common")

    def test_generation_stays_within_what_the_target_supports(self):
        self.fuzz(0, "--target integers-only --cases 40", self.out)
        self.assertEqual(report_in(self.out)["summary"]["unsupported"], 0)


class Models(CommandLineTest):
    """The case is the reproducer of a rounding fault: one round of one f32."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.fuzz(1, ROUNDING, cls.shared)
        (cls.finding,) = report_in(cls.shared)["findings"]

    def setUp(self):
        super().setUp()
        self.case = self.folder / "a case"
        shutil.copytree(self.shared / self.finding["directory"], self.case)

    def check(self, status, flags=""):
        return self.lockstep(status, f"check {flags}", self.case, "--out", self.out)

    def test_check_replays_a_finding_under_the_same_id(self):
        run = self.check(1, "--target round-half-away")
        (replayed,) = report_in(self.out)["findings"]
        self.assertEqual(replayed["id"], self.finding["id"])
        self.assertIn(f"NEW {replayed['id']}", run.stdout)

    def test_check_of_an_unsupported_model_is_no_pass(self):
        run = self.check(3, "--target integers-only")
        self.assertIn("Nothing could be compared", run.stdout)
        self.assertEqual(report_in(self.out)["summary"]["unsupported"], 1)

    def test_stored_outputs_are_checked(self):
        self.lockstep(0, "exec", self.case, "--out", self.case)
        self.check(0)
        set_last_float(self.case / "output_0.npy", 12345)
        self.assertRegex(self.check(1).stdout, "UNMET .*output_0.npy.*not 12345")
        report = report_in(self.out)
        self.assertEqual((len(report["unmet_outputs"]), report["findings"]), (1, []))

    def test_exec_runs_the_given_input_on_the_given_target(self):
        model, given = self.case / "model.lsir", self.case / "input_0.npy"
        set_last_float(given, 2.5)
        for target, rounded in {"simd": 2, "round-half-away": 3}.items():
            words = f"exec --target {target} --out"
            self.lockstep(0, words, self.out, model, "--input", given)
            self.assertEqual(last_float(self.out / "output_0.npy"), rounded)
        self.assertEqual(last_float(self.out / "earlier/1/output_0.npy"), 2)

    def test_exec_keeps_the_inputs_that_it_made_up(self):
        self.lockstep(0, "exec", self.case / "model.lsir", "--out", self.out)
        made_up = last_float(self.out / "input_0.npy")
        self.assertEqual(last_float(self.out / "output_0.npy"), round(made_up))

    def test_exec_of_an_unsupported_model_writes_nothing(self):
        words = "exec --target integers-only --out"
        self.assert_one_line(self.lockstep(3, words, self.out, self.case), "round")
        self.assertEqual(files_in(self.out), {})

    def test_show(self):
        text = self.lockstep(0, "show", self.case).stdout
        self.assertRegex(text, r"round\b.*%0")
        self.assertEqual(
            self.lockstep(0, "show", self.case / "model.lsir").stdout, text
        )

    def test_targets(self):
        lines = self.lockstep(0, "targets").stdout.splitlines()
        names = {line.split()[0] for line in lines}
        self.assertLessEqual({"simd", "pytorch", "ten-faults"}, names)
        self.assertTrue(any(name.startswith("simd:") for name in names))


if __name__ == "__main__":
    unittest.main()

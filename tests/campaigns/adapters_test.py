"""Target files, adapters that behave and that do not, and the examples."""

import json
import os
import sys
import unittest

from command_line import LOCKSTEP, RESPELLINGS, ROOT, CommandLineTest, report_in
from onnx_files import onnx_model


class TargetFileTest(CommandLineTest):
    def target_file(self, *arguments, **keys):
        path = self.folder / "my target.json"
        command = [
            sys.executable,
            str(ROOT / "tests/campaigns/unruly_adapter.py"),
            *arguments,
        ]
        document = {
            "schema_version": 1,
            "name": "unruly",
            "adapter": {"command": command, "format": "onnx"},
            "ops": ["neg", "abs"],
            "dtypes": ["f32"],
            "without_spellings": RESPELLINGS,
        }
        given = {
            key: value for key, value in (document | keys).items() if value is not None
        }
        path.write_text(json.dumps(given))
        return path

    def campaign(self, status, target, flags=""):
        flags = f"--seed 2 --cases 8 --nodes 1 --timeout 1s {flags}"
        return self.fuzz(status, flags, self.out, "--target", target)

    def findings(self):
        return [f for f in report_in(self.out)["findings"] if f["family"] != "pytorch"]


class UnrulyAdapters(TargetFileTest):
    def test_each_misdeed_is_a_clear_finding_and_the_campaign_goes_on(self):
        for arguments, (kind, message) in {
            "dies": ("crash", "its adapter died of SIGSEGV"),
            "dies forkable": ("crash", "died of SIGSEGV"),
            "exits": ("crash", "exited with status 7"),
            "hoards": ("memory", "ran out of memory"),
            "hangs": ("timeout", "no answer"),
            "floods": ("crash", "floods its output"),
            "floods-its-errors": ("timeout", "no answer"),
            "garbage": ("crash", "broke the protocol"),
            "lies": ("crash", "should be 8 for f32[2]"),
            "miscounts": ("shape", "2 outputs where 1"),
            "gives-nothing": ("shape", "0 outputs where 1"),
        }.items():
            with self.subTest(arguments):
                self.campaign(1, self.target_file(*arguments.split()))
                (finding,) = self.findings()
                self.assertEqual((finding["kind"], finding["ops"]), (kind, ["abs"]))
                self.assertIn(message, finding["message"])
                self.assertTrue(
                    (self.out / finding["directory"] / "model.onnx").exists()
                )
                report = report_in(self.out)
                self.assertEqual(report["summary"]["cases"], 8)
                self.assertIn("neg", report["coverage"]["ops"])

    def test_a_refusal_of_some_values_is_a_finding(self):
        self.campaign(1, self.target_file("refuses-negatives"))
        (finding,) = self.findings()
        self.assertEqual((finding["kind"], finding["ops"]), ("refused", ["abs"]))

    def test_a_stray_crash_does_not_make_a_finding_of_what_it_lacks(self):
        model = self.folder / "abs.onnx"
        model.write_bytes(onnx_model(b"Abs", [b"x"]))
        target = self.target_file("refuses-then-dies")
        self.lockstep(3, "check", model, "--target", target, "--out", self.out)
        self.assertEqual(report_in(self.out)["summary"]["unsupported"], 1)
        self.assertEqual(self.findings(), [])

    def test_one_that_wears_out_is_restarted_and_lacks_nothing(self):
        def coverage(status, requests):
            target = self.target_file("wears-out", requests, dtypes=["f32", "f64"])
            self.campaign(status, target, "--jobs 1")
            report = report_in(self.out)
            return report["config"]["support"], report["summary"]["targets"]

        # It takes four requests to probe it.
        self.assertEqual(coverage(0, "1000"), coverage(1, "3"))
        (finding,) = self.findings()
        self.assertEqual(finding["attributes"], ["a worn-out process"])
        self.assertIn("no handle is left", finding["message"])

    def test_one_that_stays_worn_out_is_no_pass(self):
        target = self.target_file("wears-out", "7", str(self.folder / "worn"))
        self.assertIn("no handle is left", self.campaign(3, target, "--jobs 1").stderr)

    def finding_and_long_waits(self, mode):
        model, log = self.folder / "abs.onnx", self.folder / "log"
        model.write_bytes(onnx_model(b"Abs", [b"x"], shape=(5,)))
        log.touch()
        target = self.target_file(mode, str(log))
        flags = ["--target", target, "--timeout", "3s", "--out", self.out]
        self.lockstep(1, "check", model, *flags)
        (finding,) = self.findings()
        return finding, log.read_text().count("waited")

    def test_a_hang_that_comes_and_goes_is_not_reduced_at_the_full_limit(self):
        finding, waits = self.finding_and_long_waits("hangs-but-once")
        self.assertEqual((finding["kind"], finding["flaky"]), ("timeout", True))
        # To meet it, to meet it again, and to confirm the reduced case.
        self.assertEqual(waits, 3)

    def test_only_the_first_variant_that_hangs_gets_the_full_limit(self):
        finding, waits = self.finding_and_long_waits("errs-or-hangs")
        self.assertEqual((finding["kind"], waits), ("value", 1))

    def test_a_finding_keeps_no_respelling_that_the_target_was_not_given(self):
        self.campaign(1, self.target_file("dies-once", str(self.folder / "died")))
        (finding,) = self.findings()
        files = [file.name for file in (self.out / finding["directory"]).iterdir()]
        self.assertIn("model.onnx", files)
        self.assertNotIn("spelling.txt", files)

    def test_a_finding_names_the_pass_that_it_needs(self):
        self.campaign(1, self.target_file("fuses-wrongly"))
        self.assertEqual([each["passes"] for each in self.findings()], [["fuse"]])

    def test_one_that_runs_nothing_is_no_pass(self):
        for mode, words in {
            "cannot-start": "the driver is missing",
            "cannot-start-and-says-goodbye": "the driver is missing",
            "cannot-start-on-a-board": "the driver is missing",
            "supports-nothing": "no NPU is attached",
            "is-newer": "speaks protocol 2",
        }.items():
            self.assert_one_line(self.campaign(3, self.target_file(mode)), words)
        missing = {"command": ["./no such program"], "format": "onnx"}
        run = self.campaign(3, self.target_file(adapter=missing))
        self.assert_one_line(run, "no such program")


class UnrulyConverters(TargetFileTest):
    def converter(self, script):
        """A converter from ONNX to ONNX, whose script has its files as $0 and $1."""
        command = ["sh", "-c", script, "{input}", "{output}"]
        converter = {"command": command, "reads": "onnx", "writes": "onnx"}
        return self.target_file(adapter=None, converter=converter)

    def test_one_that_dies_or_changes_the_meaning_is_a_finding(self):
        for misdeed, kind in {
            "kill -SEGV $$": "crash",
            'sed -i s/Abs/Neg/ "$1"': "value",
        }.items():
            with self.subTest(misdeed):
                script = f'cp "$0" "$1"; if grep -q Abs "$0"; then {misdeed}; fi'
                self.campaign(1, self.converter(script))
                (finding,) = self.findings()
                self.assertEqual((finding["kind"], finding["ops"]), (kind, ["abs"]))

    def test_one_that_converts_nothing_is_no_pass(self):
        for script, words in {
            "echo no licence >&2; exit 1": "no licence",
            "true": "wrote no file",
        }.items():
            self.assert_one_line(self.campaign(3, self.converter(script)), words)


class TargetFiles(TargetFileTest):
    def test_mistakes_are_named(self):
        for keys, cause in (
            ({"opps": []}, "opps"),
            ({"ops": ["negate"]}, "negate"),
            ({"schema_version": 2}, "version"),
            ({"adapter": {"command": [], "format": "onnx"}}, "adapter.command"),
            ({"adapter": {"command": ["x"], "format": "coreml"}}, "adapter.format"),
            ({"adapter": {"command": ["${NO_SUCH}"], "format": "onnx"}}, "NO_SUCH"),
            ({"converter": {}}, "exactly one"),
            ({"contract": [{"kind": "ulps", "amount": 2}]}, "reason"),
        ):
            with self.subTest(cause):
                run = self.campaign(2, self.target_file("refuses", **keys))
                self.assert_one_line(run, "my target.json", cause)

    def test_a_file_as_windows_saves_it(self):
        path = self.target_file("refuses", ops=["neg"])
        path.write_bytes(b"\xef\xbb\xbf// mine\r\n" + path.read_bytes() + b"\r\n")
        self.campaign(0, path)

    def test_a_variant_changes_some_keys(self):
        path = self.target_file("miscounts", variants={"safe": {"ops": ["neg"]}})
        self.campaign(0, f"{path}:safe")
        self.assert_one_line(self.campaign(2, f"{path}:other"), ":safe")


class Examples(TargetFileTest):
    def test_each_runs_clean(self):
        for name in ("adapter", "converter"):
            with self.subTest(name):
                target = ROOT / f"examples/{name}/target.json"
                path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
                environment = os.environ | {"LOCKSTEP": LOCKSTEP, "PATH": path}
                self.fuzz(
                    0, "--cases 20", self.out, "--target", target, env=environment
                )
                self.assertGreaterEqual(report_in(self.out)["summary"]["compared"], 15)


if __name__ == "__main__":
    unittest.main()

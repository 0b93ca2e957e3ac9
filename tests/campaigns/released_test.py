"""What users stored with a release opens in this one. The files in tests/released never change."""

import json
import shutil
import struct
import unittest

from command_line import ROOT, CommandLineTest, files_in, report_in

STORED = ROOT / "tests/released/version_1"


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


class StoredFilesTest(CommandLineTest):
    def setUp(self):
        super().setUp()
        self.stored = shutil.copytree(STORED, self.folder / "stored")
        self.campaign = self.stored / "campaign"
        self.earlier = report_in(self.campaign)

    def resume(self, status):
        cases = self.earlier["summary"]["cases"] + 20
        return self.fuzz(status, f"--resume --cases {cases}", self.campaign)


class VersionOne(StoredFilesTest):
    def assert_resumes(self):
        run = self.resume(0)
        report = report_in(self.campaign)
        self.assertTrue(report["complete"])
        self.assertEqual(
            report["summary"]["cases"], self.earlier["summary"]["cases"] + 20
        )
        self.assertEqual(report["findings"][0]["id"], self.earlier["findings"][0]["id"])
        self.assertGreaterEqual(
            report["findings"][0]["count"], self.earlier["findings"][0]["count"]
        )
        return run

    def test_graphs_give_their_stored_outputs(self):
        cases = list((self.stored / "cases").iterdir())
        self.lockstep(0, "check --jobs 1 --out", self.out, *cases)
        self.assertEqual(report_in(self.out)["summary"]["compared"], len(cases))

    def test_a_report_and_its_findings_come_through_a_merge(self):
        self.lockstep(3, "merge", self.campaign, "--out", self.out)
        merged = report_in(self.out)
        for part in "summary", "coverage":
            self.assertLessEqual(self.earlier[part].keys(), merged[part].keys())
        self.assertEqual(merged["coverage"]["ops"], self.earlier["coverage"]["ops"])
        self.assertEqual(
            files_in(self.out / "findings").keys(),
            files_in(self.campaign / "findings").keys(),
        )

    def test_an_interrupted_campaign_goes_on(self):
        self.assert_resumes()

    def test_so_does_one_from_a_release_with_another_generator_and_contract(self):
        def age(report):
            report["environment"]["lockstep_version"] = "0.0.9"
            report["config"]["generator_version"] = 1
            report["config"]["targets"][0]["contract"]["relaxations"].pop()

        edit_json(self.campaign / "report.json", age)
        self.assertIn("Lockstep 0.0.9", self.assert_resumes().stderr)

    def test_a_baseline_knows_its_fault_and_replays_it(self):
        flags = "--target round-half-away --ops round --dtypes f32 --nodes 1 --cases 40"
        self.fuzz(0, flags, self.out, "--baseline", self.stored / "baseline.json")
        report = report_in(self.out)
        self.assertEqual(
            [each["note"] for each in report["findings"]], ["Ties go away from zero."]
        )
        self.assertEqual([each["fixed"] for each in report["replays"]], [False])

    def test_a_target_file_keeps_its_contract_and_variants(self):
        self.fuzz(
            0, "--cases 3", self.out, "--target", f"{self.stored}/target.json:flushing"
        )
        relaxations = report_in(self.out)["config"]["targets"][0]["contract"][
            "relaxations"
        ]
        self.assertLessEqual(
            {"A table.", "For speed."}, {each["reason"] for each in relaxations}
        )


class NewerVersions(StoredFilesTest):
    def test_json_files_are_refused_and_left_alone(self):
        report = self.campaign / "report.json"
        baseline, target = self.stored / "baseline.json", self.stored / "target.json"
        for path in report, baseline, target:
            edit_json(path, lambda document: document.update(schema_version=99))
        before = files_in(self.stored)
        for run in (
            self.resume(2),
            self.fuzz(2, "--update-baseline", self.out, "--baseline", baseline),
            self.fuzz(2, "", self.out, "--target", target),
        ):
            self.assert_one_line(run, "format version 99", "upgrade Lockstep")
        self.assertEqual(files_in(self.stored), before)

    def test_a_graph_is_refused(self):
        model = self.stored / "cases/casts/model.lsir"
        file = bytearray(model.read_bytes())
        (root,) = struct.unpack_from("<I", file)
        vtable = root - struct.unpack_from("<i", file, root)[0]
        (first_field,) = struct.unpack_from("<H", file, vtable + 4)
        struct.pack_into("<I", file, root + first_field, 99)
        model.write_bytes(file)
        self.assert_one_line(self.lockstep(2, "show", model), "format version is 99")


if __name__ == "__main__":
    unittest.main()

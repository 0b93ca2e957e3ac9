"""Shards and a merge give what one run gives."""

import json
import shutil
import unittest

from command_line import THREE_FAULTS, CommandLineTest, files_in, report_in, results_in

CAMPAIGN = f"{THREE_FAULTS} --cases 100"


class Shards(CommandLineTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.shards = [cls.shared / f"shard-{i}" for i in range(3)]
        for i, shard in enumerate(cls.shards):
            cls.fuzz(1, f"{CAMPAIGN} --shard {i}/3", shard)

    def merge(self, status, *arguments):
        return self.lockstep(status, "merge --out", self.out, *arguments)

    def test_merged_shards_equal_one_run(self):
        self.fuzz(1, CAMPAIGN, self.folder / "whole")
        self.merge(1, *reversed(self.shards))
        self.assertEqual(results_in(self.out), results_in(self.folder / "whole"))

    def test_missing_and_repeated_shards_are_named(self):
        first, _, last = self.shards
        run = self.merge(2, first, last, last)
        self.assert_one_line(run, "shard 1/3 is missing", "shard 2/3 is repeated", last)
        self.assertFalse(self.out.exists())

    def test_a_shard_that_never_started_is_named(self):
        self.assert_one_line(self.merge(2, *self.shards[:2], self.folder), self.folder)

    def test_a_mismatched_shard_is_named(self):
        stray = self.folder / "stray"
        self.fuzz(1, f"{CAMPAIGN} --shard 2/3 --seed 9", stray)
        self.assert_one_line(self.merge(2, *self.shards[:2], stray), stray, "seed")

    def test_an_unfinished_shard_leaves_the_merge_unfinished(self):
        cut_short = shutil.copytree(self.shards[2], self.folder / "cut short")
        report = report_in(cut_short) | {"complete": False}
        (cut_short / "report.json").write_text(json.dumps(report))
        run = self.merge(1, *self.shards[:2], cut_short)
        self.assertIn(f'UNFINISHED shard "{cut_short}"', run.stdout)
        self.assertFalse(report_in(self.out)["complete"])

    def test_a_merged_report_is_not_resumed(self):
        """Shards stop at different cases, so its count does not say where to go on."""
        self.merge(1, *self.shards)
        before = files_in(self.out)
        run = self.fuzz(2, "--resume --cases 200", self.out)
        self.assert_one_line(run, "resume each shard")
        self.assertEqual(files_in(self.out), before)

    def test_a_shard_is_not_resumed_as_another(self):
        run = self.fuzz(2, "--resume --shard 1/3", self.shards[0])
        self.assert_one_line(run, "it is shard 0")

    def test_merge_keeps_the_baseline(self):
        baseline = ["--baseline", self.folder / "known.json"]
        self.merge(0, *self.shards, *baseline, "--update-baseline")
        self.merge(0, *self.shards, *baseline)
        self.assertEqual(
            {f["status"] for f in report_in(self.out)["findings"]}, {"known"}
        )


if __name__ == "__main__":
    unittest.main()

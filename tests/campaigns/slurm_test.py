"""The scripts in examples/slurm, on a real Slurm."""

import os
import subprocess
import time
import unittest

from command_line import (
    LOCKSTEP,
    ROOT,
    THREE_FAULTS,
    CommandLineTest,
    cases_saved,
    report_in,
    results_in,
    wait_until,
)
from slurm_cluster import cluster, slurm

CAMPAIGN = f"{THREE_FAULTS} --cases 2000"


def described(job):
    words = slurm("scontrol", "show", "job", job).split()
    return dict(word.split("=", 1) for word in words if "=" in word)


def queue_is_empty():
    time.sleep(0.5)
    return not slurm("squeue", "--noheader")


class Slurm(CommandLineTest):
    def test_requeued_shards_merge_into_the_report_of_one_run(self):
        self.enterContext(cluster(self.shared))
        submitted = subprocess.check_output(
            [ROOT / "examples/slurm/submit.sh", self.out, "2", *CAMPAIGN.split()],
            env=os.environ | {"LOCKSTEP": LOCKSTEP},
            cwd=self.folder,
            text=True,
        )
        array, merge = (line.split()[-1] for line in submitted.splitlines())

        disturbances = [
            ["scontrol", "requeue"],  # As preemption does.
            [
                "scancel",
                "--batch",
                "--signal=USR1",
            ],  # As the time limit's warning does.
        ]
        for i, disturb in enumerate(disturbances):
            shard, task = self.out / f"shard-{i}", f"{array}_{i}"
            wait_until(lambda shard=shard: cases_saved(shard))
            slurm(*disturb, task)
            wait_until(lambda shard=shard: report_in(shard).get("stop_reasons"))
            self.assertFalse(report_in(shard)["complete"])
        wait_until(queue_is_empty, seconds=400)

        for i in range(2):
            task = described(f"{array}_{i}")
            self.assertEqual((task["Restarts"], task["JobState"]), ("1", "COMPLETED"))
            self.assertFalse((self.out / f"shard-{i}/earlier").exists())
        self.assertEqual(described(merge)["ExitCode"], "1:0")
        self.fuzz(1, CAMPAIGN, self.folder / "whole")
        self.assertEqual(results_in(self.out), results_in(self.folder / "whole"))


if __name__ == "__main__":
    unittest.main()

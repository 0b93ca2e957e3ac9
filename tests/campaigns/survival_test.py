"""However a campaign is disturbed, resuming it gives the results of an undisturbed one."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
import unittest
from contextlib import suppress
from pathlib import Path

from command_line import (
    THREE_FAULTS,
    CommandLineTest,
    Supervisor,
    cases_saved,
    command,
    files_in,
    report_in,
    results_in,
    wait_until,
)

CASES = 300
CAMPAIGN = f"{THREE_FAULTS} --seed 3 --cases {CASES}"
PAGE = resource.getpagesize()


class Survival(CommandLineTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.undisturbed = cls.shared / "undisturbed"
        cls.fuzz(1, CAMPAIGN, cls.undisturbed)

    def setUp(self):
        super().setUp()
        self.random = random.Random(os.environ.get("LOCKSTEP_TEST_SEED", "1"))

    def start(self, flags):
        return Supervisor(command(f"fuzz {flags} --resume --out", self.out))

    def wait_until_under_way(self, run):
        """A run saves its report as soon as its targets have started."""
        path, begun = self.out / "report.json", time.time()
        wait_until(
            lambda: (
                run.poll() is not None
                or (path.exists() and path.stat().st_mtime > begun)
            )
        )

    def assert_resumes(self, flags="--resume"):
        self.fuzz(1, flags, self.out)
        self.assertEqual(results_in(self.out), results_in(self.undisturbed))

    def test_supervisor_killed(self):
        for jobs in (1, 2, 1, 2, 1):
            with self.start(f"{CAMPAIGN} --jobs {jobs}") as run:
                self.wait_until_under_way(run)
                time.sleep(self.random.expovariate(20))
                run.kill()
                self.assertEqual(run.wait(), -signal.SIGKILL)
                wait_until(lambda run=run: not run.workers(), seconds=10)
            self.assertFalse(report_in(self.out)["complete"])
        self.assert_resumes()

    def test_workers_killed(self):
        with self.start(f"{CAMPAIGN} --jobs 1") as run:
            self.wait_until_under_way(run)
            killed = set()
            while len(killed) < 6:
                time.sleep(self.random.expovariate(30))
                self.assertIsNone(run.poll(), "the campaign is too short for this test")
                with suppress(IndexError, ProcessLookupError):
                    worker = self.random.choice(sorted(run.workers()))
                    os.kill(worker, signal.SIGKILL)
                    killed.add(worker)
            self.assertEqual(run.wait(), 1)
            self.assertEqual(run.workers(), {})
        self.assertEqual(results_in(self.out), results_in(self.undisturbed))

    def test_a_hung_worker_dies_with_its_supervisor(self):
        flags = "--target floor-hangs --ops floor --dtypes f32 --timeout 5m --jobs 1"
        for stop in (signal.SIGKILL, signal.SIGTERM):
            with self.subTest(stop.name), self.start(flags) as run:
                self.wait_until_under_way(run)
                time.sleep(0.2)
                # The hung one, PyTorch, and PyTorch's fork server.
                self.assertEqual(len(run.workers()), 3)
                run.send_signal(stop)
                run.wait(timeout=60)
                wait_until(lambda run=run: not run.workers(), seconds=10)

    def test_interrupted(self):
        for stop in (signal.SIGINT, signal.SIGTERM):
            with self.start(f"{CAMPAIGN} --jobs 1") as run:
                self.wait_until_under_way(run)
                wait_until(lambda: cases_saved(self.out))
                run.send_signal(stop)
                self.assertIn("--resume", run.communicate()[0])
                self.assertEqual((run.returncode, run.workers()), (1, {}))
            report = report_in(self.out)
            self.assertFalse(report["complete"])
            self.assertTrue((self.out / "junit.xml").exists())
            page = self.out / "report.html"
            self.assertIn(report["findings"][0]["id"], page.read_text())
            page.unlink()
        self.assert_resumes()

    def small_disk(self):
        """A tmpfs in a namespace of its own, which needs no privilege and cannot leak."""
        script = 'mount -t tmpfs -o size=2m tmpfs "$0" && echo mounted && cat'
        holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.enterContext(holder)
        if not holder.stdout.readline():
            self.skipTest("this system allows no user namespace to mount a tmpfs in")
        return Path(f"/proc/{holder.pid}/root{self.folder}")

    def test_full_disk(self):
        disk = self.small_disk()
        self.out, ballast = disk / "out", disk / "ballast"
        with ballast.open("wb", buffering=0) as file:
            file.write(bytes(4 << 20))
        # Each attempt gets a little further before the disk is full again.
        for pages in (0, *(self.random.randint(5, 9) for _ in range(4))):
            os.truncate(ballast, ballast.stat().st_size - pages * PAGE)
            run = self.fuzz(2, f"{CAMPAIGN} --resume", self.out)
            self.assertRegex(run.stderr, "lockstep: .*: No space left on device\n$")
        ballast.unlink()
        self.assert_resumes()

    def test_quota_exceeded_by_the_report_and_the_log(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (PAGE, PAGE))

        with open("/dev/full", "w") as log:
            self.fuzz(2, CAMPAIGN, self.out, preexec_fn=limit_files, stderr=log)
            self.assertEqual(files_in(self.out), {})
            # Progress that cannot be printed is no reason to give up the night.
            self.fuzz(1, f"{CAMPAIGN} --resume", self.out, stderr=log)
        self.assertEqual(results_in(self.out), results_in(self.undisturbed))

    def test_a_finished_campaign_can_be_extended(self):
        self.fuzz(1, CAMPAIGN.replace(str(CASES), "50"), self.out)
        self.assert_resumes(f"--resume --cases {CASES}")

    def test_resuming_with_other_settings_is_refused(self):
        before = files_in(shutil.copytree(self.undisturbed, self.out))
        causes = {
            "--seed 4": 'seed differs: "3" versus "4"',
            "--dtypes f64": "dtypes differs",
            "--target simd": "the list of targets differs",
            "--shard 0/2": "the number of shards differs: 1 versus 2",
            "--cases 50": f"has already run case {CASES - 1}",
        }
        for flags, cause in causes.items():
            with self.subTest(flags):
                run = self.fuzz(2, f"--resume {flags}", self.out)
                self.assert_one_line(run, "cannot resume", cause)
                self.assertEqual(files_in(self.out), before)


if __name__ == "__main__":
    unittest.main()

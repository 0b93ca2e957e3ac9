"""A run that did not finish has no verdict, and leaves nothing that says it passed."""

import os
import shutil
import signal
import unittest

from command_line import (
    LOCKSTEP,
    CommandLineTest,
    Supervisor,
    cases_saved,
    command,
    junit_errors,
    report_in,
    wait_until,
)

SMALL = "--ops neg --dtypes f32 --nodes 1"


class Unfinished(CommandLineTest):
    def assert_no_verdict(self, cause, out=None):
        report = report_in(out or self.out)
        self.assertEqual((report["exit_status"], report["complete"]), (3, False))
        self.assertIn(cause, report["no_verdict"][0])
        self.assertIn(cause, junit_errors(out or self.out)[0])

    def hanging_target(self):
        """It hangs on the first tensor that is larger than those of the probe."""
        self.hung = self.folder / "hung"
        return self.small_runtime(f"""
def on_run(model, number, inputs, outputs):
    if outputs[0].size > 16:
        open({str(self.hung)!r}, "w").close()
        time.sleep(600)""")

    def test_conform_that_is_stopped(self):
        with Supervisor(command("conform --jobs 1 --out", self.out)) as run:
            wait_until(lambda: cases_saved(self.out))
            run.terminate()
            self.assertIn("did not finish: it was interrupted", run.communicate()[0])
            self.assertEqual(run.returncode, 3)
        self.assert_no_verdict("interrupted")

    def test_a_run_that_is_stopped_in_a_hang_after_its_time_is_up(self):
        flags = f"fuzz {SMALL} --seed 1 --time 0.001s --jobs 1 --timeout 5m --resume"
        arguments = command(flags, "--target", self.hanging_target(), "--out", self.out)
        # Resuming does not finish it either, since it comes to the same case.
        for _ in range(2):
            with Supervisor(arguments) as run:
                wait_until(self.hung.exists)
                run.terminate()
                self.assertEqual(run.wait(), 3)
            self.assert_no_verdict("interrupted")
            self.hung.unlink()

    def test_a_killed_run_leaves_no_pass_and_no_hung_adapter(self):
        self.fuzz(0, "--cases 1", self.out)
        flags = f"fuzz {SMALL} --jobs 1 --timeout 5m"
        target = self.hanging_target()
        with Supervisor(command(flags, "--target", target, "--out", self.out)) as run:
            wait_until(self.hung.exists)
            run.send_signal(signal.SIGKILL)
            run.wait()
            wait_until(lambda: not run.workers(), seconds=10)
        self.assert_no_verdict("did not finish")

    def test_a_shard_whose_device_dies_and_its_merge(self):
        dead = self.folder / "dead"
        target = self.small_runtime(f"""
loads = itertools.count()
def on_load(model):
    if "DIES" in os.environ and (next(loads) > 12 or os.path.exists({str(dead)!r})):
        open({str(dead)!r}, "w").close()
        raise RuntimeError("the device is gone")""")
        shards = [self.folder / "0", self.folder / "1"]
        flags = f"{SMALL} --cases 60 --shard"
        self.fuzz(0, f"{flags} 0/2", shards[0], "--target", target)
        dying = os.environ | {"DIES": ""}
        self.fuzz(3, f"{flags} 1/2", shards[1], "--target", target, env=dying)
        self.assert_no_verdict("the device is gone", shards[1])
        self.lockstep(3, "merge --out", self.out, *shards)
        self.assert_no_verdict("the device is gone")

    def test_a_shard_that_cannot_start_is_merged_as_unfinished_and_resumes(self):
        shards = [self.folder / "0", self.folder / "1"]
        flags = f"{SMALL} --cases 10 --shard"
        self.fuzz(0, f"{flags} 0/2", shards[0], "--target", self.small_runtime())
        broken = self.small_runtime("sys.exit('no driver')")
        self.fuzz(3, f"{flags} 1/2", shards[1], "--target", broken)
        self.assertIn(
            "no driver", self.lockstep(3, "merge --out", self.out, *shards).stdout
        )
        self.small_runtime()
        self.fuzz(0, "--resume", shards[1])
        self.lockstep(0, "merge --out", self.out, *shards)

    def test_a_run_that_cannot_start_replaces_the_last_report(self):
        self.fuzz(0, "--cases 1", self.out)
        self.fuzz(3, "--target cannot-start", self.out)
        self.assert_no_verdict("no NPU is attached")
        self.assertEqual(report_in(self.out / "earlier/1")["exit_status"], 0)

    def test_a_refused_command_takes_a_passing_report_away(self):
        for words in (
            "fuzz --baseline absent.json",
            "fuzz --absent",
            "fuzz --cases absent",
            "check absent.onnx",
            "merge absent",
        ):
            with self.subTest(words):
                self.fuzz(0, "--cases 1", self.out)
                run = self.lockstep(2, words, "--out", self.out)
                self.assert_one_line(run, "absent", "earlier/")
                self.assertEqual(
                    [path.name for path in self.out.iterdir()], ["earlier"]
                )

    def test_resuming_a_finished_campaign_says_that_it_ran_nothing(self):
        for limit in ("--cases 2", "--time 0.1s"):
            self.assertNotIn("ran nothing", self.fuzz(0, limit, self.out).stdout)
            self.assertIn("ran nothing", self.fuzz(0, "--resume", self.out).stdout)

    def test_a_program_without_its_share_folder_runs_and_names_what_it_lacks(self):
        program = self.folder / "bin/lockstep"
        program.parent.mkdir()
        shutil.copy(LOCKSTEP, program)
        run = self.fuzz(2, "--target onnxruntime", self.out, executable=program)
        self.assert_one_line(run, self.folder / "share/lockstep", "missing")
        self.fuzz(0, "--cases 2", self.out, executable=program)


if __name__ == "__main__":
    unittest.main()

"""A baseline remembers findings from one run to the next, and what people wrote in it."""

import json
import unittest

from command_line import (
    ROUNDING,
    CommandLineTest,
    Supervisor,
    cases_saved,
    command,
    report_in,
    validated,
    wait_until,
)

NOTE = 'Ties go away from zero; "naïve" fix in review.'


def statuses_in(out):
    return {f["ops"][0]: (f["status"], f["note"]) for f in report_in(out)["findings"]}


class Baselines(CommandLineTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        path = cls.shared / "written.json"
        cls.fuzz(0, f"{ROUNDING} --update-baseline", cls.shared, "--baseline", path)
        (entry,) = validated(path, "baseline")["entries"]
        cls.entry = entry | {"note": NOTE}

    def setUp(self):
        super().setUp()
        self.path = self.folder / "known.json"

    def write(self, *entries):
        self.path.write_text(json.dumps({"schema_version": 1, "entries": entries}))

    def entries(self):
        return validated(self.path, "baseline")["entries"]

    def run_with_baseline(self, status, flags):
        return self.fuzz(status, flags, self.out, "--baseline", self.path)

    def test_a_known_finding_fails_no_run_on_any_seed(self):
        self.write(self.entry)
        before = self.path.read_bytes()
        run = self.run_with_baseline(0, f"{ROUNDING} --seed 7")
        self.assertIn("0 new findings, 1 known", run.stdout)
        self.assertEqual(statuses_in(self.out), {"round": ("known", NOTE)})
        self.assertEqual([r["fixed"] for r in report_in(self.out)["replays"]], [False])
        self.assertEqual(self.path.read_bytes(), before)

    def test_a_new_finding_fails_the_run_until_it_is_added(self):
        self.write(self.entry)
        targets = "--target round-half-away --target exp-50-ulps"
        flags = f"{targets} --ops round,exp --dtypes f32 --nodes 1 --cases 80"
        self.run_with_baseline(1, flags)
        self.assertEqual(
            statuses_in(self.out), {"round": ("known", NOTE), "exp": ("new", "")}
        )
        self.run_with_baseline(0, "--resume --update-baseline")
        kept, added = self.entries()
        self.assertEqual(kept, self.entry)
        self.assertEqual(added["family"], "exp-50-ulps")

    def test_an_entry_with_only_an_id_stays_as_the_user_meant_it(self):
        entry = json.dumps({"id": self.entry["id"].upper(), "note": NOTE})
        text = f'\ufeff{{"schema_version": 1, // ours\r\n"entries": [{entry}]}}\r\n'
        self.path.write_text(text)
        self.run_with_baseline(0, f"{ROUNDING} --update-baseline")
        self.assertEqual(self.entries(), [{"id": self.entry["id"], "note": NOTE}])
        self.assertEqual((self.folder / "known.json.bak").read_bytes(), text.encode())

    def test_a_fixed_finding_is_reported_and_then_dropped(self):
        # As if simd had once had the fault.
        self.write(self.entry | {"family": "simd"})
        run = self.run_with_baseline(0, "--ops neg --cases 1 --update-baseline")
        self.assertIn(f"FIXED {self.entry['id']}", run.stdout)
        (replay,) = report_in(self.out)["replays"]
        self.assertEqual((replay["fixed"], replay["note"]), (True, NOTE))
        self.assertEqual(self.entries(), [])
        backup = validated(self.folder / "known.json.bak", "baseline")
        self.assertEqual(backup["entries"][0]["note"], NOTE)

    def test_patterns_count_only_while_their_reproducer_fails(self):
        cause = self.entry | {"id": "0123456789ab", "also": [{"ops": ["round"]}]}
        self.write(cause)
        self.run_with_baseline(0, ROUNDING)
        # The one f32 of its input becomes 0, which is no tie.
        zero = cause["reproducer"]["inputs_npy"][0][:-8] + "00000000"
        self.write(cause | {"reproducer": cause["reproducer"] | {"inputs_npy": [zero]}})
        run = self.run_with_baseline(1, ROUNDING)
        self.assertIn(f"FIXED {cause['id']}", run.stdout)
        self.assertEqual(statuses_in(self.out), {"round": ("new", "")})

    def test_edits_made_during_a_campaign_are_kept(self):
        self.write(self.entry)
        flags = ROUNDING.replace("--cases 40", "--time 2m --jobs 1 --update-baseline")
        arguments = command(f"fuzz {flags} --out", self.out, "--baseline", self.path)
        edited = [self.entry | {"note": "Later."}, {"id": "0123456789ab", "note": ""}]
        with Supervisor(arguments) as run:
            wait_until(lambda: cases_saved(self.out))
            self.write(*edited)
            run.terminate()
            self.assertEqual(run.wait(), 3)
        self.assertEqual(self.entries(), edited)

    def test_a_linked_baseline_is_updated_where_it_lies(self):
        self.write()
        link = self.folder / "link.json"
        link.symlink_to(self.path)
        self.fuzz(0, f"{ROUNDING} --update-baseline", self.out, "--baseline", link)
        self.assertTrue(link.is_symlink())
        self.assertEqual([entry["id"] for entry in self.entries()], [self.entry["id"]])

    def test_an_empty_file_is_a_fresh_start(self):
        self.path.touch()
        self.run_with_baseline(0, f"{ROUNDING} --update-baseline")
        self.assertEqual(self.entries(), [self.entry | {"note": ""}])

    def test_a_damaged_baseline_is_refused_and_left_alone(self):
        self.write(self.entry | {"notes": ""})
        before = self.path.read_bytes()
        run = self.run_with_baseline(2, "--update-baseline")
        self.assert_one_line(run, self.path, "entries[0]", '"notes"')
        self.assertEqual(self.path.read_bytes(), before)


if __name__ == "__main__":
    unittest.main()

"""The adapter header, the runner, its Arm kernels, and connections that break."""

import getpass
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import unittest
from contextlib import suppress
from pathlib import Path

from command_line import (
    LOCKSTEP,
    RESPELLINGS,
    ROOT,
    CommandLineTest,
    Supervisor,
    cases_saved,
    command,
    findings_of_target,
    report_in,
    wait_until,
)

PROGRAMS = Path(LOCKSTEP).parent
RUNNER = str(PROGRAMS / "lockstep_runner")
EXAMPLE = ROOT / "examples/board/target.json"


def children_of(process):
    lists = Path(f"/proc/{process}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


class BoardTest(CommandLineTest):
    example = json.loads(re.sub(r"(?m)^ *//.*", "", EXAMPLE.read_text()))

    def target(self, *words, **keys):
        adapter = {"command": list(map(str, words)), "format": "lsir"}
        path = self.folder / "target.json"
        path.write_text(json.dumps(self.example | {"adapter": adapter} | keys))
        return path


class Header(BoardTest):
    def setUp(self):
        super().setUp()
        self.adapter = self.enterContext(
            subprocess.Popen(
                PROGRAMS / "cpp_unruly_adapter",
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        )
        self.greeting = self.receive()

    def receive(self):
        reply = json.loads(self.adapter.stdout.readline().removeprefix(b"#lockstep "))
        sizes = [tensor["bytes"] for tensor in reply.get("outputs", [])]
        return reply | {"bytes": list(map(self.adapter.stdout.read, sizes))}

    def send(self, model=None, **more):
        inputs = [
            {"dtype": "f32", "shape": [0, 2], "bytes": 0},
            {"dtype": "u8", "shape": [3], "bytes": 3},
        ]
        header = {"inputs": inputs, "disabled_passes": [], "threads": 1} | more
        if model is not None:
            header["model"] = len(model)
        line = f"#lockstep {json.dumps(header)}\n{model or ''}a\nc"
        self.adapter.stdin.write(line.encode())
        self.adapter.stdin.flush()

    def ask(self, model=None, **more):
        self.send(model, **more)
        return self.receive()

    def test_tensors_and_passes_go_there_and_back(self):
        self.assertEqual(self.greeting["passes"], ["fuse"])
        reply = self.ask("", disabled_passes=["fuse"], unknown={"key": [1.5, None]})
        self.assertEqual([y["shape"] for y in reply["outputs"]], [[0, 2], [3]])
        self.assertEqual(reply["bytes"], [b"", b"a\nc"])
        self.assertEqual(reply["passes"], {"fuse": False})
        self.assertNotIn("overwritten_input", reply)
        self.assertTrue(self.ask("", timing={"seconds": 1e-3})["timing"]["runs"])

    def test_a_model_is_kept_only_if_that_is_asked(self):
        self.assertEqual(self.ask("counts", keep=True)["bytes"], [b"\1"])
        self.assertEqual(self.ask()["bytes"], [b"\2"])
        self.assertIn("refused", self.ask())

    def test_each_misdeed_has_its_reply_and_the_next_model_runs(self):
        for model, (key, value) in {
            "lacks": ("unsupported", 'no "kernel"\n\xff'),
            "refuses": ("refused", "no"),
            "hoards": ("out_of_memory", "std::bad_alloc"),
            "overwrites": ("overwritten_input", 1),
            "crashes": ("crashed", "died of SIGSEGV"),
            "crashes-when-freed": ("crashed", "died of SIGABRT"),
            "exits": ("crashed", "exited with status 255"),
        }.items():
            with self.subTest(model):
                self.assertEqual(self.ask(model)[key], value)
                self.assertIn("outputs", self.ask(""))

    def test_a_run_that_hangs_ends_with_the_connection(self):
        self.ask("")
        (child,) = children_of(self.adapter.pid)
        self.send("hangs")
        self.adapter.stdout.close()
        self.adapter.wait(60)
        self.assertFalse(Path(f"/proc/{child}").exists())

    def test_the_example_passes_where_it_is_right_and_only_there(self):
        target = self.target(PROGRAMS / "cpp_adapter", without_spellings=RESPELLINGS)
        flags = "--dtypes f32 --nodes 1 --cases 1 --seed 3 --ops"
        self.fuzz(0, f"{flags} neg", self.out, "--target", target)
        self.fuzz(1, f"{flags} exp", self.out, "--target", target)

    def test_the_runner_passes_and_names_the_instruction_sets(self):
        self.fuzz(0, "--cases 300", self.out, "--target", self.target(RUNNER))
        summary = report_in(self.out)["summary"]
        self.assertEqual(summary["compared"], 300)
        self.assertGreater(summary["cases_at_several_sizes"], 50)
        run = self.fuzz(3, "", self.out, "--target", self.target(RUNNER, "mmx"))
        self.assertIn("this CPU has", run.stderr)


class Connections(BoardTest):
    """A script exits as ssh does when its connection is lost."""

    def campaign(self, status, script):
        target = self.target("sh", "-c", script, self.folder / "starts")
        flags = "--ops neg --dtypes f32 --nodes 1 --cases 3"
        return self.fuzz(status, flags, self.out, "--target", target)

    def script(self, reports_crashes, first_starts):
        greeting = {"protocol": 1, "keeps_models": True, "low_bit": True}
        greeting["reports_crashes"] = reports_crashes
        return f"""
            echo >>"$0"
            case $(wc -l <"$0") in
              {first_starts}) echo '#lockstep {json.dumps(greeting)}'; read -r _; exit 255 ;;
              2) exit 255 ;;
              *) exec {RUNNER} ;;
            esac"""

    def test_one_that_is_lost_and_stays_down_for_a_while_is_no_finding(self):
        self.campaign(0, self.script(True, "1"))
        summary = report_in(self.out)["summary"]
        self.assertEqual((summary["compared"], summary["lost_connections"]), (3, 1))

    def test_an_adapter_that_may_have_crashed_is_not_excused(self):
        self.campaign(1, self.script(False, "1|2"))
        (finding,) = findings_of_target(self.out)
        self.assertEqual(finding["kind"], "crash")

    def test_a_model_that_takes_the_board_down_each_time_is_a_finding(self):
        self.campaign(1, self.script(True, "*"))
        self.assertEqual({f["kind"] for f in findings_of_target(self.out)}, {"crash"})

    def test_a_wrong_address_ends_the_run_at_once(self):
        run = self.campaign(3, 'echo >>"$0"; echo no route >&2; exit 255')
        self.assertIn("no route", run.stderr)
        self.assertEqual((self.folder / "starts").read_text(), "\n")


class Emulated(BoardTest):
    def test_each_instruction_set_passes(self):
        for name in self.example["variants"]:
            with self.subTest(name):
                self.fuzz(0, "--cases 150", self.out, "--target", f"{EXAMPLE}:{name}")
                report = report_in(self.out)
                self.assertEqual(report["summary"]["compared"], 150)
                self.assertTrue(
                    report["config"]["targets"][0]["version"].endswith(name)
                )

    def test_a_fault_in_one_neon_tile_is_found_only_there(self):
        qemu = self.example["variants"]["neon_dotprod"]["adapter"]["command"][:3]
        runner = ROOT / "build-aarch64/bin/planted_runner"
        flags = "conform --ops matmul --dtypes i8 --jobs 1 --out"
        for name, status in (("neon", 0), ("neon_dotprod", 1)):
            target = self.target(*qemu, runner, name)
            self.lockstep(status, flags, self.out, "--target", target)
        self.assertEqual(
            {f["ops"][0] for f in findings_of_target(self.out)}, {"matmul"}
        )


class OverSsh(BoardTest):
    def setUp(self):
        super().setUp()
        for key in ("host", "user"):
            keygen = ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", self.folder / key]
            subprocess.run(keygen, check=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        host = (self.folder / "host.pub").read_text()
        (self.folder / "hosts").write_text(f"[127.0.0.1]:{self.port} {host}")
        (self.folder / "config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {self.folder}/host\nPidFile none\n"
            f"AuthorizedKeysFile {self.folder}/user.pub\nStrictModes no\n"
        )

    def start_server(self):
        sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        self.server = subprocess.Popen([sshd, "-D", "-f", self.folder / "config"])
        self.addCleanup(self.server.wait)
        self.addCleanup(self.server.kill)

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_until(listens)

    def cut(self):
        """Kills the server, with the processes that hold its connections."""
        for process in [*children_of(self.server.pid), self.server.pid]:
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        self.server.wait()

    def test_a_campaign_outlives_its_connection(self):
        self.start_server()
        target = self.target(
            *("ssh", "-T", "-F", "none", "-p", self.port, "-i", self.folder / "user"),
            *("-o", f"UserKnownHostsFile={self.folder}/hosts", "-o", "BatchMode=yes"),
            *(f"{getpass.getuser()}@127.0.0.1", RUNNER),
        )
        words = "fuzz --cases 2500 --jobs 1 --out"
        with Supervisor(command(words, self.out, "--target", target)) as campaign:
            for _ in range(2):
                saved = cases_saved(self.out)
                wait_until(lambda saved=saved: cases_saved(self.out) > saved)
                self.cut()
                with self.assertRaises(subprocess.TimeoutExpired):
                    campaign.wait(3)
                self.start_server()
            printed, _ = campaign.communicate(timeout=300)
        self.assertEqual(campaign.returncode, 0, printed)
        summary = report_in(self.out)["summary"]
        self.assertEqual((summary["compared"], summary["lost_connections"]), (2500, 2))


if __name__ == "__main__":
    unittest.main()

"""Finds and starts the program."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from lockstep import _runtimes


class Error(Exception):
    """Lockstep refused a model, an input or an option, or ended without a report."""


def _prefix() -> Path:
    """The wheel's package is laid out as an installation is."""
    return Path(os.environ.get("LOCKSTEP_PREFIX") or Path(__file__).parent).absolute()


def _environment(cross_check: bool) -> dict[str, str]:
    environments = os.environ.get("LOCKSTEP_ENVIRONMENTS") or Path(
        sys.prefix, "libexec/lockstep"
    )
    environments = Path(environments).absolute()
    description = _runtimes.describe(
        _prefix() / "share/lockstep", environments, cross_check
    )
    return {
        **os.environ,
        "LOCKSTEP_ENVIRONMENTS": str(environments),
        "LOCKSTEP_PYTHON_ENVIRONMENT": json.dumps(description),
    }


def run(
    arguments: Sequence[str], cross_check: bool = True
) -> subprocess.CompletedProcess[str]:
    """Returns if the program gave a verdict, or said that it has none."""
    command = [str(_prefix() / "bin/lockstep"), *arguments]
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=_environment(cross_check),
    ) as process:
        try:
            printed, logged = process.communicate()
        except BaseException:
            # On this signal it saves its report, so the campaign can be resumed.
            process.terminate()
            process.communicate()
            raise
    done = subprocess.CompletedProcess(command, process.returncode, printed, logged)
    if done.returncode not in (0, 1, 3):
        raise error_of(done)
    return done


def error_of(done: subprocess.CompletedProcess[str]) -> Error:
    if done.returncode < 0:
        return Error(f"the program died of {signal.Signals(-done.returncode).name}")
    return Error(done.stderr.strip().rpartition("\n")[2].removeprefix("lockstep: "))


def main() -> NoReturn:
    """The command `lockstep`."""
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = str(_prefix() / "bin/lockstep")
    os.execve(program, [program, *sys.argv[1:]], _environment(cross_check=True))

"""The processor time and peak memory of a command, over all of its processes."""

import resource
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass
class Usage:
    status: int
    output: str
    cpu_seconds: float
    # Shared pages count once.
    peak_bytes: int


def memory_of(process):
    total = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(*command, memory=False):
    """Watching the memory slows the command, so it is done only on request."""
    before, peak = cpu_of_children(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(
            list(map(str, command)), stdout=output, stderr=subprocess.STDOUT
        )
        while memory and process.poll() is None:
            peak = max(peak, memory_of(process))
            time.sleep(0.05)
        process.wait()
        output.seek(0)
        return Usage(
            process.returncode, output.read(), cpu_of_children() - before, peak
        )

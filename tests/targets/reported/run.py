"""Runs the reproducers of public fault reports, and fails if one no longer shows its fault.

usage: run.py development|set_aside

HALF.tsv lists the reports. The reproducer of REPOSITORY/issues/N or pull/N is REPOSITORY_N in
HALF_RUNTIME.py. It returns a call that runs the model and the right answer, and for a refusal
also some words of the error. The listed releases, onnx and flatc must be installed.
"""

import argparse
import csv
import importlib.metadata
import multiprocessing
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent))

from fault_test import agree, fatal_signal

PACKAGES = {"onnxruntime": "onnxruntime", "litert": "ai-edge-litert"}


def judge(run, right, refusal=None):
    try:
        actual = run()
    except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no other base.
        return "refusal" if refusal and refusal in str(error) else f"error: {error}"
    is_right = actual.shape == np.shape(right) and agree(actual, right)
    return "right result" if is_right else "wrong result"


def outcome(half, report):
    runtime = report["runtime"]
    installed = importlib.metadata.version(PACKAGES[runtime])
    if installed != report["release"]:
        return f"{installed} is installed, not {report['release']}"
    *_, repository, _, number = report["address"].lower().split("/")
    module = importlib.import_module(f"{half}_{runtime}")
    case = getattr(module, f"{repository}_{number}")()
    answers = multiprocessing.SimpleQueue()
    if signal := fatal_signal(lambda: answers.put(judge(*case))):
        return "hang" if signal == "SIGALRM" else "crash"
    return "no answer" if answers.empty() else answers.get()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("half", choices=["development", "set_aside"])
    half = parser.parse_args().half
    with (HERE / f"{half}.tsv").open() as table:
        reports = list(csv.DictReader(table, delimiter="\t"))
    reproduced = 0
    for report in reports:
        seen = outcome(half, report)
        reproduces = seen == report["kind"]
        reproduced += reproduces
        verdict = "reproduces" if reproduces else "DOES NOT REPRODUCE"
        print(f"{report['address']}: {verdict} ({seen})", flush=True)
    print(f"{reproduced} of {len(reports)} reproduce")
    return 0 if reproduced == len(reports) else 1


if __name__ == "__main__":
    sys.exit(main())

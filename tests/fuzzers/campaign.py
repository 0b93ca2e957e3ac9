"""Runs libFuzzer on each parser in turn. docs/testing.md has the commands."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build-libfuzzer"
# Each with the files of the public corpus that it also starts from, where there is one.
PARSERS = {
    "lsir": [],
    "onnx": ["onnx/*/*.onnx"],
    "tflite": ["tflite/*/*.tflite", "circle/*/*.circle"],
    "mslite": ["mslite/*/*.ms"],
    "torchscript": [],
    "pt2": [],
    "pickle": [],
    "nnapi-vector": ["nnapi/*/*.json"],
    "nnapi-calls": [],
    "tensors": ["onnx/*/**/input_0.pb"],
    "adapter": [],
    "requests": [],
}
LONGEST_INPUT = 1 << 16


def write_tensor_seeds(folder):
    for dtype in ("<f4", ">f8", "<f2", "i1", "u1", ">i2", "<u4", "<i8", "?"):
        array = np.arange(6).reshape(2, 1, 3).astype(dtype)
        for version, layout in (
            ((1, 0), array),
            ((2, 0), array.T),
            ((3, 0), array[:0]),
        ):
            with (folder / f"{array.dtype.name}.{version[0]}").open("wb") as file:
                np.lib.format.write_array(file, layout, version)
    np.savez(folder / "plain", x=array, y=np.float32(1))
    np.savez_compressed(folder / "compressed", np.ones((4, 4), "f4"))


def write_adapter_seeds(folder):
    def message(**header):
        return b"noise\n#lockstep " + json.dumps(header).encode() + b"\n"

    greeting = message(protocol=1, version="2.0", passes=["fuse"])
    timing = {"runs": [0.5, 1], "peak_bytes": 4096}
    for dtype, size in (("f32", 24), ("bool", 6), ("i4", 3)):
        output = {"dtype": dtype, "shape": [2, 3], "bytes": size}
        reply = message(outputs=[output], timing=timing) + bytes(size)
        (folder / dtype).write_bytes(greeting + reply + reply)
    for key in ("refused", "unsupported", "crashed", "out_of_memory"):
        (folder / key).write_bytes(greeting + message(**{key: "why\u00e9"}))


def write_request_seeds(folder):
    header = {"inputs": [{"dtype": "u8", "shape": [2, 1], "bytes": 2}], "threads": 3}
    more = {
        "model": 3,
        "keep": True,
        "disabled_passes": ['a"b'],
        "timing": {"seconds": 1},
    }
    first, later = (
        f"#lockstep {json.dumps(each)}\n" for each in (header | more, header)
    )
    (folder / "two").write_text(f"{first}mmmxx{later}xx")


def copy_public_seeds(corpus, seeds):
    for parser, patterns in PARSERS.items():
        files = sorted(file for each in patterns for file in corpus.glob(each))
        for index, file in enumerate(files):
            if file.stat().st_size < LONGEST_INPUT // 4:
                shutil.copy(file, seeds / parser / f"{index}.public")


def write_seeds(seeds):
    for parser in PARSERS:
        (seeds / parser).mkdir(parents=True)
    write_tensor_seeds(seeds / "tensors")
    write_adapter_seeds(seeds / "adapter")
    write_request_seeds(seeds / "requests")
    subprocess.run([ROOT / "build/bin/write_seeds", seeds], check=True)
    recording = os.environ | {"LOCKSTEP_SEEDS": str(seeds / "mslite")}
    subprocess.run([ROOT / "build/bin/mslite_test"], env=recording, check=True)
    clients = Path(os.environ["LOCKSTEP_ENVIRONMENTS"], "clients/bin/python")
    subprocess.run([clients, HERE / "export_seeds.py", seeds], check=True)
    if corpus := os.environ.get("LOCKSTEP_CORPUS"):
        copy_public_seeds(Path(corpus), seeds)


def fuzz(parser, seconds, flags):
    """Whether it found nothing. What it has learnt stays for the next run."""
    learnt = BUILD / "learnt" / parser
    learnt.mkdir(parents=True, exist_ok=True)
    command = [
        BUILD / "bin/fuzzer",
        f"-max_total_time={seconds}",
        f"-max_len={LONGEST_INPUT}",
        f"-artifact_prefix={BUILD}/fault-{parser}-",
        "-timeout=20",
        "-len_control=0",
        "-close_fd_mask=3",
        "-print_final_stats=1",
        "-print_funcs=0",
        *flags,
        learnt,
        BUILD / "seeds" / parser,
        *HERE.glob(f"found/{parser}"),
    ]
    environment = os.environ | {"LOCKSTEP_PARSER": parser}
    if parser in ("torchscript", "pt2"):
        # LibTorch keeps what it has compiled.
        environment["ASAN_OPTIONS"] = "detect_leaks=0"
    return subprocess.run(command, env=environment, check=False).returncode == 0


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--parser", action="append", choices=PARSERS)
    arguments.add_argument("--seconds", type=int, default=600)
    options, flags = arguments.parse_known_args()
    if not (BUILD / "seeds").exists():
        shutil.rmtree(BUILD / "seeds.part", ignore_errors=True)
        write_seeds(BUILD / "seeds.part")
        (BUILD / "seeds.part").rename(BUILD / "seeds")
    chosen = options.parser or PARSERS
    if faulty := [each for each in chosen if not fuzz(each, options.seconds, flags)]:
        sys.exit(f"Faults in {', '.join(faulty)}; the inputs are in {BUILD}")


if __name__ == "__main__":
    main()

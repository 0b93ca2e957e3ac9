"""Times the runtime beside the fastest peer of each model, with `lockstep bench`."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

PEERS = {".onnx": ["onnxruntime", "openvino"], ".tflite": ["litert"]}


def bench(arguments, model, targets):
    with tempfile.TemporaryDirectory() as out:
        flags = [f"--target={target}" for target in targets]
        flags += [f"--time={arguments.time}", f"--out={out}"]
        command = [arguments.program, "bench", model, *flags]
        subprocess.run(command, check=True, capture_output=True)
        return json.loads(Path(out, "bench.json").read_text())["targets"]


def compare_with_peers(arguments):
    print(
        f"{'':36}{'fastest peer':14}{'ms':>9}{'ratio':>7}{'memory':>8}  ratio to each"
    )
    ratios = []
    for model in arguments.models:
        file = next(model.glob("model.*")) if model.is_dir() else model
        peers = bench(arguments, model, ["simd", *PEERS[file.suffix]])
        ours = peers.pop("simd")
        name, peer = min(peers.items(), key=lambda each: each[1]["median_ms"])
        to_each = [ours["median_ms"] / each["median_ms"] for each in peers.values()]
        ratios.append(max(to_each))
        print(
            f"{model.name:36}{name:14}{peer['median_ms']:9.3f}{ratios[-1]:7.2f}"
            f"{ours['peak_mib'] / peer['peak_mib']:8.2f} ",
            *(f"{ratio:.2f}" for ratio in to_each),
            flush=True,
        )
    print(f"{'geometric mean':59}{statistics.geometric_mean(ratios):7.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="build/bin/lockstep")
    parser.add_argument("models", nargs="+", type=Path, help="files or case folders")
    parser.add_argument("--time", default="2s", help="for each target and model")
    compare_with_peers(parser.parse_args())

"""Converts a network with real tools, rightly and with planted faults, and runs `diff` on each.

    conversions.py [--seed N] [--faults N] [--route NAME]... NETWORK...

It fails if a correct conversion is blamed, or if the faulty layer is not first for nine in ten.
"""

import argparse
import copy
import itertools
import json
import logging
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import faults
import numpy as np
import onnx
import onnxruntime
import torch
from networks import NETWORKS
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16


class Samples(quantization.CalibrationDataReader):
    def __init__(self, name, draw):
        self.left = iter([{name: draw().numpy()} for _ in range(16)])

    def get_next(self):
        return next(self.left, None)


class Trial:
    """One network. Each route is a method, which reports its conversions to `diff`."""

    def __init__(self, name, folder, options, counts):
        torch.manual_seed(options.seed)
        self.name, self.folder, self.options, self.counts = (
            name,
            folder,
            options,
            counts,
        )
        self.random = Random(options.seed)
        self.network, self.draw = NETWORKS[name]()
        self.x = self.draw()
        np.save(folder / "x.npy", self.x.numpy())
        torch.onnx.export(self.network, (self.x,), folder / "a.onnx", dynamo=False)
        self.model = faults.without_names(onnx.load(folder / "a.onnx"), self.random)
        self.onnx = self.saved(self.model, "a.onnx")

    def saved(self, model, name="b.onnx"):
        onnx.save(model, self.folder / name)
        return self.folder / name

    def lockstep(self, *words):
        command = [os.environ["LOCKSTEP"], *words]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode not in (0, 1, 3):
            sys.exit(f"{command}: {run.stderr}{run.stdout}")
        return run

    def diff(self, route, what, a, b, *flags, side=None, layer=None):
        """With a layer, one of its tensors on that side must be the first suspect."""
        out, start = self.folder / "out", time.monotonic()
        run = self.lockstep(
            "diff", a, b, "--input", self.folder / "x.npy", "--out", out, *flags
        )
        report = json.loads((out / "diff.json").read_text())
        if layer is None:
            # A quantiser may rightly round so much away that the output gets no verdict.
            statuses = (0, 3) if route == "quantizer" else (0,)
            right = run.returncode in statuses and not report["suspects"]
        else:
            right = run.returncode == 1 and any(
                s[side] in layer for s in report["suspects"][:1]
            )
        self.counts[route, "correct" if layer is None else "faulty", right] += 1
        print(
            f"{'ok  ' if right else 'MISS'} {self.name}, {route}, {what}:",
            f"{len(report['layers'])} layers, {len(report['suspects'])} suspects,",
            f"status {run.returncode}, {time.monotonic() - start:.1f} s",
            flush=True,
        )
        if not right:
            print(layer, run.stdout, sep="\n")
            self.keep(route, a, b)

    def keep(self, route, *paths):
        if self.options.keep:
            kept = Path(
                tempfile.mkdtemp(prefix=f"{self.name}-{route}-", dir=self.options.keep)
            )
            for path in (*paths, self.folder / "x.npy"):
                (kept / path.name).write_bytes(path.read_bytes())
            print(kept)

    def planted(self, model, kinds=faults.FAULTS):
        attempts = (
            (fault.__name__, faults.plant(model, fault, self.random))
            for fault in itertools.cycle(kinds)
        )
        done = ((name, *result) for name, result in attempts if result)
        return itertools.islice(done, self.options.faults)

    def pytorch_to_onnx(self):
        traced, exported = self.folder / "a.pt", self.folder / "a.pt2"
        torch.jit.trace(self.network, self.x, check_trace=False).save(traced)
        torch.export.save(torch.export.export(self.network, (self.x,)), exported)
        newer = torch.onnx.export(self.network, (self.x,), verbose=False).model_proto
        newer = faults.without_names(newer, self.random)
        self.diff("pytorch_to_onnx", "traced", traced, self.onnx)
        self.diff("pytorch_to_onnx", "exported", exported, self.saved(newer))
        both = zip(self.planted(self.model), self.planted(newer))
        for k, choices in enumerate(both):
            name, model, at = choices[k % 2]
            a, layer = (traced, exported)[k % 2], faults.layer_of(model.graph, at)
            self.diff(
                "pytorch_to_onnx",
                name,
                a,
                self.saved(model),
                side="converted",
                layer=layer,
            )

    def tflite(self, source):
        path = self.folder / "b.tflite"
        self.lockstep("convert", source, path)
        faults.remove_tflite_names(path)
        return path

    def onnx_to_tflite(self):
        self.diff("onnx_to_tflite", "correct", self.onnx, self.tflite(self.onnx))
        for name, model, at in self.planted(self.model):
            b, layer = self.tflite(self.saved(model)), faults.layer_of(model.graph, at)
            self.diff(
                "onnx_to_tflite", name, self.onnx, b, side="original", layer=layer
            )

    def quantizer(self):
        path = self.folder / "q.onnx"
        quantization.quantize_dynamic(self.onnx, path, op_types_to_quantize=["MatMul"])
        self.diff("quantizer", "dynamic", self.onnx, path)
        for what, options in {
            "QOperator": {
                "quant_format": quantization.QuantFormat.QOperator,
                "op_types_to_quantize": ["Conv", "MatMul"],
            },
            "QDQ, u8": {"activation_type": quantization.QuantType.QUInt8},
            "QDQ, i8 by channel": {"per_channel": True},
        }.items():
            samples = Samples(self.model.graph.input[0].name, self.draw)
            quantization.quantize_static(self.onnx, path, samples, **options)
            self.saved(faults.without_names(onnx.load(path), self.random), path.name)
            self.diff("quantizer", what, self.onnx, path)
        self.diff("quantizer", "QDQ to TFLite", path, self.tflite(path))
        self.diff("quantizer", "float to integer TFLite", self.onnx, self.tflite(path))
        kinds = [faults.transposed, faults.scale, faults.padding]
        for name, model, at in self.planted(onnx.load(path), kinds):
            layer = faults.layer_of(model.graph, at)
            self.diff(
                "quantizer",
                name,
                self.onnx,
                self.saved(model),
                side="converted",
                layer=layer,
            )

    def optimizer(self):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = (
            onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        )
        options.optimized_model_filepath = str(self.folder / "b.onnx")
        onnxruntime.InferenceSession(self.onnx, options)
        self.diff(
            "optimizer",
            "basic",
            self.onnx,
            self.folder / "b.onnx",
            "--target",
            "onnxruntime",
        )
        half = convert_float_to_float16(copy.deepcopy(self.model), keep_io_types=True)
        self.diff("optimizer", "f16", self.onnx, self.saved(half))

    def tico(self):
        import tico  # It takes seconds to load.

        a, b = self.folder / "a.pt2", self.folder / "b.circle"
        program = torch.export.export(self.network, (self.x,))
        torch.export.save(program, a)
        try:
            tico.convert(self.network, (self.x,)).save(str(b))
        except tico.utils.errors.NotYetSupportedError as error:
            print(f"TICO does not convert {self.name}: {error}")
            return
        self.diff("tico", "correct", a, b)
        # A weight is changed before the conversion, and the fault is where the original reads it.
        specs = program.graph_signature.input_specs
        targets = {spec.arg.name: spec.target for spec in specs}
        products = [
            n for n in program.graph.nodes if n.name.startswith(("conv2d", "linear"))
        ]
        for k in range(self.options.faults):
            node, faulty = self.random.choice(products), copy.deepcopy(self.network)
            weight = faulty.state_dict()[targets[node.args[1].name]]
            swapped = weight.transpose(*((-1, -2) if weight.shape[-1] > 1 else (0, 1)))
            weight.copy_(
                weight * 1.1 if k % 2 else swapped.reshape(weight.shape).clone()
            )
            tico.convert(faulty, (self.x,)).save(str(b))
            layer = {node.name} | {
                n.name for n in node.users if n.name.startswith("batch_norm")
            }
            self.diff(
                "tico",
                "scale" if k % 2 else "transposed",
                a,
                b,
                side="original",
                layer=layer,
            )


ROUTES = ["pytorch_to_onnx", "onnx_to_tflite", "quantizer", "optimizer", "tico"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="+", choices=NETWORKS)
    parser.add_argument("--route", action="append", choices=ROUTES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--faults", type=int, default=10, help="for each network and route"
    )
    parser.add_argument("--keep", help="a folder for the models of each miss")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)

    counts = Counter()
    for name in options.networks:
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(name, Path(folder), options, counts)
            for route in options.route or ROUTES:
                getattr(trial, route)()
    passed = True
    for route, kind in itertools.product(
        options.route or ROUTES, ("correct", "faulty")
    ):
        right, wrong = counts[route, kind, True], counts[route, kind, False]
        print(f"{route}, {kind}: {right} of {right + wrong}")
        passed &= wrong <= (right // 9 if kind == "faulty" else 0)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

"""Small networks as ONNX files, each in several forms and with faults on request."""

import json
import struct

import numpy as np
from command_line import CommandLineTest, validated
from onnx_files import field, varint

CODES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "float16": 10}


def attribute(name, value):
    if isinstance(value, float):
        rest = varint(2 << 3 | 5) + struct.pack("<f", value) + field(20, 1)
    elif isinstance(value, int):
        rest = field(3, value) + field(20, 2)
    else:
        rest = b"".join(field(8, each) for each in value) + field(20, 7)
    return field(5, field(1, name.encode()) + rest)


class Model:
    """With `hidden`, the file has numbers for names. `names` says which."""

    def __init__(self, hidden=False):
        self.graph, self.names, self.hidden, self.count = b"", {}, hidden, 0

    def name(self, name):
        shown = f"t{len(self.names) * 37 % 1000}" if self.hidden else name
        return self.names.setdefault(name, shown).encode()

    def fresh(self):
        self.count += 1
        return f"v{self.count}"

    def input(self, name, shape, dtype="float32"):
        sizes = b"".join(field(1, field(1, n)) for n in shape)
        tensor = field(2, field(1, field(1, CODES[dtype]) + field(2, sizes)))
        self.graph += field(11, field(1, self.name(name)) + tensor)
        return name

    def constant(self, array, name=None):
        array = np.float32(array) if isinstance(array, float) else array
        name = name or self.fresh()
        head = b"".join(field(1, n) for n in array.shape) + field(
            2, CODES[array.dtype.name]
        )
        self.graph += field(
            5, head + field(8, self.name(name)) + field(9, array.tobytes())
        )
        return name

    def __call__(self, operator, *operands, name=None, **attributes):
        """An operand is a name, or else a constant."""
        operands = [x if isinstance(x, str) else self.constant(x) for x in operands]
        name = name or self.fresh()
        node = b"".join(field(1, self.name(x)) for x in operands)
        node += field(2, self.name(name)) + field(4, operator.encode())
        self.graph += field(
            1, node + b"".join(attribute(*each) for each in attributes.items())
        )
        return name

    def finish(self, *outputs):
        for name in outputs:
            self.graph += field(12, field(1, self.name(name)))
        return self

    def save(self, path):
        graph = self.graph + field(2, b"g")
        path.write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 17)))
        return path


def normal(seed, *shape, size=1.0):
    return (size * np.random.default_rng(seed).normal(size=shape)).astype(np.float32)


def as_faulty(fault, weights, bias):
    if fault == "transposed":
        weights = weights.swapaxes(-1, -2).reshape(weights.shape)
    weights = weights * np.float32(1.02 if fault == "scale" else 1)
    return weights, bias * np.float32(fault != "bias")


IMAGE = normal(0, 1, 3, 12, 12)


def cnn(faults={}, folded=False, hidden=False, channels_last=False):  # noqa: B006
    """Three convolutions with batch norms, a residual sum and a head. `faults` is by layer."""
    m = Model(hidden)
    x = m.input("image", [1, 12, 12, 3] if channels_last else IMAGE.shape)
    x = m("Transpose", x, perm=[0, 3, 1, 2]) if channels_last else x
    results = []
    for k, layer in enumerate(["first", "second", "third"]):
        fault = faults.get(layer)
        w = normal(k + 1, 12, 12 if k else 3, 3, 3, size=0.15)
        gain, shift, mean = (
            1 + normal(k + 11, 12, size=0.2),
            *normal(k + 21, 2, 12, size=0.4),
        )
        variance = np.linspace(0.5, 2, 12, dtype=np.float32)
        pads = {"padding": [0, 0, 2, 2], "no padding": [0] * 4}.get(fault, [1] * 4)
        if folded:
            factor = gain / np.sqrt(
                variance + np.float32(1e-3 if fault == "epsilon" else 1e-5)
            )
            w, b = as_faulty(
                fault, w * factor[:, None, None, None], shift - mean * factor
            )
            x = m(
                "Conv",
                x,
                m.constant(w, f"{layer}.w"),
                m.constant(b, f"{layer}.b"),
                pads=pads,
                name=layer,
            )
        else:
            x = m(
                "Conv", x, m.constant(w, f"{layer}.w"), pads=pads, name=f"{layer}.conv"
            )
            x = m("BatchNormalization", x, gain, shift, mean, variance, name=layer)
        x = m("Add", x, results[1]) if k == 2 else x
        results.append(x := m("Relu", x))
    x = m("Flatten", m("GlobalAveragePool", x))
    w, b = as_faulty(faults.get("head"), normal(5, 12, 12), normal(6, 12))
    return m.finish(
        m("Softmax", m("Gemm", x, w * np.float32(0.2), b, name="head"), name="y")
    )


TOKENS = normal(7, 1, 8, 16)


def encoder(faults={}, written_out=False, hidden=False, masked=-3e38):  # noqa: B006
    """Two blocks of causal attention and GELU. Norms may be written out, and the scale moved."""
    m = Model(hidden)
    seeds = iter(range(100, 200))

    def dense(x, name):
        w, b = normal(next(seeds), 16, 16, size=0.25), normal(next(seeds), 16, size=0.2)
        w, b = as_faulty(faults.get(name), w, b)
        return m("Add", m("MatMul", x, w, name=f"{name}.product"), b, name=name)

    def norm(x, name):
        gain, shift = (
            1 + normal(next(seeds), 16, size=0.2),
            normal(next(seeds), 16, size=0.2),
        )
        epsilon = 1e-3 if faults.get(name) == "epsilon" else 1e-12
        if not written_out:
            return m("LayerNormalization", x, gain, shift, epsilon=epsilon, name=name)
        x = m("Sub", x, m("ReduceMean", x, axes=[2]))
        deviation = m(
            "Sqrt", m("Add", m("ReduceMean", m("Mul", x, x), axes=[2]), epsilon)
        )
        return m("Add", m("Mul", m("Div", x, deviation), gain), shift, name=name)

    x = m.input("tokens", TOKENS.shape)
    for block in "ab":
        query, key, value = (
            dense(x, f"{block}.{part}") for part in ("query", "key", "value")
        )
        key = m("Transpose", key, perm=[0, 2, 1])
        if written_out:
            scores = m("MatMul", m("Mul", query, 0.5), m("Mul", key, 0.5))
        else:
            scores = m("Mul", m("MatMul", query, key), 0.25)
        scores = m("Mul", scores, 1.1) if faults.get(f"{block}.softmax") else scores
        scores = m("Add", scores, np.triu(np.full((8, 8), masked, np.float32), 1))
        mixed = m("MatMul", m("Softmax", scores, name=f"{block}.softmax"), value)
        x = norm(m("Add", x, mixed), f"{block}.norm")
        wide = dense(x, f"{block}.wide")
        gate = m("Add", m("Erf", m("Div", wide, 2**0.5)), 1.0)
        x = m("Add", x, m("Mul", m("Mul", wide, gate), 0.5), name=f"{block}.sum")
    return m.finish(x)


def qdq(quantized=True, faults={}, dtype=np.int8, hidden=False):  # noqa: B006
    """Convolutions, a sum, pools and a head, as a quantiser that is calibrated on IMAGE has them."""
    m = Model(hidden)
    zero = np.iinfo(dtype).min

    def stored(x, largest, signed=False):
        step = np.float32(largest / (127 if signed else 255))
        step *= np.float32(
            {"narrow": 0.2, "wide": 20, "far too wide": 300}.get(faults.get(x), 1)
        )
        parameters = m.constant(step), m.constant(dtype(zero + 128 * signed))
        y = m(
            "DequantizeLinear",
            m("QuantizeLinear", x, *parameters),
            *parameters,
            name=f"{x}.q",
        )
        return y, step

    def product(operator, x, name, seed, shape, largest, relu=True, **attributes):
        (x, x_step), fault = x, faults.get(name)
        w, b = normal(seed, *shape, size=0.15), normal(seed + 10, shape[0], size=0.4)
        w, b = as_faulty(fault, w, b)
        if not quantized:
            y = m(operator, x, w, b, name=f"{name}.sum" if relu else name, **attributes)
            return m("Relu", y, name=name) if relu else y, None
        steps = np.abs(w).reshape(len(w), -1).max(1) / 127
        integers = np.rint(w.T / steps).T.astype(np.int8)
        w = m(
            "DequantizeLinear",
            integers,
            steps * np.float32({"step": 1.3, "slight step": 1.03}.get(fault, 1)),
            axis=0,
        )
        b = m(
            "DequantizeLinear",
            np.rint(b / (steps * x_step)).astype(np.int32),
            steps * x_step,
            axis=0,
        )
        return stored(m(operator, x, w, b, name=name, **attributes), largest, not relu)

    def kept(x, largest, signed=False):
        return stored(x, largest, signed) if quantized else (x, None)

    x = kept(m.input("image", IMAGE.shape), 4, signed=True)
    x = product("Conv", x, "first", 1, (12, 3, 3, 3), 4, pads=[1] * 4)
    x = kept(m("MaxPool", x[0], kernel_shape=[2, 2], strides=[2, 2], name="pool"), 4)
    y = product("Conv", x, "second", 2, (12, 12, 3, 3), 8, pads=[1] * 4)
    x = kept(m("Add", x[0], y[0], name="sum"), 10)
    x = kept(m("Flatten", kept(m("GlobalAveragePool", x[0], name="mean"), 6)[0]), 6)
    return m.finish(product("Gemm", x, "head", 3, (10, 12), 4, False, transB=1)[0])


class DiffTest(CommandLineTest):
    def saved(self, model, name):
        return model.save(self.folder / name) if isinstance(model, Model) else model

    def converted(self, model, name="b.tflite"):
        self.lockstep(
            0, "convert", self.saved(model, "source.onnx"), self.folder / name
        )
        return self.folder / name

    def diff(self, status, a, b, x, flags=""):
        np.save(self.folder / "x.npy", x)
        paths = self.saved(a, "a.onnx"), self.saved(b, "b.onnx")
        self.run_ = self.lockstep(
            status,
            f"diff {flags} --input",
            self.folder / "x.npy",
            *paths,
            "--out",
            self.out,
        )
        report = validated(self.out / "diff.json", "diff")
        self.assertEqual(report["passed"], status == 0)
        if status == 0 and "--min-sqnr" not in flags:
            self.assertEqual(report["suspects"], [], json.dumps(report["suspects"]))
        return report

"""Networks that are too deep for propagated bounds, as ONNX files."""

import numpy as np
from onnx_files import field

DTYPES = {1: "float32", 2: "uint8", 3: "int8", 7: "int64"}
CODES = {name: code for code, name in DTYPES.items()}
WIDTH = 64


class Network:
    """Each node is named like its result."""

    def __init__(self, shape=(4, WIDTH), dtype="float32"):
        self.random = np.random.default_rng(1)
        sizes = b"".join(field(1, field(1, n)) for n in shape)
        tensor = field(1, field(1, CODES[dtype]) + field(2, sizes))
        self.graph = field(2, b"g") + field(11, field(1, b"x") + field(2, tensor))
        self.constants = 0

    def constant(self, array, *storage):
        array = np.asarray(array)
        self.constants += 1
        name = f"c{self.constants}"
        tensor = b"".join(field(1, n) for n in array.shape)
        tensor += field(2, CODES[array.dtype.name]) + field(8, name.encode())
        self.graph += field(
            5, tensor + b"".join(storage or [field(9, array.tobytes())])
        )
        return name

    def weights(self, rows, columns):
        return np.float32(self.random.normal(0, (2 / rows) ** 0.5, (rows, columns)))

    def node(self, op, name, *operands, more=b""):
        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        node = b"".join(field(1, x.encode()) for x in names)
        node += field(2, name.encode()) + field(3, name.encode())
        self.graph += field(1, node + field(4, op.encode()) + more)
        return name

    def layer(self, x, k):
        """A product, and GELU as exporters write it."""
        node, number = self.node, np.float32
        x = node("MatMul", f"{k}/product", x, self.weights(WIDTH, WIDTH))
        x = node("Add", f"{k}/biased", x, self.weights(1, WIDTH)[0] / 8)
        y = node("Erf", f"{k}/erf", node("Div", f"{k}/div", x, number(2**0.5)))
        y = node("Mul", f"{k}/mul", x, node("Add", f"{k}/add", y, number(1)))
        return node("Mul", f"{k}/gelu", y, number(0.5))

    def quantized(self, x, k):
        steps = np.float32(1 / 32), np.uint8(8)
        x = self.node("QuantizeLinear", f"{k}/q", x, *steps)
        return self.node("DequantizeLinear", f"{k}/dq", x, *steps)

    def file(self, *outputs):
        graph = self.graph + b"".join(field(12, field(1, y.encode())) for y in outputs)
        opsets = field(8, field(2, 17)) + field(8, field(1, b"own") + field(2, 1))
        return field(1, 8) + field(7, graph) + opsets


def deep(classes=WIDTH, last=None, quantized=False, unknown_after=None):
    network, x = Network(), "x"
    for k in range(10):
        x = network.layer(x, k)
        if quantized:
            x = network.quantized(x, k)
        if k == unknown_after:
            x = network.node("Halve", "unknown", x, more=field(7, b"own"))
    x = network.node("MatMul", "logits", x, network.weights(WIDTH, classes))
    if last == "ArgMax":
        axis = field(5, field(1, b"axis") + field(3, 1) + field(20, 2))
        return network.file(network.node(last, "class", x, more=axis))
    return network.file(network.node(last, "y", x) if last else x)

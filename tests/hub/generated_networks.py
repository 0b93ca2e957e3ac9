"""Seeded networks of the usual kinds, as PyTorch exports them and ONNX Runtime converts them."""

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import nn


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Attention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))

    def forward(self, x):
        scores = self.query(x) @ self.key(x).transpose(1, 2) / x.shape[-1] ** 0.5
        return scores.softmax(-1) @ self.value(x)


class Pooled(nn.Module):
    def forward(self, x):
        return x.mean(1) if x.dim() == 3 else x.mean((2, 3))


class Top(nn.Module):
    def forward(self, x):
        return x.argmax(-1)


def network(seed):
    """It gives the module, and the shape of its input."""
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    width, depth = int(random.choice([16, 24, 48])), int(random.integers(3, 7))

    def activation():
        return random.choice([nn.ReLU, nn.GELU, nn.SiLU, nn.Tanh, nn.Hardswish])()

    def linear(rows, columns):
        layer = nn.Linear(rows, columns)
        nn.init.kaiming_normal_(layer.weight)
        return layer

    if seed % 3 == 0:
        shape = 2, 3, 320
        layers = [linear(320, width)]
        for _ in range(2 * depth):
            layers += [activation(), linear(width, width)]
    elif seed % 3 == 1:
        shape = 1, 3, 12, 12
        layers = [nn.Conv2d(3, width, 3)]
        for _ in range(depth):
            groups = int(random.choice([1, 1, width]))
            conv = nn.Conv2d(width, width, 3, padding=1, groups=groups)
            layers += [Residual(conv, nn.BatchNorm2d(width), activation())]
    else:
        shape = 1, 9, width
        layers = []
        for _ in range(depth):
            wide = linear(width, 4 * width), activation(), linear(4 * width, width)
            layers += [Residual(nn.LayerNorm(width), Attention(width))]
            layers += [Residual(nn.LayerNorm(width), *wide)]
    head = [Pooled(), linear(width, int(random.choice([1, 2, 10])))]
    heads = [[], head, [*head, nn.Sigmoid()], [*head, nn.Softmax(-1)], [*head, Top()]]
    return nn.Sequential(*layers, *heads[random.integers(len(heads))]).eval(), shape


def samples(seed, shape, count):
    """Of several sizes. One is constant, so that its rounding errors are alike."""
    random = np.random.default_rng(seed)
    yield np.full(shape, 0.3, "float32")
    for _ in range(count - 1):
        yield np.float32(random.normal(size=shape) * random.choice([0.1, 1, 3]))


def write(seed, precision, path, count):
    """It gives `count` inputs for the model."""
    module, shape = network(seed)
    opset = 13 if seed % 2 else 17
    torch.onnx.export(
        module,
        (torch.zeros(shape),),
        path,
        dynamo=False,
        opset_version=opset,
        input_names=["x"],
    )
    if precision == "f16":
        onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), path)
    elif precision == "dynamic":
        quantization.quantize_dynamic(
            path, path, weight_type=quantization.QuantType.QUInt8
        )
    elif precision == "qdq":
        feeds = ({"x": x} for x in samples(seed, shape, count))

        class Feeds(quantization.CalibrationDataReader):
            def get_next(self):
                return next(feeds, None)

        # Seven bits keep processors without VNNI from saturating, which is a fault.
        quantization.quantize_static(path, path, Feeds(), reduce_range=True)
    return list(samples(seed, shape, count))

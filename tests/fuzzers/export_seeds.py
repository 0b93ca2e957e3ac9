"""export_seeds.py FOLDER: has PyTorch write the seeds that only it can write."""

import io
import sys
import warnings
import zipfile
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional


class Branches(nn.Module):
    def forward(self, x):
        y = x.clone()
        parts = []
        for k in range(x.size(1) // 2):
            y[:, k : k + 1].mul_(2)
            parts.append(y.select(1, k) if x.dim() > 2 else y[0])
        return torch.stack(parts, -1), y.view(x.size(0), -1).split(3, 1)[1]


class Indexing(nn.Module):
    def forward(self, x):
        values, places = x.topk(2, 3)
        rows = torch.arange(0, 3, 2)
        y = x.gather(3, places) + values.cumsum(2).roll(1, 2).flip([1]).tril(1)
        return y[:, rows].repeat(1, 2, 1, 1), x.unfold(2, 2, 1), x.narrow(1, 1, 2)


class Sampling(nn.Module):
    def forward(self, x):
        grid = x.permute(0, 2, 3, 1)[..., :2]
        y = functional.grid_sample(x, grid, align_corners=True)
        attended = functional.scaled_dot_product_attention(x, x, y, is_causal=True)
        return torch.einsum("abcd,abed->ace", attended, x), y.var([1, 2])


def modules():
    return [
        Branches(),
        Indexing(),
        Sampling(),
        nn.Sequential(nn.Conv2d(4, 2, 2, 1, 1, groups=2), nn.BatchNorm2d(2), nn.GELU()),
        nn.Sequential(nn.ConvTranspose2d(4, 4, 2, 2), nn.PixelShuffle(2), nn.PReLU()),
        nn.Sequential(nn.ReflectionPad2d(1), nn.MaxPool2d(2), nn.AvgPool2d(2, 1, 1)),
        nn.Sequential(nn.Upsample(None, 1.5, "bilinear"), nn.AdaptiveAvgPool2d(2)),
        nn.Sequential(nn.GroupNorm(2, 4), nn.LayerNorm(3), nn.Linear(3, 2), nn.GLU()),
        nn.Sequential(nn.Unfold(2), nn.Fold(3, 2), nn.LogSoftmax(1)),
        nn.Sequential(nn.Flatten(2), nn.LSTM(9, 2, bidirectional=True)),
        nn.Sequential(nn.Flatten(2), nn.GRU(9, 2)),
    ]


def save_bare(program, path):
    """Without the stack traces, which would take most of the mutations."""
    for node in program.graph.nodes:
        for key in ("stack_trace", "from_node", "source_fn_stack"):
            node.meta.pop(key, None)
    torch.export.save(program, path)


def save_pickles(folder):
    """Their storages are those that parsers.cc gives: one of 96 bytes, and one of 4."""
    block, word = torch.zeros(2, 3, 4), torch.zeros(2, dtype=torch.uint16)
    keywords = {"a": nn.Parameter(block), "b": [1.5, 2**40, None]}
    for k, value in enumerate(
        [block, (block.mT[1:], word), ((block[:, ::2],), keywords)]
    ):
        file = io.BytesIO()
        torch.save(value, file)
        (folder / str(k)).write_bytes(zipfile.ZipFile(file).read("archive/data.pkl"))


def main(folder):
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    inputs = (torch.randn(1, 4, 3, 3),)
    save_pickles(folder / "pickle")
    for k, module in enumerate(modules()):
        module.eval()
        torch.jit.script(module).save(folder / f"torchscript/scripted{k}")
        torch.jit.trace(module, inputs).save(folder / f"torchscript/traced{k}")
        program = torch.export.export(module, inputs)
        save_bare(program, folder / f"pt2/{k}.pt2")
        save_bare(program.run_decompositions(), folder / f"pt2/core{k}.pt2")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

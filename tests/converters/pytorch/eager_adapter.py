"""Runs .pt2 files on eager PyTorch, and checks what they state of each tensor."""

import io

import torch
from lockstep_adapter import serve
from torch_compile_adapter import from_torch, to_torch


class Checker(torch.fx.Interpreter):
    """Each symbol must stand for one size throughout a run."""

    def __init__(self, module):
        super().__init__(module)
        self.sizes = {}

    def evaluated(self, stated, size):
        if isinstance(stated, int):
            return stated
        if stated.node.expr.is_Symbol:
            return self.sizes.setdefault(stated.node.expr, size)
        return stated.node.expr.subs(self.sizes)

    def run_node(self, node):
        result = super().run_node(node)
        if isinstance(result, torch.Tensor):
            stated = node.meta["val"]
            sizes = zip(stated.shape, result.shape, strict=True)
            shape = tuple(self.evaluated(*each) for each in sizes)
            assert (stated.dtype, shape) == (result.dtype, result.shape), node
        return result


def load(request):
    module = torch.export.load(io.BytesIO(request.model)).module()

    def run(inputs):
        tensors = list(map(to_torch, inputs))
        Checker(module).run(*tensors)
        return list(map(from_torch, module(*tensors)))

    return run


torch.set_num_threads(1)
serve(load=load, version=torch.__version__, forkable=True)

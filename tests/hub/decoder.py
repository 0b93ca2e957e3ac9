"""SmolLM2 with its key-value cache as inputs and outputs, and the steps that decode with it."""

import tempfile
from pathlib import Path

import numpy as np
from hub_models import FOLDER

LAYERS, HEADS, HEAD_SIZE = 30, 3, 64
CACHES = [f"{layer}.{kind}" for layer in range(LAYERS) for kind in ("key", "value")]


def export(path):
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    class Step(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = AutoModelForCausalLM.from_pretrained(
                "HuggingFaceTB/SmolLM2-135M-Instruct",
                dtype=torch.float32,
                attn_implementation="eager",
            )

        def forward(self, ids, positions, mask, *past):
            cache = DynamicCache()
            for layer in range(LAYERS):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            result = self.model(
                ids, attention_mask=mask, position_ids=positions, past_key_values=cache
            )
            layers = result.past_key_values.layers
            return result.logits, *(
                x for each in layers for x in (each.keys, each.values)
            )

    inputs = {"ids": {1: "n"}, "positions": {1: "n"}, "mask": {2: "n", 3: "total"}}
    inputs |= {f"past.{name}": {2: "past"} for name in CACHES}
    outputs = {"logits": {1: "n"}} | {
        f"present.{name}": {2: "total"} for name in CACHES
    }
    example = (
        torch.ones(1, 3, dtype=torch.long),
        torch.arange(2, 5)[None],
        torch.zeros(1, 1, 3, 5),
        *(torch.randn(1, HEADS, 2, HEAD_SIZE) for _ in CACHES),
    )
    torch.onnx.export(
        Step().eval(),
        example,
        path,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes=inputs | outputs,
        opset_version=17,
        dynamo=False,
    )


def save_steps(folder, prompt=6, further=8):
    folder.mkdir()
    ids = np.random.default_rng(0).integers(0, 49152, (1, prompt + further))
    mask = np.triu(np.full((1, 1, ids.size, ids.size), -1e9, "float32"), 1)
    empty = np.zeros((1, HEADS, 0, HEAD_SIZE), "float32")
    past = {f"past.{name}": empty for name in CACHES}
    start = 0
    for k, end in enumerate(range(prompt, ids.size + 1)):
        np.savez(
            folder / f"{k}.npz",
            ids=ids[:, start:end],
            positions=np.arange(start, end)[None],
            mask=mask[..., start:end, :end],
            **past,
        )
        start, past = end, {}


def decoder():
    """A folder with model.onnx and steps/."""
    folder = FOLDER / "smollm-decoder"
    if folder.exists():
        return folder
    FOLDER.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(dir=FOLDER))
    export(partial / "model.onnx")
    save_steps(partial / "steps")
    return partial.rename(folder)

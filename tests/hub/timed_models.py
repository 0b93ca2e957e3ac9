"""Writes the models from the hub that the runtime is timed on, as case folders in DIR."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from decoder import CACHES, HEAD_SIZE, HEADS, decoder
from hub_models import (
    case,
    image,
    in_4_bits,
    prompt,
    smollm,
    spectrogram,
    tokens,
)


def decoder_step(random, past, count):
    mask = np.triu(np.full((1, 1, count, past + count), -1e9, "float32"), past + 1)
    caches = [
        np.float32(random.normal(size=(1, HEADS, past, HEAD_SIZE))) for _ in CACHES
    ]
    return [*prompt(random, count), np.arange(past, past + count)[None], mask, *caches]


def save(folder, model, inputs):
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").unlink(missing_ok=True)
    (folder / "model.onnx").symlink_to(model)
    for k, array in enumerate(inputs(np.random.default_rng(0))):
        np.save(folder / f"input_{k}.npy", array)


def main(out):
    out.mkdir(parents=True, exist_ok=True)
    two_tokens = partial(prompt, count=2)
    two_layers, four_bits = out / "two-layers.onnx", out / "four-bits.onnx"
    smollm(two_layers, inputs=two_tokens, num_hidden_layers=2)
    in_4_bits(decoder() / "model.onnx", four_bits)
    for name, inputs in {
        "minilm": partial(tokens, count=16),
        "minilm-int8": partial(tokens, count=16),
        "resnet": image,
        "resnet-qdq": image,
        "whisper": spectrogram,
    }.items():
        save(out / name, case(name) / "model.onnx", inputs)
    save(out / "smollm-two-layers", two_layers, two_tokens)
    save(
        out / "smollm-4-bits-prompt", four_bits, partial(decoder_step, past=0, count=64)
    )
    save(
        out / "smollm-4-bits-decoding",
        four_bits,
        partial(decoder_step, past=64, count=1),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

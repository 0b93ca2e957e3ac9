"""Real models from the model hub, as ONNX case folders.

They are kept in $LOCKSTEP_MODELS or the user's cache. Run it with names to make those folders.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download

CACHE = Path(os.environ.get("LOCKSTEP_MODELS", Path.home() / ".cache/lockstep/models"))
FOLDER = CACHE / "cases"


def tokens(random, count=128):
    """For MiniLM: a sentence that is padded at its end."""
    mask = (np.arange(count) < random.integers(count // 2, count + 1))[None]
    ids = random.integers(1000, 30000, (1, count)) * mask
    return [ids, mask.astype("int64"), np.zeros_like(ids)]


def image(random):
    """Smooth patches and some noise, as a photograph has."""
    patches = random.normal(size=(1, 3, 14, 14)).repeat(16, 2).repeat(16, 3)
    return [np.float32(patches + 0.2 * random.normal(size=patches.shape))]


def spectrogram(random):
    """Ten seconds of sound, and then the silence that Whisper pads with."""
    sound = random.normal(0, 0.4, (1, 80, 3000))
    return [np.float32(np.where(np.arange(3000) < 1000, sound, -0.7))]


def prompt(random, count=16):
    return [random.integers(0, 49152, (1, count))]


def phonemes(random):
    """For Piper: padded phonemes, their number, and its scales of noise and length."""
    ids = np.zeros((1, 13), "int64")
    ids[0, ::2] = [1, *random.integers(14, 120, 5), 2]
    return [ids, np.int64([13]), np.float32([0.667, 1, 0.8])]


def export(module, inputs, path, opset=17):
    import torch

    arguments = tuple(map(torch.from_numpy, inputs(np.random.default_rng(0))))
    with torch.no_grad():
        # Only the newer exporter writes the later opsets.
        torch.onnx.export(
            module.eval(), arguments, path, dynamo=opset > 20, opset_version=opset
        )


def minilm(path, name="model"):
    shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx"), path)


def minilm_f16(path):
    from onnxruntime.transformers.float16 import convert_float_to_float16

    model = onnx.load(case("minilm") / "model.onnx")
    onnx.save(convert_float_to_float16(model, keep_io_types=True), path)


def optimized(name, path):
    """As ONNX Runtime saves it after its extended optimisations."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(case(name) / "model.onnx", options)


def minilm_bert(path):
    from onnxruntime.transformers.optimizer import optimize_model

    source = str(case("minilm") / "model.onnx")
    optimize_model(source, "bert", 12, 384, opt_level=0).save_model_to_file(str(path))


def in_4_bits(source, path):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.load(source)
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=False)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))


def resnet(path):
    import torchvision
    from safetensors.torch import load_file

    network = torchvision.models.resnet18()
    weights = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    network.load_state_dict(load_file(weights))
    export(network, image, path)


def resnet_quantized(path, form):
    from onnxruntime import quantization

    source = case("resnet") / "model.onnx"
    name = onnx.load(source).graph.input[0].name
    images = ({name: image(np.random.default_rng(seed))[0]} for seed in range(8))

    class Images(quantization.CalibrationDataReader):
        def get_next(self):
            return next(images, None)

    quantization.quantize_static(
        source,
        path,
        Images(),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType.QUInt8,
        # In the other form, the quantiser fails on this network's scales by channel.
        per_channel=form == "QDQ",
    )


def whisper(path):
    from transformers import WhisperModel

    whole = WhisperModel.from_pretrained(
        "openai/whisper-tiny", attn_implementation="eager"
    )
    export(whole.encoder, spectrogram, path)


def smollm(path, opset=17, attention="eager", inputs=prompt, **changes):
    import torch
    from transformers import AutoModelForCausalLM

    class Logits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = AutoModelForCausalLM.from_pretrained(
                "HuggingFaceTB/SmolLM2-135M-Instruct",
                dtype=torch.float32,
                attn_implementation=attention,
                **changes,
            )

        def forward(self, ids):
            count = ids.shape[1]
            mask = torch.full((1, 1, count, count), torch.finfo().min).triu(1)
            return self.model(ids, attention_mask=mask, use_cache=False).logits

    export(Logits(), inputs, path, opset)


def piper(path):
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    shutil.copy(hf_hub_download("rhasspy/piper-voices", name), path)


# By name: what writes the model, and what draws its inputs.
MODELS = {
    "minilm": (minilm, tokens),
    "minilm-f16": (minilm_f16, tokens),
    "minilm-int8": (lambda path: minilm(path, "model_quantized"), tokens),
    "minilm-extended": (lambda path: optimized("minilm", path), tokens),
    "minilm-bert": (minilm_bert, tokens),
    "minilm-4-bits": (
        lambda path: in_4_bits(case("minilm") / "model.onnx", path),
        tokens,
    ),
    "resnet": (resnet, image),
    "resnet-extended": (lambda path: optimized("resnet", path), image),
    "resnet-qdq": (lambda path: resnet_quantized(path, "QDQ"), image),
    "resnet-qoperator": (lambda path: resnet_quantized(path, "QOperator"), image),
    "piper": (piper, phonemes),
    "whisper": (whisper, spectrogram),
    "smollm": (smollm, prompt),
    "smollm-opset-23": (lambda path: smollm(path, 23, "sdpa"), prompt),
    "smollm-15": (lambda path: smollm(path, num_hidden_layers=15), prompt),
}


def case(name):
    folder = FOLDER / name
    if folder.exists():
        return folder
    write, inputs = MODELS[name]
    FOLDER.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(dir=FOLDER))
    write(partial / "model.onnx")
    for k, array in enumerate(inputs(np.random.default_rng(0))):
        np.save(partial / f"input_{k}.npy", array)
    return partial.rename(folder)


if __name__ == "__main__":
    for each in sys.argv[1:]:
        print(case(each))

"""The networks whose conversions `diff` is tried on. Each comes with a function that draws an input.

Trained weights are fetched from the model hub, into $LOCKSTEP_MODELS or the user's cache.
"""

import json
import os
import struct
import urllib.request
from pathlib import Path

import torch
import torchvision
from torch import nn

CACHE = Path(os.environ.get("LOCKSTEP_MODELS", Path.home() / ".cache/lockstep/models"))


def hub_file(repository, name):
    path = CACHE / repository / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
        part = path.with_name(f"{path.name}.{os.getpid()}")
        urllib.request.urlretrieve(f"{hub}/{repository}/resolve/main/{name}", part)
        part.rename(path)
    return path


def hub_weights(repository):
    data = bytearray(hub_file(repository, "model.safetensors").read_bytes())
    (length,) = struct.unpack_from("<Q", data)
    return {
        name: torch.frombuffer(
            data[slice(*(8 + length + at for at in entry["data_offsets"]))],
            dtype=torch.float32,
        ).reshape(entry["shape"])
        for name, entry in json.loads(data[8 : 8 + length]).items()
        if entry.get("dtype") == "F32"
    }


def image(size):
    """Smooth, as a photograph is, with some grain."""
    coarse = torch.randn(1, 3, size // 8, size // 8)
    smooth = nn.functional.interpolate(coarse, size=size, mode="bilinear")
    return smooth + 0.2 * torch.randn(1, 3, size, size)


def resnet18():
    network = torchvision.models.resnet18()
    network.load_state_dict(hub_weights("timm/resnet18.a1_in1k"), strict=False)
    return network.eval(), lambda: image(224)


class MiniLM(nn.Module):
    def __init__(self):
        super().__init__()
        weights = hub_weights("sentence-transformers/all-MiniLM-L6-v2")
        for name, tensor in weights.items():
            self.register_buffer(name.replace(".", "_"), tensor)

    def affine(self, name):
        return getattr(self, f"{name}_weight"), getattr(self, f"{name}_bias")

    def dense(self, x, name):
        return nn.functional.linear(x, *self.affine(name))

    def norm(self, x, name):
        weight, bias = self.affine(f"{name}_LayerNorm")
        return nn.functional.layer_norm(x, [384], weight, bias, 1e-12)

    def forward(self, tokens):
        x = nn.functional.embedding(tokens, self.embeddings_word_embeddings_weight)
        x = x + self.embeddings_position_embeddings_weight[:16]
        x = self.norm(x + self.embeddings_token_type_embeddings_weight[0], "embeddings")
        for layer in (f"encoder_layer_{k}" for k in range(6)):
            heads = [
                self.dense(x, f"{layer}_attention_self_{part}")
                .reshape(1, 16, 12, 32)
                .transpose(1, 2)
                for part in ("query", "key", "value")
            ]
            mixed = nn.functional.scaled_dot_product_attention(*heads)
            mixed = mixed.transpose(1, 2).reshape(1, 16, 384)
            x = x + self.dense(mixed, f"{layer}_attention_output_dense")
            x = self.norm(x, f"{layer}_attention_output")
            wide = nn.functional.gelu(self.dense(x, f"{layer}_intermediate_dense"))
            x = self.norm(
                x + self.dense(wide, f"{layer}_output_dense"), f"{layer}_output"
            )
        return x


def minilm():
    return MiniLM().eval(), lambda: torch.randint(1000, 30000, (1, 16))


def untrained(name, size, **options):
    """With random biases, and batch norms that are set from examples."""

    def build():
        network = torchvision.models.get_model(name, **options)
        for parameter in network.parameters():
            if parameter.ndim == 1 or not parameter.any():
                parameter.data += 0.1 * torch.randn_like(parameter)
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 1.0
        with torch.no_grad():
            network.train()(torch.cat([image(size) for _ in range(8)]))
        return network.eval(), lambda: image(size)

    return build


NETWORKS = {
    "resnet18": resnet18,
    "minilm": minilm,
    "mobilenet_v2": untrained("mobilenet_v2", 96),
    "mobilenet_v3": untrained("mobilenet_v3_small", 96),
    "shufflenet": untrained("shufflenet_v2_x0_5", 96),
    "squeezenet": untrained("squeezenet1_1", 96),
    "efficientnet": untrained("efficientnet_b0", 96),
    "convnext": untrained("convnext_tiny", 64),
}

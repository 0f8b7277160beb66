"""Fetch a pretrained convolutional network, and freeze it into an image encoder."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from seqwise.errors import InputError, needing_extra
from seqwise.nn.export import export
from seqwise.runtime.vision import ImageEncoder
from seqwise.training.budget import Clock

_CONFIG, _PREPROCESSOR, _WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_TIMM_DEPTHS = {"18": [2, 2, 2, 2], "34": [3, 4, 6, 3], "50": [3, 4, 6, 3], "101": [3, 4, 23, 3], "152": [3, 8, 36, 3]}
_LARGEST_HALF = 6e4
_MISFITS = (OSError, ValueError, KeyError, RuntimeError, TypeError, AttributeError, safetensors.SafetensorError)


class Features(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, cnn: nn.Module, mean: Any, deviation: Any) -> None:
        super().__init__()
        self.cnn = cnn
        self.register_buffer("mean", 255 * torch.tensor(mean), persistent=False)
        self.register_buffer("deviation", 255 * torch.tensor(deviation), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        x = ((pixels.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)
        return self.cnn(x).last_hidden_state.permute(0, 2, 3, 1)


def load_encoder(name: str, clock: Clock) -> ImageEncoder:
    """`name` is a folder or a model on the Hugging Face hub. Only settings and safetensors are read, never code."""
    with needing_extra("vision", "A pretrained image encoder"):
        import transformers
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with clock.compiling("Fetched the encoder"):
        folder = _folder(name)
    try:
        network = _network(folder).eval()
        with torch.no_grad():
            network(example := torch.zeros(2, 96, 128, 3, dtype=torch.uint8))
    except _MISFITS as error:
        raise InputError(
            f"{name}: this is not a convolutional network that can be used ({str(error).splitlines()[0][:120]}). "
            "Give one for transformers, such as microsoft/resnet-50, or a plain ResNet from timm."
        ) from None
    with clock.compiling():
        graph = export(network, (example,), f"{network} {network.mean} {network.deviation} {transformers.__version__}")
    weights = {key: tensor.numpy() for key, tensor in network.state_dict().items()}
    halves = {key: w.astype(np.float16) for key, w in weights.items() if w.ndim > 1 and np.abs(w).max() < _LARGEST_HALF}
    return ImageEncoder(graph, weights | halves)


def _network(folder: Path) -> Features:
    from transformers import AutoModel

    config = json.loads((folder / _CONFIG).read_text("utf-8"))
    if timm := config.get("pretrained_cfg"):
        return Features(_timm_resnet(config, folder), timm["mean"], timm["std"])
    steps = json.loads((folder / _PREPROCESSOR).read_text("utf-8")) if (folder / _PREPROCESSOR).exists() else {}
    cnn = AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32)
    return Features(cnn, steps.get("image_mean", _IMAGENET[0]), steps.get("image_std", _IMAGENET[1]))


def _folder(name: str) -> Path:
    from huggingface_hub import snapshot_download

    if Path(name).is_dir():
        return Path(name)
    try:
        return Path(snapshot_download(name, allow_patterns=[_CONFIG, _PREPROCESSOR, _WEIGHTS]))
    except Exception as error:  # The hub's client passes on its HTTP library's errors too.
        raise InputError(
            f"--encoder {name}: this is no folder, and it could not be fetched from the Hugging Face hub "
            f"({type(error).__name__}). Check the name and the connection, or give a folder."
        ) from None


def _timm_resnet(config: dict[str, Any], folder: Path) -> nn.Module:
    """timm itself needs torchvision. Its plain ResNets are transformers' under other names."""
    from transformers import ResNetConfig, ResNetModel

    depth = config["architecture"].removeprefix("resnet")
    is_basic = depth in ("18", "34")
    widths = [width * (1 if is_basic else 4) for width in (64, 128, 256, 512)]
    cnn = ResNetModel(
        ResNetConfig(depths=_TIMM_DEPTHS[depth], hidden_sizes=widths, layer_type="basic" if is_basic else "bottleneck")
    )

    def renamed(key: str) -> str:
        key = re.sub(r"^(conv|bn)1", r"embedder.embedder.\1", key)
        key = re.sub(r"^layer(\d)\.", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers.", key)
        key = re.sub(r"\.(conv|bn)(\d)", lambda found: f".layer.{int(found[2]) - 1}.{found[1]}", key)
        key = key.replace("downsample.0", "shortcut.conv").replace("downsample.1", "shortcut.bn")
        return key.replace(".conv.", ".convolution.").replace(".bn.", ".normalization.")

    weights = safetensors.torch.load_file(folder / _WEIGHTS)
    cnn.load_state_dict({renamed(key): tensor for key, tensor in weights.items() if not key.startswith("fc.")})
    return cnn

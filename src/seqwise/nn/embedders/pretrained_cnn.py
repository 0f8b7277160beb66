"""Fetch a pretrained convolutional network, and freeze it into an image encoder."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from seqwise.core.clock import Clock
from seqwise.errors import InputError, needing_extra
from seqwise.features.encoder_files import CONFIG, WEIGHTS, encoder_folder
from seqwise.features.image import ImageEncoder
from seqwise.nn.embedders.checkpoints import explaining_failure, load_checkpoint
from seqwise.nn.export import export

_PREPROCESSOR = "preprocessor_config.json"
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)
_TIMM_DEPTHS = {"18": [2, 2, 2, 2], "34": [3, 4, 6, 3], "50": [3, 4, 6, 3], "101": [3, 4, 23, 3], "152": [3, 8, 36, 3]}
_LARGEST_FLOAT16 = 6e4


class ColourMap(NamedTuple):
    """What a network expects in place of RGB bytes: `pixels @ matrix + offset`."""

    matrix: Tensor  # (3, 3)
    offset: Tensor  # (3,)


class FeatureExtractor(nn.Module):
    """Maps RGB bytes (B, height, width, 3) to the CNN's last feature map, with its channels last."""

    matrix: Tensor
    offset: Tensor

    def __init__(self, cnn: nn.Module, colours: ColourMap) -> None:
        super().__init__()
        self.cnn = cnn
        self.register_buffer("matrix", colours.matrix, persistent=False)
        self.register_buffer("offset", colours.offset, persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        x = (pixels.float() @ self.matrix + self.offset).permute(0, 3, 1, 2)
        return self.cnn(x).last_hidden_state.permute(0, 2, 3, 1)


def load_encoder(name: str, clock: Clock, size: int = 224) -> ImageEncoder:
    """Load a CNN from a folder or from the Hugging Face hub. Only settings and safetensors are read, never code.

    Pictures will have `size` pixels on a side. Some networks' graphs, such as MobileViT's, then take no other.
    """
    with needing_extra("vision", "A pretrained image encoder"):
        import transformers
    folder = encoder_folder(name, clock, optional=[_PREPROCESSOR])  # timm keeps its preprocessing in the config.
    examples = "such as microsoft/resnet-50, or a plain ResNet from timm"
    with explaining_failure(name, "a convolutional network", examples):
        network = _load_network(folder).eval()
        example = torch.zeros(2, size, size, 3, dtype=torch.uint8)
        with torch.no_grad():
            network(example)
    config = (folder / CONFIG).read_text("utf-8")
    architecture = f"{config} {size} {network.matrix.tolist()} {network.offset.tolist()} {transformers.__version__}"
    with clock.compiling():
        graph = export(network, (example,), architecture)
    weights = {key: tensor.numpy() for key, tensor in network.state_dict().items()}
    return ImageEncoder(graph, {key: _compact(array) for key, array in weights.items()})


def _compact(array: np.ndarray) -> np.ndarray:
    """Return a matrix or a filter bank in float16, if its values fit. Vectors keep their precision."""
    if array.ndim > 1 and np.abs(array).max() < _LARGEST_FLOAT16:
        return array.astype(np.float16)
    return array


def _load_network(folder: Path) -> FeatureExtractor:
    config = json.loads((folder / CONFIG).read_text("utf-8"))
    if timm := config.get("pretrained_cfg"):
        return FeatureExtractor(_timm_resnet(config, folder), _standardisation(timm["mean"], timm["std"]))
    cnn = load_checkpoint(folder)
    if (folder / _PREPROCESSOR).exists():
        return FeatureExtractor(cnn, _processor_colours(folder))
    if config["model_type"] == "resnet":  # By convention, ResNets use ImageNet's statistics.
        return FeatureExtractor(cnn, _standardisation(_IMAGENET_MEAN, _IMAGENET_STD))
    raise InputError(f"there is no {_PREPROCESSOR} to say how pixels are scaled. Copy the model's own into the folder.")


def _standardisation(mean: Sequence[float], std: Sequence[float]) -> ColourMap:
    """Return the map that computes `(pixels / 255 - mean) / std`."""
    scales = 1 / (255 * torch.tensor(std))
    offset = -torch.tensor(mean) / torch.tensor(std)
    return ColourMap(torch.diag(scales), offset)


def _processor_colours(folder: Path) -> ColourMap:
    """Measure what the model's own processor does to colours.

    Processors read their settings in their own ways: EfficientNet's divides twice, and MobileViT's gives BGR.
    """
    from PIL import Image
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)

    def processed(colour: tuple[int, int, int]) -> Tensor:
        image = Image.new("RGB", (64, 64), colour)
        (pixels,) = processor(image, return_tensors="pt")["pixel_values"]
        _, height, width = pixels.shape
        return pixels[:, height // 2, width // 2].float()  # The edges may be padding.

    black = processed((0, 0, 0))
    primaries = torch.stack([processed(colour) for colour in ((255, 0, 0), (0, 255, 0), (0, 0, 255))])
    return ColourMap((primaries - black) / 255, black)


def _timm_resnet(config: dict[str, Any], folder: Path) -> nn.Module:
    """Load one of timm's plain ResNets as the equivalent in transformers, since timm itself needs torchvision."""
    from transformers import ResNetConfig, ResNetModel

    depth = config["architecture"].removeprefix("resnet")
    if depth in ("18", "34"):
        layer_type = "basic"
        widths = [64, 128, 256, 512]
    else:
        layer_type = "bottleneck"
        widths = [256, 512, 1024, 2048]
    cnn = ResNetModel(ResNetConfig(depths=_TIMM_DEPTHS[depth], hidden_sizes=widths, layer_type=layer_type))

    weights = {}
    for key, tensor in safetensors.torch.load_file(folder / WEIGHTS).items():
        if not key.startswith("fc."):  # That is the ImageNet classifier.
            weights[_transformers_key(key)] = tensor
    cnn.load_state_dict(weights)
    return cnn


def _transformers_key(key: str) -> str:
    """Translate the name of a timm ResNet's weight. timm counts layers from 1, and transformers from 0."""
    key = re.sub(r"^(conv|bn)1", r"embedder.embedder.\1", key)
    key = re.sub(r"^layer(\d)\.", lambda match: f"encoder.stages.{int(match[1]) - 1}.layers.", key)
    key = re.sub(r"\.(conv|bn)(\d)", lambda match: f".layer.{int(match[2]) - 1}.{match[1]}", key)
    key = key.replace("downsample.0", "shortcut.conv").replace("downsample.1", "shortcut.bn")
    return key.replace(".conv.", ".convolution.").replace(".bn.", ".normalization.")

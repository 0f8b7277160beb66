import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from toys import tiny_encoder

from seqwise import InputError
from seqwise.core.clock import Clock
from seqwise.nn.embedders.pretrained_cnn import load_encoder


def efficientnet():
    config = transformers.EfficientNetConfig(
        width_coefficient=1.0,
        depth_coefficient=1.0,
        kernel_sizes=[3],
        in_channels=[32],
        out_channels=[8],
        strides=[2],
        num_block_repeats=[1],
        expand_ratios=[1],
        hidden_dim=1280,
    )
    processor = transformers.EfficientNetImageProcessorPil(
        image_mean=[0.485, 0.456, 0.406], image_std=[0.479, 0.473, 0.474], rescale_offset=True, rescale_factor=1 / 127.5
    )
    return transformers.EfficientNetModel(config), processor


def mobilevit():
    config = transformers.MobileViTConfig(hidden_sizes=[8] * 3, neck_hidden_sizes=[8] * 7, num_attention_heads=1)
    return transformers.MobileViTModel(config), transformers.MobileViTImageProcessorPil()


def resnet():
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], layer_type="basic")
    return transformers.ResNetModel(config), transformers.ConvNextImageProcessorPil(do_normalize=False)


@pytest.mark.parametrize("make", [efficientnet, mobilevit, resnet])
def test_an_encoder_sees_what_its_own_processor_gives(make, tmp_path):
    torch.manual_seed(0)
    cnn, processor = make()
    for name, weight in cnn.named_parameters():  # The usual first weights let the signal die out.
        if weight.ndim > 1:
            torch.nn.init.kaiming_normal_(weight, nonlinearity="linear")
        elif name.endswith("weight"):
            torch.nn.init.ones_(weight)
    cnn.half().float().eval().save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    pixels = np.random.default_rng(0).integers(0, 256, (3, 160, 160, 3), np.uint8)
    inputs = processor(list(pixels), do_resize=False, do_center_crop=False, return_tensors="pt")
    expected = cnn(**inputs).last_hidden_state.detach().permute(0, 2, 3, 1).numpy()
    encoder = load_encoder(str(tmp_path), Clock(), size=160)
    for count in (1, 3):
        np.testing.assert_allclose(encoder(pixels[:count]), expected[:count], atol=1e-3 * np.abs(expected).max())


def test_preprocessing_is_not_guessed(tmp_path):
    mobilevit()[0].save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"no preprocessor_config\.json"):
        load_encoder(str(tmp_path), Clock())


@pytest.mark.parametrize("renamed", ["", "embedder.embedder.convolution", "embedder.embedder.normalization.running"])
def test_weights_under_other_names_are_refused(renamed, tmp_path):
    folder = tiny_encoder(tmp_path)
    weights = safetensors.torch.load_file(path := f"{folder}/model.safetensors")
    weights = {f"backbone.{key}" if key.startswith(renamed) else key: w.clone() for key, w in weights.items()}
    safetensors.torch.save_file(weights, path)
    with pytest.raises(InputError, match=r"encoder: model.safetensors lacks \d+ of the weights"):
        load_encoder(folder, Clock())

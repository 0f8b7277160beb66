"""Convert a pretrained transformer into a frozen embedder that ONNX Runtime runs in 8 bits."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from seqwise.errors import InputError
from seqwise.features.embedders import ARRAY_PREFIX
from seqwise.features.embedders.transformer import EncoderFacts, TransformerEmbedder
from seqwise.features.text.encoder_choice import EncoderChoice
from seqwise.features.text.pieces import PieceTable
from seqwise.nn.embedders.checkpoints import explaining_failure, load_checkpoint
from seqwise.nn.export import export
from seqwise.nn.quantization import quantize

_LONGEST_INPUT = 256  # pieces. Attention's cost grows with the square of this.
_RESERVED_POSITIONS = 2  # RoBERTa's count from 2.
_TRIAL_SHAPE = (8, 12)


class LayerMean(nn.Module):
    """Maps the vectors of pieces (B, T, E) to the mean of some layers' states (B, T, D)."""

    def __init__(self, transformer: nn.Module, layers: range) -> None:
        super().__init__()
        self.transformer = transformer
        self.layers = layers

    def forward(self, pieces: Tensor) -> Tensor:
        states = self.transformer(inputs_embeds=pieces, output_hidden_states=True).hidden_states
        first, *others = (states[layer] for layer in self.layers)
        return sum(others, first) / len(self.layers)


def convert(folder: Path, choice: EncoderChoice) -> TransformerEmbedder:
    """Read only settings and safetensors from the folder, never code."""
    with explaining_failure(choice.name, "a text encoder", "such as sentence-transformers/all-MiniLM-L6-v2"):
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.is_encoder_decoder or type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
            raise InputError(f"this is a `{config.model_type}` model. Give an encoder of text, of BERT's kind.")
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # transformers makes up an empty one.
            raise InputError("the tokenizer is missing. Copy the model's tokenizer.json into the folder.")
        layers = choice.layers(config.num_hidden_layers)
        transformer = load_checkpoint(folder, num_hidden_layers=layers[-1], attn_implementation="eager")
        return _frozen(transformer, tokenizer, layers, "a folder" if Path(choice.name).is_dir() else choice.name)


@torch.no_grad()
def _frozen(transformer: Any, tokenizer: Any, layers: range, name: str) -> TransformerEmbedder:
    # The table stays outside the graph, so that it can be cut to the scripts in use.
    table = transformer.get_input_embeddings().weight[: len(tokenizer)]
    network = LayerMean(transformer, layers).eval()

    marked = tokenizer.backend_tokenizer
    marked.no_padding()
    example = marked.encode("a")
    is_own = [not is_special for is_special in example.special_tokens_mask]
    prefix = example.ids[: is_own.index(True)]
    suffix = example.ids[len(prefix) + sum(is_own) :]

    random_pieces = torch.randint(len(table), _TRIAL_SHAPE, generator=torch.Generator().manual_seed(0))
    trial = table[torch.tensor([prefix + row + suffix for row in random_pieces.tolist()])]
    quantize(network, lambda: network(trial))
    size = network(trial).shape[-1]
    architecture = f"{transformer.config.to_json_string()} {layers}"
    graph = export(network, (trial[:3, :7],), architecture, lambda weight: ARRAY_PREFIX + weight)
    weights = {ARRAY_PREFIX + key: tensor.numpy() for key, tensor in network.state_dict().items()}

    positions = min(_LONGEST_INPUT, transformer.config.max_position_embeddings - _RESERVED_POSITIONS)
    longest = positions - len(prefix) - len(suffix)
    facts = EncoderFacts(name, size, longest, prefix, suffix, tokenizer.unk_token_id or 0)
    return TransformerEmbedder(
        facts, PieceTable.of(marked.to_str(), table.numpy()), graph, {name: weights[name] for name in graph.weights}
    )

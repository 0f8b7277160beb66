"""The middle stage of a network: recurrent layers that read an embedder's vectors in both directions."""

from seqwise.core.settings import NetworkSizes
from seqwise.nn.recurrent.layer import Recurrent


def bidirectional_encoder(input_size: int, sizes: NetworkSizes) -> Recurrent:
    """Return the encoder of the tagger and the classifier. Its outputs have `2 * sizes.hidden` columns."""
    return Recurrent(
        sizes.cell,
        input_size,
        sizes.hidden,
        sizes.layers,
        bidirectional=True,
        dropout=sizes.dropout,
        weight_dropout=sizes.dropout / 2,
    )

"""PyTorch layers. `Recurrent` is public, for use in your own models."""

from seqwise.nn.recurrent.layer import Recurrent

__all__ = ["Recurrent"]

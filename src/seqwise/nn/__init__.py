"""PyTorch layers and training. `Recurrent` is public, for use in your own models."""

from seqwise.nn.recurrent import Recurrent

__all__ = ["Recurrent"]

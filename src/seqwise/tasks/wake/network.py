"""The wake word's network: filters over the spectrogram, then recurrent layers that read forwards only."""

from torch import Tensor, nn

from seqwise.data.mels import MELS
from seqwise.nn.hearing import SpectrumReader
from seqwise.nn.layers import Dense, dropout
from seqwise.nn.recurrent import Recurrent
from seqwise.tasks.wake.alignment import PARTS
from seqwise.tasks.wake.listener import WIDTH
from seqwise.tasks.wake.settings import WakeSettings

_RANGE = 14.0  # nats of power, or about 60 dB
_LOUDEST = 10.0  # as loud as training gets


class WakeNetwork(nn.Module):
    def __init__(self, settings: WakeSettings) -> None:
        super().__init__()
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        self.size, self.dropout = settings.hidden, settings.dropout
        self.reader = SpectrumReader(WIDTH, self.size)
        self.level = Dense(1, self.size)
        self.recurrent = Recurrent(settings.cell, self.size, self.size, settings.layers, dropout=self.dropout)
        self.norm = nn.LayerNorm(self.size)
        self.output = Dense(self.size, 1)
        self.places = Dense(self.size, PARTS + 1)

    def read(self, windows: Tensor, state: Tensor, shown: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """(B, T, WIDTH * MELS) log powers to (B * T, H). Training hides the bands that are not `shown` (B, 1, MELS)."""
        rows = windows.reshape(-1, WIDTH * MELS)
        level = rows.amax(1, keepdim=True)
        x = (rows - level).clamp(min=-_RANGE) / 3 + 2  # Each window is heard relative to its own loudest band.
        if shown is not None:
            x = (x.reshape(len(shown), -1, MELS) * shown).reshape(x.shape)
        x = self.norm(self.reader(x)) + self.level(level.clamp(max=_LOUDEST) / 4)
        x = dropout(x, self.dropout, self.training).reshape(windows.shape[0], windows.shape[1], self.size)
        y, after = self.recurrent(x, state=self.recurrent.unpack(state))
        return dropout(y.reshape(-1, self.size), self.dropout, self.training), self.recurrent.pack(after)

    def listen(self, windows: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds (B * T, 1) that the phrase has just ended."""
        y, state = self.read(windows, state)
        return self.output(y), state

"""Find the tokens that occur in more than one line. A model lists no other, since it may be someone's secret."""

import numpy as np

_LINE_DISTANCE = 2000  # tokens. A line that is longer than this, such as a whole book, counts as several.


class TokenPositions:
    """Keeps each token's first and last position, on a scale on which any two lines are far apart."""

    def __init__(self) -> None:
        self._first = np.zeros(0, np.int64)
        self._last = np.zeros(0, np.int64)
        self._end = 0

    def add(self, tokens: np.ndarray, ends_line: np.ndarray) -> None:
        """Record the next block of a corpus, whose tokens are numbers from 0."""
        new_tokens = max(0, tokens.max(initial=-1) + 1 - len(self._first))
        self._first = np.pad(self._first, (0, new_tokens), constant_values=np.iinfo(np.int64).max)
        self._last = np.pad(self._last, (0, new_tokens))
        distances = np.where(ends_line, _LINE_DISTANCE, 1)
        positions = self._end + distances.cumsum()
        np.minimum.at(self._first, tokens, positions)
        np.maximum.at(self._last, tokens, positions)
        self._end = positions.max(initial=self._end)

    def is_shared(self) -> np.ndarray:
        """Return, for each token, whether it is in more than one line."""
        return self._last - self._first >= _LINE_DISTANCE

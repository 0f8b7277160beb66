"""Which tokens occur in more than one line. A model lists no other, since it may be someone's secret."""

import numpy as np

_FAR = 2000  # tokens. A line that is longer than this, such as a whole book, counts as several.


class LineSpread:
    """Keeps each token's first and last place, on a scale on which any two lines are far apart."""

    def __init__(self) -> None:
        self._first = np.zeros(0, np.int64)
        self._last = np.zeros(0, np.int64)
        self._reached = 0

    def add(self, tokens: np.ndarray, ends_line: np.ndarray) -> None:
        """The next stretch of a corpus, as numbers from 0."""
        more = (0, max(0, tokens.max(initial=-1) + 1 - len(self._first)))
        self._first = np.pad(self._first, more, constant_values=np.iinfo(np.int64).max)
        self._last = np.pad(self._last, more)
        places = self._reached + np.where(ends_line, _FAR, 1).cumsum()
        np.minimum.at(self._first, tokens, places)
        np.maximum.at(self._last, tokens, places)
        self._reached = places.max(initial=self._reached)

    def is_shared(self) -> np.ndarray:
        return self._last - self._first >= _FAR

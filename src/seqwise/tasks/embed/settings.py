"""The settings of word vectors, and the defaults that follow from the corpus."""

from dataclasses import dataclass
from typing import Literal, Self

from seqwise.core.bundle import Bundle
from seqwise.core.settings import TextColumnSettings, setting
from seqwise.errors import InputError
from seqwise.flags import option_name

_WORD2VEC = ("skipgram", "cbow")
_ONLY_FOR = {
    "loss": (*_WORD2VEC, "nplm"),
    "negative": (*_WORD2VEC, "nplm"),
    "sample": _WORD2VEC,
    "x_max": ("glove",),
    "context": ("nplm",),
    "hidden": ("nplm",),
}


@dataclass(frozen=True, kw_only=True)
class EmbedSettings(TextColumnSettings):
    """Whatever is not given follows the method and the size of the corpus."""

    group_column: str | None = None
    """A table's column of groups, which is never read as text. `speaker` by default. All groups are learned."""
    method: Literal["skipgram", "cbow", "glove", "nplm"] | None = None
    """Skip-gram by default."""
    loss: Literal["negative", "hierarchical", "softmax"] | None = None
    """The output layer: negative sampling (the default), hierarchical softmax or full softmax."""
    dim: int | None = setting(None, 1, 2048)
    """Numbers in each vector."""
    window: int | None = setting(None, 1, 255)
    """The farthest context word, on each side."""
    negative: int | None = setting(None, 1, 4096)
    """False words drawn for each true one."""
    min_count: int | None = setting(None, 1)
    """Leave out words that occur fewer times. By default 2 or 5, and any word that only one line has."""
    sample: float | None = setting(None, 0, 1)
    """Thin out words that are more frequent than this share. 0 turns that off."""
    x_max: float | None = setting(None, 1e-3)
    """GloVe: the count at which a pair gets full weight."""
    learning_rate: float | None = setting(None, 1e-8, 1)
    """The learning rate at the start."""
    context: Literal["left", "both"] | None = None
    """nplm: predict a word from those before it (the default), or from both sides."""
    hidden: int | None = setting(None, 1, 4096)
    """nplm: units in the hidden layer."""
    tokenized: bool = False
    """Split at white space only, and keep words exactly as they are, as gensim and word2vec do."""
    keep_case: bool = False
    """Tell "Apple" from "apple"."""
    chinese: Literal["characters", "words"] | None = None
    """Read Chinese by character, or as words between spaces. By default, as the first Chinese has it."""
    device: str = setting("auto", saved=False)
    """nplm: cpu, cuda or cuda:N. The other methods run on the CPU."""

    def __post_init__(self) -> None:
        super().__post_init__()
        method = self.method or "skipgram"
        is_method_open = self.resume and not self.method  # The checkpoint will say.
        for name, methods in _ONLY_FOR.items():
            if getattr(self, name) is not None and method not in methods and not is_method_open:
                raise InputError(f"{option_name(name)} does not apply to --method {method}. Leave it out.")
        if method != "nplm" and self.device not in ("auto", "cpu") and not self.resume:
            raise InputError(f"--method {method} runs on the CPU. Leave out --device.")
        if self.tokenized and self.chinese == "characters":
            raise InputError("--tokenized keeps words as they are. Leave out --chinese characters.")
        if self.loss == "hierarchical" and method == "nplm":
            raise InputError("--method nplm takes --loss negative or softmax.")
        if self.negative is not None and self.loss not in (None, "negative"):
            raise InputError(f"--negative does not apply to --loss {self.loss}. Leave it out.")

    def continuing(self, parent: Bundle) -> Self:
        kept = {name: parent.settings[name] for name in ("tokenized", "keep_case") if name in parent.settings}
        settings = self.inheriting(kept | {"dim": parent.weights["vectors"].shape[1]}, "the --from model")
        return settings.with_defaults(chinese="words" if parent.preprocessor["rules"]["segmented"] else None)

    def sized_for(self, tokens: int, words: int) -> Self:
        """Fill in what was left open, for a corpus of this many tokens and kept words."""
        settings = self.with_defaults(method="skipgram", dim=100 if tokens >= 200_000 else 50)
        if settings.method == "glove":
            return settings.with_defaults(window=10, x_max=10 if tokens < 10**8 else 100, learning_rate=0.15)
        if settings.method == "nplm":
            loss = "negative" if words > 5000 or self.negative else "softmax"
            settings = settings.with_defaults(loss=loss, window=4, context="left", hidden=128, learning_rate=4e-3)
            return settings.with_defaults(negative=255) if settings.loss == "negative" else settings
        settings = settings.with_defaults(loss="negative", window=10, sample=min(1e-2, max(1e-5, 1000 / tokens)))
        settings = settings.with_defaults(learning_rate=0.05 if settings.method == "cbow" else 0.025)
        return settings.with_defaults(negative=11) if settings.loss == "negative" else settings


def default_epochs(tokens: int) -> int:
    return min(40, max(2, round(10 * (15e6 / tokens) ** 0.5)))

"""BLEU and chrF, by sacreBLEU."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from seqwise.errors import InputError
from seqwise.features.text.tokenizer import is_unspaced

References = Sequence[Sequence[str]]  # for each output

_CHINESE = re.compile("[\u4e00-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")


def tokenizer_for(references: References) -> str:
    """sacreBLEU's name for it. Japanese goes by character, which needs no dictionary, and so does Thai."""
    sample = " ".join(own[0] for own in references[:2000])
    if not is_unspaced(sample):
        return "13a"
    return "zh" if len(_CHINESE.findall(sample)) > 10 * len(_KANA.findall(sample)) else "char"


def bleu(outputs: Sequence[str], references: References, tokenizer: str, lower_case: bool = False) -> float:
    from sacrebleu.metrics import BLEU

    metric = BLEU(lowercase=lower_case, tokenize=tokenizer, force=True)
    return metric.corpus_score(outputs, list(zip_longest(*references))).score


def text_scores(outputs: Sequence[str], references: References, lower_case: bool = False) -> dict[str, float]:
    from sacrebleu.metrics import CHRF

    if not outputs:
        raise InputError("There is nothing to score. Give some examples.")
    matches = [is_match(output, own, lower_case) for output, own in zip(outputs, references, strict=True)]
    return {
        "bleu": bleu(outputs, references, tokenizer_for(references), lower_case),
        "chrf": CHRF(lowercase=lower_case).corpus_score(outputs, list(zip_longest(*references))).score,
        "exact_match": sum(matches) / len(matches),
    }


def is_match(output: str, references: Sequence[str], lower_case: bool = False) -> bool:
    return output.strip() in references or (lower_case and output.strip().lower() in map(str.lower, references))

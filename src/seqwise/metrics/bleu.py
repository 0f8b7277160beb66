"""BLEU and chrF, by sacreBLEU."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from seqwise.errors import InputError
from seqwise.features.text.tokenizer import is_unspaced

References = Sequence[Sequence[str]]  # for each output

_CHINESE = re.compile("[\u4e00-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
_SAMPLE = 2000  # references from which the script is judged
_CHINESE_PER_KANA = 10  # With more Chinese characters than this for each kana, a text is not Japanese.


def tokenizer_for(references: References) -> str:
    """Return the name of sacreBLEU's tokenizer. Japanese and Thai go by character, which needs no dictionary."""
    sample = " ".join(own[0] for own in references[:_SAMPLE])
    if not is_unspaced(sample):
        return "13a"
    is_chinese = len(_CHINESE.findall(sample)) > _CHINESE_PER_KANA * len(_KANA.findall(sample))
    return "zh" if is_chinese else "char"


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
    if lower_case:
        return output.strip().lower() in map(str.lower, references)
    return output.strip() in references

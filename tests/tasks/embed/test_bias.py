import json
import statistics

import numpy as np
import pytest

import seqwise
from seqwise import InputError, WordVectors
from seqwise.tasks.embed.axis import Axis, read_associations, read_pairs
from seqwise.tasks.embed.bias import Bias

NEUTRAL = [f"job{number}" for number in range(300)]
PAIRS = [(f"young{number}", f"old{number}") for number in range(12)]
TEST = [NEUTRAL[:5], NEUTRAL[5:10], [a for a, _ in PAIRS], [b for _, b in PAIRS]]


@pytest.fixture(scope="module")
def vectors():
    """The first dimension is age. The second marks words that are about age."""
    random = np.random.default_rng(0)
    neutral = random.normal(size=(300, 20))
    shared = random.normal(size=(12, 20))
    neutral[:5, 0] = 2
    neutral[5:10, 0] = -2
    neutral[:, 1] = 0
    shared[:, :2] = (0, 7)
    offset = 3 * np.eye(20)[0]
    matrix = np.concatenate([neutral, shared + offset, shared - offset])
    return WordVectors.from_arrays(NEUTRAL + TEST[2] + TEST[3], matrix + random.normal(0, 0.02, matrix.shape))


def cosine(vectors, a, b):
    return float(vectors[a] @ vectors[b] / np.linalg.norm(vectors[a]) / np.linalg.norm(vectors[b]))


def test_measures_follow_their_definitions(vectors):
    tests = {"t": TEST, "empty": [["absent"], *TEST[1:]]}
    found = Bias(vectors.space, Axis(PAIRS[:8], neutral=[*NEUTRAL, "gone"], associations=tests)).measure()
    matrix = vectors.matrix[:300]
    assert found["direct_bias"] == pytest.approx(np.mean(abs(matrix[:, 0]) / np.linalg.norm(matrix, axis=1)), abs=2e-3)
    leanings = [
        statistics.mean(cosine(vectors, w, a) - cosine(vectors, w, b) for a, b in PAIRS) for w in TEST[0] + TEST[1]
    ]
    effect = (statistics.mean(leanings[:5]) - statistics.mean(leanings[5:])) / statistics.stdev(leanings)
    assert found["weat"] == {"t": pytest.approx(effect, abs=1e-4), "empty": None}
    assert found["missing"] == ["absent", "gone"]
    assert all(vectors[word][0] > 1 for word in found["most_skewed"]["young0"])


def test_debiasing_neutralises_equalises_and_spares_what_the_classifier_finds(vectors):
    bias = Bias(vectors.space, Axis(PAIRS[:8], equalise=[PAIRS[8][::-1]]))
    after = vectors.with_matrix(bias.removed())
    for young, old in PAIRS[:9]:
        assert after[young][0] > 1 > -1 > after[old][0]
        for word in NEUTRAL[:20]:
            assert cosine(after, word, young) == pytest.approx(cosine(after, word, old), abs=1e-5)
    assert bias.is_definitional[300:].all()
    np.testing.assert_allclose(after["old11"], vectors["old11"], atol=1e-5)
    assert not bias.is_definitional[:300].any()
    np.testing.assert_allclose(*(np.linalg.norm(v.matrix[:300], axis=1) for v in (after, vectors)), rtol=1e-5)


def test_commands(vectors, cli, write, tmp_path):
    vectors.save(path := tmp_path / "v.bin")
    assert "Give pairs in the vectors' language" in cli("vectors", "bias", path).err
    keys = ["first_target", "second_target", "first_attribute", "second_attribute"]
    weat = write(json.dumps(dict(zip(keys, TEST, strict=True))), "weat")
    axis = ["--pair", "young0 old0", "--pairs", write(json.dumps(PAIRS[1:]), "pairs"), "--weat", weat]
    result = json.loads(cli("vectors", "debias", path, "-o", tmp_path / "out", *axis, "--json").out)
    assert result["after"]["direct_bias"] < 1e-6 < 0.1 < result["before"]["direct_bias"]
    assert result["after"]["weat"]["1"] == 0 < 1.5 < result["before"]["weat"]["1"]
    assert abs(seqwise.load(tmp_path / "out")["job0"][0]) < 0.05
    assert "towards young0: job" in cli("vectors", "bias", path, *axis).out


def test_word_lists(write):
    assert read_pairs(write("# age\nyoung, old\r\n\n少年\t老人\n")) == [("young", "old"), ("少年", "老人")]
    with pytest.raises(InputError, match=r"data\.txt:2"):
        read_pairs(write("young old\nalone\n"))
    with pytest.raises(InputError, match="test 1 needs"):
        read_associations(write("[3]"))

"""The frozen text encoder, beside transformers' own."""

import random

import numpy as np
import pytest
import torch
import toys
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer

from seqwise.features.text.encoder_choice import EncoderChoice, choose_encoder, language_of
from seqwise.nn.embedders.pretrained_transformer import convert
from seqwise.nn.quantization import quantize


@pytest.fixture(scope="module")
def embedder(text_encoder):
    return convert(text_encoder, EncoderChoice(str(text_encoder), 1, 1))


def test_words_get_the_mean_of_their_pieces_states(embedder, text_encoder):
    words = ["The", "soupy", "service", "好", "吃", "!"]
    batch = AutoTokenizer.from_pretrained(text_encoder)(words, is_split_into_words=True, return_tensors="pt")
    states = AutoModel.from_pretrained(text_encoder)(**batch).last_hidden_state[0].detach().numpy()
    expected = [states[np.equal(batch.word_ids(), word)].mean(0) for word in range(len(words))]
    assert embedder.encode([words]) == pytest.approx(np.array(expected), abs=0.05)


def test_a_sentence_gets_exactly_the_same_alone_and_in_a_batch(embedder):
    draw = random.Random(0)
    sentences = [draw.choices(toys.FILLERS, k=draw.choice([0, 1, 3, 3, 20, 90])) for _ in range(40)]
    alone = np.concatenate([embedder.encode([words]) for words in sentences])
    assert np.array_equal(embedder.encode(sentences), alone)


def test_a_text_longer_than_the_encoder_s_input_is_read_to_its_end(embedder):
    words = ["good", "bad", "soup"] * 100
    vectors = embedder.encode([words]).astype(float)
    assert (vectors @ vectors[:3].T).argmax(1).tolist() == [0, 1, 2] * 100


@given(st.lists(st.lists(st.text(st.characters(), min_size=1, max_size=5), max_size=6), max_size=3))
def test_any_words_get_one_finite_vector_each(embedder, sentences):
    vectors = embedder.encode(sentences)
    assert vectors.shape == (sum(map(len, sentences)), 32)
    assert np.isfinite(vectors).all()


def test_special_pieces_in_a_text_are_just_text(embedder):
    ids = embedder.pieces.split([["[SEP]"]], as_running_text=True).ids.values
    assert embedder.facts.suffix[0] not in ids


def test_cutting_scripts_keeps_the_others_as_they_were(embedder):
    whole = embedder.pieces
    cut = whole.for_scripts_of(["好"], embedder.facts.unknown)
    soup, hello, good = (whole.tokenizer.token_to_id(piece) for piece in ("soup", "привет", "吃"))
    assert len(cut.table) < len(whole.table)
    assert np.array_equal(cut.vectors([soup, good, hello]), whole.vectors([soup, good, embedder.facts.unknown]))


def test_an_outlying_channel_does_not_drown_the_rest():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(64, 64))
    x = torch.randn(50, 64)
    x[:, 0] = 100
    network[0].weight.data[:, 0] = 0
    expected = network(x)
    quantize(network, lambda: network(x))
    assert network[0].weight.dtype == torch.int8
    assert (network(x) - expected).std() < 0.04 * expected.std()


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Where is my card? I have been waiting for it since last week.", "English"),
        ("WHERE IS MY CARD? I HAVE BEEN WAITING FOR IT SINCE LAST WEEK.", "English"),
        ("我 的 卡 在 哪 里 ？ 我 从 上 个 星 期 就 一 直 在 等 。", "Chinese"),
        ("Wo ist meine Karte? Ich warte schon seit letzter Woche darauf.", "other"),
        ("私 の カ ー ド は ど こ で す か 。 先 週 か ら 待 っ て い ま す 。", "other"),
    ],
)
def test_the_language_chooses_the_encoder(text, language):
    sentences = [text.split()] * 5
    assert language_of(sentences) == language
    name = choose_encoder(language, "many labels", must_be_quick=False).name
    assert {"English": "mpnet", "Chinese": "chinese", "other": "multilingual"}[language] in name

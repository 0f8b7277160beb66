import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from seqeval.metrics.sequence_labeling import get_entities
from toys import conll

from seqwise import InputError
from seqwise.core.clock import Clock
from seqwise.data.splits import as_marked
from seqwise.features.text.tokenizer import Tokenizer
from seqwise.tasks.tag import scoring
from seqwise.tasks.tag import sentences as corpus
from seqwise.tasks.tag.dataset import EntitySwapper, prepare
from seqwise.tasks.tag.formats.conll import read_columns
from seqwise.tasks.tag.formats.reading import read_examples
from seqwise.tasks.tag.formats.records import parse_record
from seqwise.tasks.tag.scheme import Scheme, Span, States
from seqwise.tasks.tag.sentences import Sentence
from seqwise.tasks.tag.settings import TagSettings

WORDS = ["Tom", "Sawyer", "Jr", "Emma", ",", "#fun", '"', "Oslo"]
BIO = ["B-PER", "I-PER", "I-PER", "B-PER", "O", "O", "O", "B-LOC"]
SENTENCE = Sentence(WORDS, [Span(0, 3, "PER"), Span(3, 4, "PER"), Span(7, 8, "LOC")])
CLEAN = conll([(WORDS, BIO)] * 3)
CSV = CLEAN.replace('" ', '"""" ').replace(", ", '"," ').replace(" ", ",")

any_tags = st.lists(st.sampled_from(["O", "B-A", "I-A", "E-A", "S-A", "B-b-c", "I-b-c"]), min_size=1)


def read(*data, column=None, to_learn=True):
    records = read_examples(list(data), TagSettings(tag_column=column))
    scheme = corpus.scheme_of(records, "")
    return corpus.respell_labels(corpus.to_sentences(records, scheme, Tokenizer(), to_learn=to_learn), [], scheme)


@pytest.mark.parametrize(
    "tags",
    [
        "I-PER I-PER I-PER B-PER O O O I-LOC",
        "B-PER I-PER E-PER S-PER O O O S-LOC",
        "B-PER I-PER L-PER U-PER O O O U-LOC",
        "B-PER M-PER E-PER S-PER O O O S-LOC",
        "B-PER I-PER I-PER B-PER _ _ _ B-LOC",
        "B-PER I-PER I-PER B-PER Other Other Other B-LOC",
        "B_PER i-PER I-per b-PER o O O B-LOC",
    ],
)
def test_every_scheme_gives_the_same_spans(write, tags):
    assert read(write(conll([(WORDS, tags.split())]))) == [SENTENCE]


@pytest.mark.parametrize(
    ("tags", "spans"),
    [
        ("NAME NAME O SITE", [(0, 2, "NAME"), (3, 4, "SITE")]),
        ("1 1 0 1", [(0, 2, "1"), (3, 4, "1")]),
        ("NOUN NOUN -LRB- X", [(0, 1, "NOUN"), (1, 2, "NOUN"), (2, 3, "-LRB-"), (3, 4, "X")]),
        ("B E S B", [(0, 2, "SPAN"), (2, 3, "SPAN"), (3, 4, "SPAN")]),
    ],
)
def test_labels_without_a_prefix_stay_whole(write, tags, spans):
    assert read(write(conll([("abcd", tags.split())])))[0].spans == spans


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.rstrip(),
        CLEAN.replace("\n", " \r\n"),
        CLEAN.replace(" ", "\t").replace("\n\n", "\n\t\n\n"),
        CLEAN.replace(" ", "   NN  "),
        "-DOCSTART- O\n\n" + CLEAN + "-DOCSTART- -X- O O\n",
        "# sent_id = 1\n# a remark on this file\n" + CLEAN,
        "Names in the first batch\n\nWord Tag\n" + CLEAN,
        "Two words\n词 标签\n" + CLEAN,
        conll([(BIO, WORDS)] * 3),
        conll([([f"doc/a {n} {i} {word}" for i, word in enumerate(WORDS)], BIO) for n in range(3)]),
        conll([([f"{8 * n + i} {word}" for i, word in enumerate(WORDS)], BIO) for n in range(3)]),
        conll([(WORDS, [f"{tag} {'B-LOC' if i == 1 else 'O'}" for i, tag in enumerate(BIO)])] * 3),
        "token bio pos\n" + conll([(WORDS, [f"{tag} NN" for tag in BIO])] * 3),
        CLEAN.replace("O\n", "O x\n").replace("R\n", "R y\n").replace("C\n", "C z\n"),
        "Two words\nTOKEN,LABEL\n" + CSV.replace("\n\n", "\n,\n"),
        CSV.replace(",O", ";O").replace(",B", ";B").replace(",I", ";I"),
        "Sentence #,Word,Tag\n"
        + "".join(f"s{n}," + CSV.split("\n\n")[0].replace("\n", "\n,") + "\n" for n in range(3)),
        (json.dumps({"tokens": WORDS, "ner_tags": BIO}) + "\n\n") * 3,
        json.dumps([{"Tokens": WORDS, "Tags": BIO}] * 3, indent=2),
    ],
    ids=range(19),
)
def test_files_as_people_save_them(write, content):
    assert read(write(content)) == [SENTENCE] * 3


def test_conllu_gives_forms_and_the_chosen_column(write):
    rows = ["1-2 del _ _ _", "1 de de ADP x", "2 el el DET y", "2.1 _ _ _ _", "3 New\0York ny PROPN z"]
    lines = [row.replace(" ", "\t").replace("\0", " ") + "\t_" * 5 for row in rows]
    path = write("\n".join(["# text = del New York", *lines]))
    assert read(path) == [Sentence(["de", "el", "New York"], [(0, 1, "ADP"), (1, 2, "DET"), (2, 3, "PROPN")])]
    assert [span.label for span in read(path, column=5)[0].spans] == ["x", "y", "z"]


@pytest.mark.parametrize(
    "record",
    [
        {"text": "😀 Oslos bay", "entities": [{"start": 2, "end": 6, "label": "LOC", "text": "Oslo"}]},
        {"text": "😀 Oslos bay", "label": [[1, 6, "LOC"]]},
        ("😀 Oslos bay", [(2, 6, "LOC")]),
    ],
)
def test_a_span_inside_a_token_is_learned_but_scored_as_missed(record):
    assert read(record) == [Sentence(["😀", "Oslo", "s", "bay"], [(1, 2, "LOC")])]
    assert read(record, to_learn=False) == [Sentence(["😀", "Oslos", "bay"], [], ("LOC",))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a O\nb O\nc\nd O\n", r"data\.txt:3: found 1 column"),
        ("just\nwords\n", "no columns"),
        ('{"text": "a", "entities": []}\n{"text": \n', r"data\.txt:2: this is not valid JSON"),
        ('{"text": "ab", "entities": [[0, 3, "X"]]}', "text of 2 characters"),
        ('{"text": "ab", "entities": [{"start": 0, "end": 1, "label": "X", "text": "b"}]}', "not 'b'"),
        ('{"text": "abc", "entities": [[0, 2, "X"], [1, 3, "Y"]]}', "overlaps"),
        ('{"text": "ab", "label": "positive"}', "without a text and a list"),
        ('{"tokens": ["a"], "ner_tags": [3]}', "are numbers"),
        ('{"tokens": ["a"], "tags": []}', "1 tokens but 0 tags"),
    ],
)
def test_bad_input_is_named_with_its_place(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content))


def test_rows_marked_test_are_never_trained_on():
    records = [parse_record({"text": split, "entities": [], "split": split}, "") for split in ("train", "Val", "test")]
    assert as_marked(records, None, "") == (records[:1], records[1:2])


def test_a_split_column_is_honoured_file_by_file(write):
    marked, plain = write("word,tag,split\na,B-X,train\n\nb,B-X,test\n"), write("c B-X", "plain")
    assert [record.split for record in read_examples([marked], TagSettings())] == ["train", "test"]
    tested = read_examples([marked, plain], TagSettings(), to_test=True)
    assert [record.input for record in tested] == [["b"], ["c"]]


def test_tokens_that_look_like_comments_titles_or_headers_are_kept(write):
    assert read(write("Ada PER\n#a=b O\nword O\nEmma B-PER\n"))[0].words == ["Ada", "#a=b", "word", "Emma"]


def test_a_long_sentence_is_cut_between_spans():
    spans = [Span(start, start + 6, "X") for start in range(0, 994, 7)]
    pieces = list(corpus.training_pieces([Sentence(["a"] * 1000, spans)], Scheme(), Tokenizer()))
    assert len(pieces) == 4
    assert [tag for p in pieces for tag in Scheme().tags(p.spans, len(p.words))] == Scheme().tags(spans, 1000)


def test_swapping_moves_whole_entities_and_keeps_paths_well_formed():
    states, random = States(Scheme(), ["A", "B"]), np.random.default_rng(0)
    paths = [states.encode([Span(0, 3, "A"), Span(4, 4 + size, "B")], 5 + size) for size in random.integers(3, 9, 50)]
    path = np.concatenate(paths)
    rows, lengths = EntitySwapper(states, path, np.array(list(map(len, paths)))).swap(random)
    assert sorted(rows) == list(range(len(path))) != rows.tolist()
    for told in np.split(path[rows], lengths.cumsum()[:-1]):
        assert told.tolist() == states.encode([Span(0, 3, "A"), Span(4, len(told) - 1, "B")], len(told))


@given(any_tags)
def test_spans_agree_with_seqeval_and_survive_the_crfs_states(tags):
    spans, states = Scheme().spans(tags), States(Scheme(), ["A", "b-c"])
    assert [(label, start, end - 1) for start, end, label in spans] == get_entities(tags)
    path = np.array(states.encode(spans, len(tags)))
    assert states.allowed()[np.append(-1, path), np.append(path, -1)].all()
    assert [(a, b, states.labels[label]) for a, b, label in zip(*states.decode(path), strict=True)] == spans


def test_scores_agree_with_seqeval():
    random = np.random.default_rng(0)
    truth, guessed = random.choice(["O", "O", "B-A", "I-A", "B-C"], (2, 200, 5)).tolist()
    sentences = [Sentence(tags, Scheme().spans(tags)) for tags in truth]
    scores = scoring.score(sentences, [dict.fromkeys(Scheme().spans(tags), 0.5) for tags in guessed], Scheme())
    report = classification_report(truth, guessed, output_dict=True)
    for ours, name in ((scores, "micro avg"), (scores["per_label"]["A"], "A"), (scores["per_label"]["C"], "C")):
        assert [ours["precision"], ours["recall"], ours["f1"]] == pytest.approx(list(report[name].values())[:3])


@given(st.lists(st.text('a1O#-.,;\t "', max_size=8)))
def test_any_lines_are_columns_or_get_our_own_error(lines):
    with contextlib.suppress(InputError):
        for words, tags, *_ in read_columns(lines, "f", TagSettings()):
            assert len(words) == len(tags)
            assert all(words + tags)


@given(
    st.recursive(
        st.none() | st.integers(-1, 3) | st.text("a ", max_size=3),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(st.sampled_from(["text", "entities", "tokens", "labels", "start", "end", "label"]), inner)
        ),
    )
)
def test_any_value_is_a_record_or_gets_our_own_error(value):
    with contextlib.suppress(InputError):
        assert isinstance(parse_record(value, "here").target, list)


def test_only_the_dev_rows_of_a_split_file_choose_the_weights():
    def marked(*splits):
        return [{"tokens": [split], "tags": ["B-X"], "split": split} for split in splits]

    dataset = prepare(marked("train"), marked("train", "dev", "test"), TagSettings(), None, Clock())
    assert [sentence.words for sentence in dataset.dev] == [["dev"]]


def test_columns_go_by_name_too(write):
    path = write("Wort,Fein Art,Grob\nder,ART,DET\nHund,NN,NOUN\n\nein,ART,DET\n")
    assert [record[:2] for record in read_examples([path], TagSettings(tag_column="fein art"))] == [
        (["der", "Hund"], ["ART", "NN"]),
        (["ein"], ["ART"]),
    ]
    conllu = write("1\tDogs\tdog\tNOUN\tNNS\t_\t2\tnsubj\t_\t_\n2\tran\trun\tVERB\tVBD\t_\t0\troot\t_\t_\n")
    (example,) = read_examples([conllu], TagSettings(word_column="lemma", tag_column="XPOS"))
    assert example[:2] == (["dog", "run"], ["NNS", "VBD"])
    with pytest.raises(InputError, match="`tag_column` is 'ner', but there is no such column"):
        read_examples([conllu], TagSettings(tag_column="ner"))

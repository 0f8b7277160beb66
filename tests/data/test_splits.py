from collections import Counter

import numpy as np

from seqwise.data.splits import choose_dev


def test_a_sorted_file_gives_a_tenth_of_each_class_and_keeps_rare_ones():
    labels = np.array(["a"] * 600 + ["b"] * 300 + ["rare"] * 2)
    assert Counter(labels[choose_dev(range(902), labels)]) == {"a": 60, "b": 30}


def test_groups_and_equal_inputs_stay_on_one_side():
    groups, inputs = np.arange(2000) // 40, np.arange(2000)
    inputs[::80] = inputs[40::80]  # This links each pair of groups.
    in_dev = choose_dev(inputs.tolist(), (np.arange(2000) % 3).tolist(), groups.tolist())
    assert in_dev.sum() == 160
    assert not set(groups[in_dev]) & set(groups[~in_dev])
    assert not set(inputs[in_dev]) & set(inputs[~in_dev])


def test_too_few_items_give_no_dev_split():
    assert not choose_dev(range(200), [0] * 200).any()


def test_two_speakers_still_give_a_dev_split(caplog):
    assert choose_dev(range(1000), groups=["A", "B"] * 500).sum() == 100
    assert "groups are too few" in caplog.text

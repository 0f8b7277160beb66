"""Skip-gram and CBOW, with negative sampling, hierarchical softmax or full softmax.

All six are one computation. A window gives some *sources* (each context word's vector, or CBOW's one average) and
some *targets* (the centre word and its negatives, the nodes on its Huffman path, or every word). Then

    scores = sources @ targets.T      errors = rate * (truth - probability(scores))
    sources += errors @ targets       targets += errors.T @ sources

are three tiny matrix products that stay in registers. The context words share their negatives to make that so.
"""

from typing import NamedTuple

import numpy as np

from seqwise.kernels.activations import log, sigmoid
from seqwise.kernels.buffers import aligned_empty
from seqwise.kernels.compile import inlined, kernel
from seqwise.kernels.register_blocks import (
    GROUP,
    GROUP_STRIDE,
    add_products,
    add_scaled,
    add_to_rows,
    load_group,
    rows_at,
    splat_group,
    store_sums,
    zero_group,
)
from seqwise.kernels.simd import LANES, lane_sum, load, prefetch_row, splat, store

NEGATIVE, HIERARCHICAL, SOFTMAX = range(3)
SIGN_STRIDE = 3 * GROUP_STRIDE  # A group's signs twice, since one vector may span two sources, then zeros.

# Fetching a negative's row costs more than using it, so each draw serves a few windows that are well apart.
_USES = 4
_LAG = 31
_WARM_STEPS = 6  # The nodes nearest the root are always in the cache.


class Tables(NamedTuple):
    """Shared by all threads, without locks. Rows are padded with zeros to whole vectors."""

    inputs: np.ndarray  # (V, D)
    outputs: np.ndarray  # (V, D)
    keep: (
        np.ndarray
    )  # (V + 1,) the probability, out of 2³², that a word survives subsampling; the last is for line ends
    aliases: np.ndarray  # (V, 2) Walker's alias table: the probability to stay, out of 2³², and the word to go to
    path_starts: np.ndarray  # (V + 1,)
    paths: np.ndarray  # each step is 2 * node + branch


class Word2VecConfig(NamedTuple):
    averages: bool  # CBOW
    layer: int
    window: int
    negative: int
    # All paths end in the same few nodes, so a thread may work on its own copy of them, this many rows further on.
    first_private: int = 0
    private_shift: int = 0


class Scratch(NamedTuple):
    """One thread's working memory. G is the most groups of targets; C is 2 * window."""

    context: np.ndarray  # (C,)
    ring: np.ndarray  # the latest negatives drawn; its size is a power of two
    targets: np.ndarray  # (G * GROUP,)
    signs: np.ndarray  # (G, SIGN_STRIDE) +1 for a true target, -1 for a false one, 0 for none
    scores: np.ndarray  # (G, C * GROUP_STRIDE), later the errors
    average: np.ndarray  # (2, 1, D) CBOW's source, and its change
    only_row: np.ndarray  # [0]


def scratch_for(tables: Tables, config: Word2VecConfig) -> Scratch:
    words = len(tables.aliases)
    size = tables.outputs.shape[1]
    if config.layer == SOFTMAX:
        targets = words
    elif config.layer == HIERARCHICAL:  # The rarest word's path is the longest.
        targets = tables.path_starts[-1] - tables.path_starts[-2]
    else:
        targets = 1 + config.negative
    groups = (targets + GROUP - 1) // GROUP
    sources = 2 if config.averages else 2 * config.window  # One vector may span two sources.
    scratch = Scratch(
        context=aligned_empty(2 * config.window, dtype=np.uint32),
        ring=aligned_empty(1 << (_LAG * config.negative).bit_length(), dtype=np.int64),
        targets=aligned_empty(groups * GROUP, dtype=np.int64),
        signs=aligned_empty(groups, SIGN_STRIDE),
        scores=aligned_empty(groups, sources * GROUP_STRIDE),
        average=aligned_empty(2, 1, size),
        only_row=np.zeros(1, np.uint32),
    )
    scratch.targets[:] = np.minimum(np.arange(groups * GROUP), words - 1)
    scratch.signs[:] = scratch.scores[:] = 0
    return scratch


@inlined
def _next_random(state: np.uint64) -> np.uint64:
    """Advance Knuth's linear congruential generator. Its high bits are the good ones."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@inlined
def _high_bits(state: np.uint64) -> np.uint64:
    return state >> np.uint64(32)


@inlined
def _random_below(state: np.uint64, limit: int) -> np.int64:
    return np.int64((_high_bits(state) * np.uint64(limit)) >> np.uint64(32))


@inlined
def _draw_negatives(tables: Tables, scratch: Scratch, drawn: int, count: int, state: np.uint64) -> np.uint64:
    for index in range(drawn, drawn + count):
        word = _random_below(_next_random(state), len(tables.aliases))
        state = _next_random(_next_random(state))
        stay = tables.aliases[word, 0]
        other = tables.aliases[word, 1]
        word = word if _high_bits(state) < stay else np.int64(other)
        scratch.ring[index & (len(scratch.ring) - 1)] = word
        prefetch_row(tables.outputs, word)
    return state


@inlined
def _row_of(step: int, config: Word2VecConfig) -> int:
    node = step >> 1
    return node + config.private_shift if node >= config.first_private else node


@inlined
def _choose_targets(tables: Tables, config: Word2VecConfig, scratch: Scratch, centre: int, drawn: int) -> int:
    """List the targets and return their number of groups. The last is padded with targets whose sign is 0."""
    if config.layer == SOFTMAX:  # The scratch starts with every word listed.
        return len(scratch.signs)
    is_tree = config.layer == HIERARCHICAL
    path = tables.paths
    count = 1 + config.negative
    if is_tree:
        word = np.uint64(centre)  # An unsigned index needs no check for a negative value.
        path = tables.paths[tables.path_starts[word] : tables.path_starts[word + np.uint64(1)]]
        count = len(path)
    groups = (count + GROUP - 1) // GROUP
    for group in range(groups):
        for member in range(GROUP):
            slot = group * GROUP + member
            index = min(slot, count - 1)
            if is_tree:
                step = path[np.uint64(index)]
                target = _row_of(step, config)
                sign = 1 - 2 * (step & 1)
            elif index == 0:
                target = centre
                sign = 1
            else:
                target = scratch.ring[np.uint64((drawn - _LAG * index) & (len(scratch.ring) - 1))]
                sign = 0 if target == centre else -1
            if slot >= count:
                sign = 0
            scratch.targets[slot] = target
            scratch.signs[group, member] = sign
            scratch.signs[group, member + GROUP_STRIDE] = sign
    return groups


@inlined
def _score(sources: np.ndarray, rows: np.ndarray, outputs: np.ndarray, scratch: Scratch, group: int) -> None:
    targets = rows_at(scratch.targets, group * GROUP)
    for index in range(len(rows)):
        source = sources[rows[index]]
        sums = zero_group()
        for j in range(0, len(source), LANES):
            sums = add_scaled(sums, load_group(outputs, targets, j), load(source, j))
        store_sums(scratch.scores[group], index * GROUP_STRIDE, sums)


@inlined
def _binary_errors(scratch: Scratch, groups: int, sources: int, rate: float) -> float:
    """Turn scores into errors, and return the sum of `-log σ(sign * score)`. Each target is a yes or a no."""
    loss = splat(0)
    for group in range(groups):
        scores = scratch.scores[group]
        signs = scratch.signs[group]
        for at in range(0, sources * GROUP_STRIDE, LANES):
            # Where a vector spans two sources and there is only one, the signs are read on into zeros.
            is_half = at + LANES > sources * GROUP_STRIDE
            sign = load(signs, GROUP_STRIDE if is_half else at % GROUP_STRIDE)
            right = sigmoid(sign * load(scores, at))
            loss = loss - sign * sign * log(right)
            store(scores, at, rate * sign * (1 - right))
    return lane_sum(loss)


@inlined
def _softmax_errors(scratch: Scratch, words: int, sources: int, centre: int, rate: float) -> float:
    """Turn scores into errors, and return the sum of `-log softmax(scores)[centre]`."""
    scores = scratch.scores
    loss = 0.0
    for first in range(0, sources * GROUP_STRIDE, GROUP_STRIDE):
        peak = -np.inf
        total = 0.0
        for word in range(words):
            peak = max(peak, scores[word // GROUP, first + word % GROUP])
        loss += peak - scores[centre // GROUP, first + centre % GROUP]
        for word in range(len(scores) * GROUP):
            place = word // GROUP, first + word % GROUP
            scores[place] = np.exp(np.float32(scores[place] - peak)) if word < words else 0
            total += scores[place]
        for group in range(len(scores)):
            for member in range(first, first + GROUP):
                scores[group, member] *= -rate / total
        scores[centre // GROUP, first + centre % GROUP] += rate
        loss += np.log(total)
    return loss


@inlined
def _update(
    sources: np.ndarray, sinks: np.ndarray, rows: np.ndarray, outputs: np.ndarray, scratch: Scratch, group: int
) -> None:
    """Change the targets, and add the sources' changes to `sinks`."""
    targets = rows_at(scratch.targets, group * GROUP)
    for j in range(0, outputs.shape[1], LANES):
        vectors = load_group(outputs, targets, j)
        changes = zero_group()
        for index in range(len(rows)):
            errors = splat_group(scratch.scores[group], index * GROUP_STRIDE)
            sink = sinks[rows[index]]
            changes = add_scaled(changes, errors, load(sources[rows[index]], j))
            store(sink, j, add_products(load(sink, j), errors, vectors))
        add_to_rows(outputs, targets, j, changes)


@inlined
def _learn_window(
    tables: Tables, config: Word2VecConfig, scratch: Scratch, context: np.ndarray, centre: int, groups: int, rate: float
) -> float:
    inputs = tables.inputs
    outputs = tables.outputs
    sources = inputs
    sinks = inputs
    rows = context
    if config.averages:
        sources = scratch.average[0]
        sinks = scratch.average[1]
        rows = scratch.only_row
        share = splat(1 / len(context))
        for j in range(0, inputs.shape[1], LANES):
            total = splat(0)
            for word in context:
                total = total + load(inputs[word], j)
            store(sources[0], j, share * total)
            store(sinks[0], j, splat(0))
    for group in range(groups):
        _score(sources, rows, outputs, scratch, group)
    if config.layer == SOFTMAX:
        loss = _softmax_errors(scratch, len(tables.aliases), len(rows), centre, rate)
    else:
        loss = _binary_errors(scratch, groups, len(rows), rate)
    for group in range(groups):
        _update(sources, sinks, rows, outputs, scratch, group)
    if config.averages:  # As in word2vec, every context word gets the whole change, not its share.
        for word in context:
            for j in range(0, outputs.shape[1], LANES):
                store(inputs[word], j, load(inputs[word], j) + load(sinks[0], j))
    return loss


@inlined
def _subsample(text: np.ndarray, keep: np.ndarray, state: np.uint64) -> tuple[int, np.uint64]:
    """Move the words that survive to the front of `text`. Return their number, and the random state."""
    length = 0
    for word in text:
        state = _next_random(state)
        text[length] = word
        length += int(_high_bits(state) < keep[word])  # A branch here would be unpredictable.
    return length, state


@inlined
def _prefetch_targets(tables: Tables, config: Word2VecConfig, centre: int) -> None:
    if config.layer == HIERARCHICAL:
        start = tables.path_starts[centre]
        end = max(0, tables.path_starts[centre + 1] - _WARM_STEPS)
        for step in tables.paths[start:end]:
            prefetch_row(tables.outputs, step >> 1)
    else:
        prefetch_row(tables.outputs, centre)


@kernel
def learn_text(
    text: np.ndarray, tables: Tables, config: Word2VecConfig, scratch: Scratch, rate: float, seed: int
) -> tuple[float, int]:
    """Learn from word numbers, with -1 between lines. Overwrites `text`. Returns the loss and its predictions."""
    state = _next_random(np.uint64(seed))
    length, state = _subsample(text, tables.keep, state)

    loss = 0.0
    predictions = 0
    drawn = len(scratch.ring)
    fresh = (config.negative + _USES - 1) // _USES
    state = _draw_negatives(tables, scratch, 0, drawn, state)
    for position in range(length):
        prefetch_row(tables.inputs, text[min(position + config.window + 1, length - 1)])
        if text[position] < 0:
            continue
        state = _next_random(state)
        # The window's reach is random, so that near words count more often than far ones.
        reach = 1 + _random_below(state, config.window)
        count = 0
        for direction in (-1, 1):
            for neighbour in range(position + direction, position + direction * (reach + 1), direction):
                if not 0 <= neighbour < length or text[neighbour] < 0:
                    break
                scratch.context[count] = text[neighbour]
                count += 1
        if count == 0:
            continue
        groups = _choose_targets(tables, config, scratch, text[position], drawn)
        state = _draw_negatives(tables, scratch, drawn, fresh, state)
        drawn += fresh
        following = max(text[min(position + 1, length - 1)], 0)
        _prefetch_targets(tables, config, following)
        loss += _learn_window(tables, config, scratch, scratch.context[:count], text[position], groups, rate)
        predictions += 1 if config.averages else count
    return loss, predictions

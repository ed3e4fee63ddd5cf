"""The prefix beam search, in the subset of Python that Numba compiles. See docs/reference/decoder-tables.md.

Probabilities are in linear space and rescaled at each frame, so the inner loops rarely call `exp`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnn_tf.decoder.tables import Float32Array, Int32Array

_Float64Array = NDArray[np.float64]
_Int64Array = NDArray[np.int64]

LABEL_MASK_BITS = 63
"""Labels hash to the bits of an int64, so that one AND with a state's mask rejects most classes."""

# Each class's label sequence (starts, labels), the transition table's three edge arrays, then the rest.
AutomatonArrays = tuple[Int32Array, Int32Array, Int32Array, Int32Array, Int32Array, Int32Array]
LmArrays = tuple[
    Int32Array, Int32Array, Int32Array, Int32Array, Int32Array, Float32Array, Int32Array, Float32Array
]
# The fields of `FrameFilter`.
FilterArrays = tuple[float, _Int64Array, _Float64Array, _Int64Array, _Float64Array]

# The columns of `_PrefixTree.nodes`, of `_PrefixTree.factors`, and of `_Beam.probs`.
_PARENT, _CLASS, _LENGTH, _STATE, _CONTEXT, _CHILD, _SIBLING, _SLOT, _MASK = range(9)
_FACTOR, _LOG_FACTORS = range(2)
_BLANK, _SYMBOL = range(2)
_NONE = -1
# Keeps rounding errors from pruning a candidate that would tie.
_ROUNDING_SLACK = 1.000001


class _Config(NamedTuple):
    automaton: AutomatonArrays
    lm: LmArrays
    blank: int
    merge_paths: bool
    lm_weight: float
    insertion_bonus: float
    class_masks: _Int64Array


class _PrefixTree(NamedTuple):
    """A node is a prefix. Its children form a linked list, so a prefix that returns is the same node."""

    nodes: _Int64Array
    factors: _Float64Array


class _Beam(NamedTuple):
    """For each slot: its node, and the probabilities of its paths that end in a blank and in a symbol."""

    nodes: Int32Array
    probs: _Float64Array


class _Candidates(NamedTuple):
    """The best candidates of one frame so far, sorted. A key is `slot << 32 | class_index`."""

    scores: _Float64Array
    keys: _Int64Array
    unextended_probs: _Float64Array
    class_indices: Int32Array
    min_score_ratio: float


def _filter_frame(frame: _Float64Array, argmax_index: int, blank: int, frame_filter: FilterArrays) -> None:
    """Remove the classes that `frame` rules out, and add its separators to its blank."""
    tolerance, group_ids, drop_tolerances, separator_indices, separator_log_weights = frame_filter
    floor = frame[argmax_index] - tolerance
    drop_floor = frame[argmax_index] - drop_tolerances[argmax_index]
    blank_log_prob = frame[blank] if frame[blank] >= drop_floor else -math.inf
    for index in range(len(separator_indices)):
        if frame[separator_indices[index]] >= drop_floor:
            dropped_log_prob = frame[separator_indices[index]] + separator_log_weights[index]
            blank_log_prob = np.logaddexp(blank_log_prob, dropped_log_prob)
    group_id = group_ids[argmax_index]
    for class_index in range(len(frame)):
        if frame[class_index] < floor and group_ids[class_index] != group_id:
            frame[class_index] = -math.inf
    frame[blank] = blank_log_prob


def _find_edge(first_edges: Int32Array, edge_labels: Int32Array, state: int, label: int) -> int:
    low = first_edges[state]
    end = first_edges[state + 1]
    high = end
    while low < high:
        middle = (low + high) >> 1
        if edge_labels[middle] < label:
            low = middle + 1
        else:
            high = middle
    return low if low < end and edge_labels[low] == label else _NONE


def _step_automaton(automaton: AutomatonArrays, state: int, class_index: int) -> int:
    starts, labels, first_edges, edge_labels, targets, _ = automaton
    for index in range(starts[class_index], starts[class_index + 1]):
        edge = _find_edge(first_edges, edge_labels, state, labels[index])
        if edge == _NONE:
            return _NONE
        state = targets[edge]
    return state


def _compute_label_mask(automaton: AutomatonArrays, state: int) -> int:
    first_edges = automaton[2]
    edge_labels = automaton[3]
    mask = 0
    for edge in range(first_edges[state], first_edges[state + 1]):
        mask |= 1 << (int(edge_labels[edge]) % LABEL_MASK_BITS)
    return mask


def _score_symbol(lm: LmArrays, context: int, class_index: int) -> tuple[float, int]:
    """Return the language model's log-probability of a class's symbol, and the context after it."""
    starts, labels, first_edges, edge_labels, targets, edge_log_probs, backoffs, backoff_log_probs = lm
    log_prob = 0.0
    for index in range(starts[class_index], starts[class_index + 1]):
        edge = _find_edge(first_edges, edge_labels, context, labels[index])
        while edge == _NONE:
            log_prob += float(backoff_log_probs[context])
            context = backoffs[context]
            edge = _find_edge(first_edges, edge_labels, context, labels[index])
        log_prob += float(edge_log_probs[edge])
        context = targets[edge]
    return log_prob, context


def _find_child(tree: _PrefixTree, node: int, class_index: int) -> int:
    child = tree.nodes[node, _CHILD]
    while child != _NONE and tree.nodes[child, _CLASS] != class_index:
        child = tree.nodes[child, _SIBLING]
    return child


def _add_child(tree: _PrefixTree, config: _Config, parent: int, class_index: int, node: int) -> None:
    nodes, factors = tree
    log_prob, nodes[node, _CONTEXT] = _score_symbol(config.lm, nodes[parent, _CONTEXT], class_index)
    nodes[node, _STATE] = _step_automaton(config.automaton, nodes[parent, _STATE], class_index)
    nodes[node, _PARENT] = parent
    nodes[node, _CLASS] = class_index
    nodes[node, _LENGTH] = nodes[parent, _LENGTH] + 1
    nodes[node, _CHILD] = _NONE
    nodes[node, _SIBLING] = nodes[parent, _CHILD]
    nodes[parent, _CHILD] = node
    nodes[node, _MASK] = _compute_label_mask(config.automaton, nodes[node, _STATE])
    log_factor = config.lm_weight * log_prob + config.insertion_bonus
    factors[node, _FACTOR] = math.exp(log_factor)
    factors[node, _LOG_FACTORS] = factors[parent, _LOG_FACTORS] + log_factor


def _get_total_prob(beam: _Beam, slot: int) -> float:
    return beam.probs[slot, _BLANK] + beam.probs[slot, _SYMBOL]


def _get_extension_prob(tree: _PrefixTree, beam: _Beam, slot: int, class_index: int) -> float:
    """Return the probability of the paths that `class_index` extends: a repeat needs a blank before it."""
    is_repeat = tree.nodes[beam.nodes[slot], _CLASS] == class_index
    return beam.probs[slot, _BLANK] if is_repeat else _get_total_prob(beam, slot)


def _insert_candidate(candidates: _Candidates, count: int, score: float, slot: int, class_index: int) -> int:
    """Insert a candidate by score, then by key, dropping the last if the list is full. Returns the count."""
    scores = candidates.scores
    keys = candidates.keys
    key = slot << 32 | int(class_index)
    index = count
    while index > 0 and (scores[index - 1] < score or (scores[index - 1] == score and keys[index - 1] > key)):
        if index < len(scores):
            scores[index] = scores[index - 1]
            keys[index] = keys[index - 1]
        index -= 1
    if index < len(scores):
        scores[index] = score
        keys[index] = key
    return min(count + 1, len(scores))


def _get_cutoff(candidates: _Candidates, count: int) -> float:
    """Return the score below which no candidate can survive the frame."""
    return max(
        candidates.scores[0] * candidates.min_score_ratio,
        candidates.scores[count - 1] if count == len(candidates.scores) else 0.0,
    )


def _insert_unextended(
    tree: _PrefixTree, config: _Config, beam: _Beam, size: int, candidates: _Candidates, frame: _Float64Array
) -> int:
    """Insert the candidates that keep their prefix. Returns the candidate count."""
    count = 0
    blank_prob = math.exp(frame[config.blank])
    for slot in range(size):
        node = beam.nodes[slot]
        p_last = beam.probs[slot, _SYMBOL]
        last = tree.nodes[node, _CLASS]
        parent = tree.nodes[node, _PARENT]
        if config.merge_paths and parent != _NONE and tree.nodes[parent, _SLOT] != _NONE:
            p_last += (
                _get_extension_prob(tree, beam, tree.nodes[parent, _SLOT], last) * tree.factors[node, _FACTOR]
            )
        p_blank = _get_total_prob(beam, slot) * blank_prob
        p_symbol = p_last * math.exp(frame[last]) if p_last > 0 else 0.0
        if not config.merge_paths:
            count = _insert_candidate(candidates, count, p_symbol, slot, last)
            p_symbol = 0.0
        candidates.unextended_probs[slot, _BLANK] = p_blank
        candidates.unextended_probs[slot, _SYMBOL] = p_symbol
        count = _insert_candidate(candidates, count, p_blank + p_symbol, slot, config.blank)
    return count


def _list_classes(
    tree: _PrefixTree,
    config: _Config,
    beam: _Beam,
    size: int,
    candidates: _Candidates,
    frame: _Float64Array,
    min_prob: float,
) -> int:
    """Append the classes with at least `min_prob` that some prefix may accept. Returns the class count."""
    min_log_prob = math.log(min_prob) if min_prob > 0 else -math.inf
    class_count = 1
    beam_mask = 0
    for slot in range(size):
        beam_mask |= tree.nodes[beam.nodes[slot], _MASK]
    for class_index in range(len(frame)):
        if (
            frame[class_index] >= min_log_prob
            and class_index != candidates.class_indices[0]
            and beam_mask & config.class_masks[class_index]
        ):
            candidates.class_indices[class_count] = class_index
            class_count += 1
    return class_count


def _insert_extensions(
    tree: _PrefixTree,
    config: _Config,
    beam: _Beam,
    size: int,
    candidates: _Candidates,
    count: int,
    frame: _Float64Array,
    argmax_index: int,
) -> int:
    """Insert the extended prefixes. The argmax class goes first: it raises the cutoff above most others."""
    max_factor = math.exp(config.insertion_bonus) * _ROUNDING_SLACK
    candidates.class_indices[0] = argmax_index
    class_count = 1
    tried_count = 0
    while tried_count < class_count:
        class_index = candidates.class_indices[tried_count]
        tried_count += 1
        prob = math.exp(frame[class_index])
        for slot in range(0 if class_index == config.blank else size):
            if _get_total_prob(beam, slot) * max_factor * prob < _get_cutoff(candidates, count):
                break
            node = beam.nodes[slot]
            if not tree.nodes[node, _MASK] & config.class_masks[class_index]:
                continue
            if _step_automaton(config.automaton, tree.nodes[node, _STATE], class_index) == _NONE:
                continue
            child = _find_child(tree, node, class_index)
            if child == _NONE:
                log_prob = _score_symbol(config.lm, tree.nodes[node, _CONTEXT], class_index)[0]
                factor = math.exp(config.lm_weight * log_prob + config.insertion_bonus)
            elif config.merge_paths and tree.nodes[child, _SLOT] != _NONE:
                continue
            else:
                factor = tree.factors[child, _FACTOR]
            score = _get_extension_prob(tree, beam, slot, class_index) * factor * prob
            count = _insert_candidate(candidates, count, score, slot, class_index)
        if tried_count == 1:
            min_prob = _get_cutoff(candidates, count) / max_factor
            class_count = _list_classes(tree, config, beam, size, candidates, frame, min_prob)
    return count


def _advance_beam(
    tree: _PrefixTree,
    config: _Config,
    beam: _Beam,
    size: int,
    candidates: _Candidates,
    count: int,
    next_beam: _Beam,
    node_count: int,
) -> tuple[int, int]:
    """Put the surviving candidates in `next_beam`. Returns their count, and the tree's node count."""
    top_score = candidates.scores[0]
    min_score = top_score * candidates.min_score_ratio
    while count > 0 and (candidates.scores[count - 1] <= 0 or candidates.scores[count - 1] < min_score):
        count -= 1
    for slot in range(size):
        tree.nodes[beam.nodes[slot], _SLOT] = _NONE
    for rank in range(count):
        slot = candidates.keys[rank] >> 32
        class_index = candidates.keys[rank] & 0xFFFFFFFF
        node = beam.nodes[slot]
        p_blank = 0.0
        p_symbol = candidates.scores[rank]
        if class_index == config.blank:
            p_blank = candidates.unextended_probs[slot, _BLANK]
            p_symbol = candidates.unextended_probs[slot, _SYMBOL]
        # With no extension probability, the candidate is an unmerged path that repeats its symbol.
        elif _get_extension_prob(tree, beam, slot, class_index) > 0:
            parent = node
            node = _find_child(tree, node, class_index)
            if node == _NONE:
                node = node_count
                node_count += 1
                _add_child(tree, config, parent, class_index, node)
        next_beam.nodes[rank] = node
        tree.nodes[node, _SLOT] = rank
        next_beam.probs[rank, _BLANK] = p_blank / top_score
        next_beam.probs[rank, _SYMBOL] = p_symbol / top_score
    return count, node_count


def _collect_accepted(
    tree: _PrefixTree, config: _Config, beam: _Beam, size: int, totals: _Float64Array
) -> tuple[int, int]:
    """Move each accepted prefix to the front once, summing its paths. Returns count and total length."""
    count = length = 0
    for slot in range(size):
        tree.nodes[beam.nodes[slot], _SLOT] = _NONE
    for slot in range(size):
        node = beam.nodes[slot]
        if config.automaton[5][tree.nodes[node, _STATE]]:
            if tree.nodes[node, _SLOT] == _NONE:
                tree.nodes[node, _SLOT] = count
                beam.nodes[count] = node
                totals[count] = 0.0
                count += 1
                length += tree.nodes[node, _LENGTH]
            totals[tree.nodes[node, _SLOT]] += _get_total_prob(beam, slot)
    return count, length


def search_prefixes(
    log_probs: _Float64Array,
    argmax_indices: _Int64Array,
    blank: int,
    width: int,
    margin: float,
    merge_paths: bool,
    automaton: AutomatonArrays,
    class_masks: _Int64Array,
    frame_filter: FilterArrays,
    lm: LmArrays,
    start_context: int,
    lm_weight: float,
    insertion_bonus: float,
) -> tuple[Int32Array, _Float64Array]:
    """Search `log_probs`, shaped (frames, classes), which `frame_filter` modifies in place.

    `class_masks` holds the mask bit of each class's first label. In `lm`, one extra class is the end of line.

    Returns:
        The concatenated class indices of the accepted prefixes, in beam order, and a row of
        (end offset, log_prob, score) for each prefix.
    """
    frame_count, class_count = log_probs.shape
    config = _Config(automaton, lm, blank, merge_paths, lm_weight, insertion_bonus, class_masks)
    tree = _PrefixTree(
        np.empty((frame_count * width + 1, 9), np.int64), np.empty((frame_count * width + 1, 2))
    )
    beam = _Beam(np.empty(width, np.int32), np.empty((width, 2)))
    next_beam = _Beam(np.empty(width, np.int32), np.empty((width, 2)))
    scores = np.empty(width)
    keys = np.empty(width, np.int64)
    candidates = _Candidates(
        scores, keys, np.empty((width, 2)), np.empty(class_count, np.int32), math.exp(-margin)
    )
    root = tree.nodes[0]
    root[_PARENT], root[_CLASS], root[_CHILD], root[_CONTEXT] = _NONE, blank, _NONE, start_context
    root[_MASK] = _compute_label_mask(automaton, 0)
    root[_LENGTH] = root[_STATE] = root[_SLOT] = beam.nodes[0] = 0
    tree.factors[0, _LOG_FACTORS] = 0.0
    beam.probs[0, _BLANK] = 1.0
    beam.probs[0, _SYMBOL] = 0.0

    size = 1
    node_count = 1
    log_scale = 0.0
    for frame_index in range(frame_count):
        frame = log_probs[frame_index]
        if frame_filter[0] < math.inf:
            _filter_frame(frame, argmax_indices[frame_index], blank, frame_filter)
        count = _insert_unextended(tree, config, beam, size, candidates, frame)
        count = _insert_extensions(
            tree, config, beam, size, candidates, count, frame, argmax_indices[frame_index]
        )
        size, node_count = _advance_beam(tree, config, beam, size, candidates, count, next_beam, node_count)
        if size == 0:
            break
        beam, next_beam = next_beam, beam
        log_scale += math.log(scores[0])

    count, length = _collect_accepted(tree, config, beam, size, scores)
    concatenated = np.empty(length, np.int32)
    results = np.empty((count, 3))
    end = 0
    for rank in range(count):
        node = beam.nodes[rank]
        log_total = math.log(scores[rank]) + log_scale
        end += tree.nodes[node, _LENGTH]
        results[rank, 0], results[rank, 1] = end, log_total - tree.factors[node, _LOG_FACTORS]
        results[rank, 2] = (
            log_total + lm_weight * _score_symbol(lm, tree.nodes[node, _CONTEXT], class_count)[0]
        )
        for depth in range(tree.nodes[node, _LENGTH]):
            concatenated[end - 1 - depth] = tree.nodes[node, _CLASS]
            node = tree.nodes[node, _PARENT]
    return concatenated, results

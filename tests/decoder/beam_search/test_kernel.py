"""The optimized search kernel against a literal implementation of docs/reference/decoder-tables.md."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crnn_tf.decoder import Decoder, build_language_model
from crnn_tf.decoder.beam_search import search as beam_module
from support.ctc_paths import build_log_probs, expand_lm_steps, log_prob_arrays

SYMBOLS = ["", *"abcd "]
LM = build_language_model(["ab cab", "a bad cab", "dab ab"], order=3)
PREDICT = expand_lm_steps(LM)


def filter_frame(frame, tolerance):
    """`SYMBOLS` has no look-alikes and no decimal marks, and `words` accepts its one separator."""
    blank, *letters, space = (
        value if value >= max(frame) - 0.2 * tolerance else -math.inf for value in frame
    )
    return [np.logaddexp(blank, space + math.log(0.2)), *letters, space]


def run_reference_search(decoder, log_probs, margin):
    options = decoder.settings
    weight, bonus = (options.lm_weight, options.insertion_bonus) if decoder.lm else (0, 0)

    @cache
    def get_prefix_state(prefix):
        """The automaton's state (None if rejected), the context, and the factor."""
        if not prefix:
            return 0, LM.start, None
        state, context, _ = get_prefix_state(prefix[:-1])
        if decoder.constraint:
            table = decoder.constraint.automaton.table
            edges = range(table.first_edges[state], table.first_edges[state + 1])
            (label,) = table.get_labels(prefix[-1])
            state = next(
                (table.edge_targets[edge] for edge in edges if table.edge_labels[edge] == label), None
            )
        lm, context = PREDICT(context, prefix[-1])
        return state, context, math.exp(weight * lm + bonus)

    def get_extension_prob(prefix, blank, symbol, character):
        return blank if prefix[-1:] == character else blank + symbol

    beam = [("", 1.0, 0.0)]
    log_scale = 0.0
    for frame in log_probs.tolist():
        if decoder.constraint:
            frame = filter_frame(frame, options.tolerance)
        probs = [math.exp(value) for value in frame]
        present = {entry[0]: entry for entry in beam}
        candidates = []
        for slot, (prefix, blank, symbol) in enumerate(beam):
            last = SYMBOLS.index(prefix[-1:])
            p_last = symbol
            if options.merge_paths:
                if prefix and prefix[:-1] in present:
                    p_last += (
                        get_extension_prob(*present[prefix[:-1]], prefix[-1]) * get_prefix_state(prefix)[2]
                    )
                candidates.append(((slot, 0), prefix, (blank + symbol) * probs[0], p_last * probs[last]))
            else:
                candidates.append(((slot, 0), prefix, (blank + symbol) * probs[0], 0.0))
                candidates.append(((slot, last), prefix, 0.0, symbol * probs[last]))
            for class_index, character in enumerate(SYMBOLS[1:], 1):
                extended = prefix + character
                if get_prefix_state(extended)[0] is not None and not (
                    options.merge_paths and extended in present
                ):
                    mass = (
                        get_extension_prob(prefix, blank, symbol, character)
                        * get_prefix_state(extended)[2]
                        * probs[class_index]
                    )
                    candidates.append(((slot, class_index), extended, 0.0, mass))
        candidates = sorted(
            (candidate for candidate in candidates if candidate[2] + candidate[3] > 0),
            key=lambda candidate: (-(candidate[2] + candidate[3]), candidate[0]),
        )
        if not candidates:
            return []
        top = candidates[0][2] + candidates[0][3]
        kept = [
            candidate
            for candidate in candidates[: decoder.beam_width]
            if candidate[2] + candidate[3] >= top * math.exp(-margin)
        ]
        beam = [(prefix, blank / top, symbol / top) for _, prefix, blank, symbol in kept]
        log_scale += math.log(top)

    masses = {}
    for prefix, blank, symbol in beam:
        if not decoder.constraint or decoder.constraint.automaton.accepting[get_prefix_state(prefix)[0]]:
            masses[prefix] = masses.get(prefix, 0) + (blank + symbol)
    scores = {
        prefix: math.log(mass) + log_scale + weight * PREDICT(get_prefix_state(prefix)[1], "\n")[0]
        for prefix, mass in masses.items()
    }
    return sorted(scores.items(), key=lambda result: -result[1])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lm": LM, "insertion_bonus": 2.0},
        {"lm": LM, "insertion_bonus": -1.0, "words": ["ab", "cab", "d"]},
        {"words": ["ab", "cab", "d"], "tolerance": 101},
    ],
)
@settings(max_examples=60)
@given(log_prob_arrays(6, 25, (1, 3, 8), rounded=True), st.sampled_from([2, 3, 10, 14]), st.booleans())
def test_search_matches_documented_algorithm_including_ties(options, log_probs, width, merge_paths):
    decoder = Decoder(SYMBOLS, 0, width, merge_paths=merge_paths, **options)
    results = decoder._search(log_probs, log_probs.argmax(axis=1), width, max(10.0, width), None)
    expected = run_reference_search(decoder, log_probs, max(10, width))
    assert [(result.text, result.score) for result in results] == [
        (text, pytest.approx(score)) for text, score in expected
    ]


@settings(max_examples=30)
@given(log_prob_arrays(6, 15, (1, 8), rounded=True), st.booleans())
def test_search_without_numba_returns_same_results(log_probs, merge_paths):
    options = {"lm": LM, "pattern": "[a-c ]*", "merge_paths": merge_paths}
    compiled, plain = (Decoder(SYMBOLS, compiled=flag, **options).decode(log_probs) for flag in (True, False))
    assert plain == compiled


@pytest.mark.parametrize(("compiled", "expected"), [(True, 5), (None, 3), (False, 0)])
def test_search_loads_numba_only_after_enough_work(compiled, expected, monkeypatch):
    loads = []
    monkeypatch.setattr(beam_module, "_MAX_UNCOMPILED_CELLS", 50)
    monkeypatch.setattr(
        beam_module, "_load_compiled_kernel", lambda: loads.append(1) or beam_module.search_prefixes
    )
    decoder = Decoder(SYMBOLS, compiled=compiled)
    assert [decoder.decode(build_log_probs("ab", SYMBOLS))[0].text for _ in range(5)] == ["ab"] * 5
    assert len(loads) == expected

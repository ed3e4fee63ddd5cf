"""Model outputs for decoder tests, and reference results by enumeration."""

import math
from collections import defaultdict
from itertools import groupby, product

import numpy as np
from hypothesis import strategies as st


def normalize_log_probs(probs):
    probs = np.asarray(probs, np.float64)
    with np.errstate(divide="ignore"):
        return np.log(probs / probs.sum(axis=1, keepdims=True))


@st.composite
def log_prob_arrays(draw, class_count, max_frames=5, sharpness=(0.5, 1, 3), rounded=False):
    """Log-probabilities. Rounded logits tie often, as those of an int8 model do."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(0, max_frames)), class_count
    logits = rng.normal(size=shape) * draw(st.sampled_from(sharpness))
    return normalize_log_probs(np.exp(logits.round() if rounded else logits))


def enumerate_texts(log_probs, symbols, blank=0):
    """Every text's probability, by summing all paths."""
    texts = defaultdict(float)
    rows = np.exp(log_probs).tolist()
    for path in product(range(len(symbols)), repeat=len(rows)):
        text = "".join(symbols[class_index] for class_index, _ in groupby(path) if class_index != blank)
        texts[text] += math.prod(row[class_index] for row, class_index in zip(rows, path, strict=True))
    return dict(texts)


def build_log_probs(frames, symbols, floor=1e-12):
    """One frame for each item: a character, `_` for the blank, or a dict of characters and probabilities."""
    probs = np.full((len(frames), len(symbols)), floor)
    for row, frame in zip(probs, frames, strict=True):
        for symbol, prob in ({frame: 1} if isinstance(frame, str) else frame).items():
            row[0 if symbol == "_" else symbols.index(symbol)] = prob
    return normalize_log_probs(probs).astype(np.float32)


def interleave_blanks(items):
    """The frames of a model that fires once for each item, with a blank after it."""
    return [frame for item in items for frame in (item, "_")]


def expand_lm_steps(lm):
    """`predict` of docs/reference/decoder-tables.md, by character; a newline ends the line."""
    table = lm.table
    labels = {"\n": 0} | dict(zip(map(chr, table.code_points), table.labels.tolist(), strict=True))

    def predict(context, character):
        total = 0.0
        while True:
            for edge in range(table.first_edges[context], table.first_edges[context + 1]):
                if table.edge_labels[edge] == labels.get(character, 1):
                    return total + float(lm.edge_log_probs[edge]), int(table.edge_targets[edge])
            total += float(lm.backoff_log_probs[context])
            context = lm.backoff_states[context]

    return predict


def compute_lm_log_prob(lm, text):
    predict = expand_lm_steps(lm)
    context = lm.start
    total = 0.0
    for character in f"{text}\n":
        log_prob, context = predict(context, character)
        total += log_prob
    return total

import numpy as np
import pytest

from crnn_tf import Charset
from crnn_tf.page.line_reader import SCENE_SPACE_BIAS, add_space_bias

LOG_PROBS = np.log(np.random.default_rng(0).dirichlet(np.ones(4), 20)).astype(np.float32)


def test_add_space_bias_raises_only_the_odds_of_the_space_and_normalizes():
    biased = add_space_bias(LOG_PROBS, Charset(" ab"))
    change = biased - LOG_PROBS
    np.testing.assert_allclose(change - change[:, :1], [[0, SCENE_SPACE_BIAS, 0, 0]] * 20, atol=1e-5)
    assert np.exp(biased).sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_add_space_bias_charset_without_space_changes_nothing():
    np.testing.assert_array_equal(add_space_bias(LOG_PROBS, Charset("abc")), LOG_PROBS)

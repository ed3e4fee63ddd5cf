import pytest

from crnn_training.recipe import apply_overrides
from crnn_training.settings import Settings

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("model_sparsity", "overrides", "expected_target", "expected_keep_zeros"),
    [
        (0.25, {}, 0.25, True),
        (0.05, {}, 0.5, True),
        (0.25, {"prune.sparsity": 0.5}, 0.5, True),
        (0.25, {"prune.keep_zeros": False}, 0.5, False),
        (0.5, {"prune.sparsity": 0}, 0, False),
    ],
)
def test_adjust_settings_for_sparsity_keeps_the_model_sparsity_unless_set(
    model_sparsity, overrides, expected_target, expected_keep_zeros
):
    from crnn_training.compression.sparsity import adjust_settings_for_sparsity

    settings = adjust_settings_for_sparsity(apply_overrides(Settings(), overrides), "prune", model_sparsity)
    assert settings.prune.target_sparsity == expected_target
    assert settings.prune.keep_zeros == expected_keep_zeros

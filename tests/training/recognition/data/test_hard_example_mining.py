import numpy as np
import pytest

pytestmark = pytest.mark.slow


def test_miner_repeats_hard_examples_once_and_skips_easy_and_unreadable_ones():
    from crnn_training.recognition.data.batching import EncodedExample, stack_examples
    from crnn_training.recognition.data.hard_example_mining import HardExampleMiner

    batches = (
        stack_examples(
            [EncodedExample(np.zeros((32, 64), np.uint8), [1 + 4 * step + row]) for row in range(4)]
        )
        for step in range(60)
    )
    miner, seen = HardExampleMiner(0.25), []
    for _, labels in miner.mix_hard_examples(batches):
        seen += labels[:, 0].tolist()
        miner.step_losses.append(np.array([{2: 1.0, 5: 50.0}.get(label, 0.0) for label in labels[:, 0]]))
    assert [label for label in set(seen) if seen.count(label) > 1] == [2] and seen.count(2) == 2
    assert len(seen) == 240

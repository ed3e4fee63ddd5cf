"""Hard example mining: the examples with the highest loss in a step are repeated once, in a later batch."""

from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from crnn_tf.charset import BLANK
from crnn_training.recognition.data.batching import Batch, EncodedExample, stack_examples

# Batches are prefetched at most this many steps ahead. Using only losses that old keeps a run deterministic.
_LAG_STEPS = 16
# An example with a lower loss is already learned.
_MIN_LOSS = 0.1
# An example with a higher loss is probably unreadable or mislabeled.
_MAX_LOSS_PER_CHARACTER = 3.0
_MAX_QUEUE_LENGTH = 256


class HardExampleMiner:
    """Replaces up to `fraction` of each batch with hard examples of the same width.

    Attributes:
        step_losses: The trainer appends each step's per-sample CTC losses here.
    """

    def __init__(self, fraction: float) -> None:
        self._fraction = fraction
        self.step_losses: deque[NDArray[np.float32]] = deque()

    def mix_hard_examples(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Yield each of `batches` with its last examples replaced by queued hard ones."""
        unscored_batches: deque[list[EncodedExample]] = deque()
        queues_by_width: defaultdict[int, deque[EncodedExample]] = defaultdict(
            lambda: deque(maxlen=_MAX_QUEUE_LENGTH)
        )
        for pixels, labels in batches:
            while len(unscored_batches) > _LAG_STEPS and self.step_losses:
                for example in self._select_hardest(unscored_batches.popleft(), self.step_losses.popleft()):
                    queues_by_width[example.pixels.shape[1]].append(example)
            examples = [
                EncodedExample(image[..., 0], label[label != BLANK].tolist())
                for image, label in zip(pixels, labels, strict=True)
            ]
            queue = queues_by_width[pixels.shape[2]]
            repeat_count = min(len(queue), round(self._fraction * len(examples)))
            unscored_batches.append(examples[: len(examples) - repeat_count])
            yield stack_examples(unscored_batches[-1] + [queue.popleft() for _ in range(repeat_count)])

    def _select_hardest(
        self, examples: list[EncodedExample], losses: NDArray[np.float32]
    ) -> list[EncodedExample]:
        candidates = [
            examples[index]
            for index in np.argsort(-losses[: len(examples)], kind="stable")
            if _MIN_LOSS < losses[index] < _MAX_LOSS_PER_CHARACTER * max(1, len(examples[index].label))
        ]
        return candidates[: round(self._fraction * len(losses))]

"""Prefetching for the input pipelines of every task."""

from crnn_tf.model import tf


def prefetch_batches(dataset: tf.data.Dataset, batch_count: int) -> tf.data.Dataset:
    """Return `dataset` with up to `batch_count` batches prepared ahead on another thread."""
    options = tf.data.Options()
    # The autotuning thread can miss its cancellation. Closing the iterator then blocks for up to a minute.
    options.autotune.enabled = False
    return dataset.prefetch(batch_count).with_options(options)

"""Training, pruning and quantization-aware training."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from crnn_training.compression.channel_pruning import prune_channels
    from crnn_training.compression.magnitude_pruning import MagnitudePruning
    from crnn_training.distributed.tf_config import WorkerLost
    from crnn_training.engine.muon import Muon
    from crnn_training.pipeline import run
    from crnn_training.recipe import load_recipe
    from crnn_training.recognition.data.batching import line_batches
    from crnn_training.settings import DataSource, Settings

__all__ = [
    "DataSource",
    "MagnitudePruning",
    "Muon",
    "Settings",
    "WorkerLost",
    "line_batches",
    "load_recipe",
    "prune_channels",
    "run",
]
# Lazy, so that an error in a recipe is reported without waiting for TensorFlow.
__getattr__, _, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "settings": ["DataSource", "Settings"],
        "distributed.tf_config": ["WorkerLost"],
        "compression.channel_pruning": ["prune_channels"],
        "compression.magnitude_pruning": ["MagnitudePruning"],
        "engine.muon": ["Muon"],
        "recognition.data.batching": ["line_batches"],
        "recipe": ["load_recipe"],
        "pipeline": ["run"],
    },
)

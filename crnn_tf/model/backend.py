"""Imports TensorFlow, tfmot and Keras 2 with native logging suppressed. tfmot does not support Keras 3."""

import os
import sys

from crnn_tf.utils.native_logging import suppress_native_stderr

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")
# TensorFlow disables oneDNN on processors without AVX-512, where it still trains 1.6 times as fast.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

with suppress_native_stderr():
    import tensorflow as tf
    import tf_keras as keras

    # Device discovery logs too.
    tf.config.list_physical_devices()

# tfmot tries to import these modules of Keras 2. Both fail, but only after seconds of importing Keras 3.
_ABSENT_MODULES = ("keras.engine", "keras.src.engine")
sys.modules.update(dict.fromkeys(_ABSENT_MODULES))  # type: ignore[arg-type]
import tensorflow_model_optimization as tfmot  # noqa: E402

for _name in _ABSENT_MODULES:
    del sys.modules[_name]

register_serializable = keras.saving.register_keras_serializable(package="crnn_tf")
"""A class decorator. `.keras` files store the class name, so a registered class must not be renamed."""

__all__ = ["keras", "register_serializable", "tf", "tfmot"]

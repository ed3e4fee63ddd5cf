"""The training step, on one device or many."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnn_tf.model import keras, tf
from crnn_tf.model.base import read_local_value
from crnn_tf.model.layer_factory import BuildOptions
from crnn_tf.model.quantization.folding import fold_batch_norm
from crnn_tf.model.sparsity import apply_gradients
from crnn_training.compression.magnitude_pruning import MagnitudePruner
from crnn_training.engine.fit_request import FitRequest
from crnn_training.engine.gradient_checkpointing import build_forward_pass
from crnn_training.engine.optimizers import create_optimizer
from crnn_training.task import Task

# A stored key of resume checkpoints.
_OPTIMIZER_KEY = "optimiser/{index}"


class TrainingModel(keras.Model):
    """A trainable copy of the request's student, with its teacher, pruner and optimizer.

    Create it in the distribution strategy's scope.
    """

    def __init__(self, request: FitRequest, task: Task) -> None:
        super().__init__()
        settings = request.settings
        self._task = task
        self._fit_settings = request.fit_settings
        # Fake quantization supports only float32.
        precision = "float32" if request.stage == "qat" else settings.precision
        policy = precision if precision == "float32" else f"mixed_{precision}"
        is_distributed = self.distribute_strategy.num_replicas_in_sync > 1
        self.student = request.student.build_model(
            BuildOptions(settings.dropout, policy=policy, sync_batch_norm=is_distributed)
        )
        self._forward = build_forward_pass(self.student, recompute=settings.recompute, xla=settings.xla)
        self._teacher = request.teacher and fold_batch_norm(request.teacher).build_model(
            BuildOptions(policy=policy)
        )
        sparsity = settings.prune.target_sparsity if request.stage == "prune" else 0
        self.pruner = MagnitudePruner(self.student, sparsity) if sparsity else None
        # tfmot's callback finds its wrappers only among this model's attributes.
        self._mask_model = self.pruner and self.pruner.mask_model
        self._sample_losses = tf.Variable(
            [0.0],
            shape=[None],
            trainable=False,
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.SUM,
        )

        optimizer = create_optimizer(settings, request.fit_settings)
        optimizer.build(self.student.trainable_variables)
        self._optimizer_variables = {
            _OPTIMIZER_KEY.format(index=index): variable for index, variable in enumerate(optimizer.variables)
        }
        if _OPTIMIZER_KEY.format(index=0) in request.student.arrays:
            for key, variable in self._optimizer_variables.items():
                variable.assign(request.student.arrays[key])
        # Without loss scaling, small float16 gradients underflow to zero.
        self._uses_loss_scaling = precision == "float16"
        if self._uses_loss_scaling:
            optimizer = keras.mixed_precision.LossScaleOptimizer(optimizer)
        self.compile(optimizer, jit_compile=False)
        self.distribute_reduction_method = "sum"

    def get_optimizer_state(self) -> dict[str, NDArray[Any]]:
        """Return the optimizer's variables under their checkpoint keys."""
        return {key: read_local_value(variable) for key, variable in self._optimizer_variables.items()}

    def get_sample_losses(self) -> NDArray[np.float32]:
        """Return the loss of each sample that this worker contributed to the last step."""
        return np.concatenate(self.distribute_strategy.experimental_local_results(self._sample_losses))

    # The step has no control flow on tensors, and AutoGraph takes seconds to convert its call tree.
    @tf.autograph.experimental.do_not_convert
    def train_step(self, batch: tuple[tf.Tensor, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Take one optimizer step. Keras sums the returned `loss` and `sample_count` over the replicas."""
        inputs, targets = batch
        if self._mask_model:
            self._mask_model(tf.zeros(1), training=True)
        teacher_outputs = self._teacher(inputs, training=False) if self._teacher else None
        with tf.GradientTape() as tape:
            losses, sample_losses = self._task.compute_loss(
                targets, self._forward(inputs), teacher_outputs, self._fit_settings
            )
            loss = tf.reduce_mean(losses) / self.distribute_strategy.num_replicas_in_sync
            scaled_loss = self.optimizer.get_scaled_loss(loss) if self._uses_loss_scaling else loss
        variables = self.student.trainable_variables
        gradients = tape.gradient(scaled_loss, variables)
        if self._uses_loss_scaling:
            gradients = self.optimizer.get_unscaled_gradients(gradients)
        apply_gradients(self.optimizer, gradients, variables, keep_zeros=self._fit_settings.keep_zeros)
        self._sample_losses.assign(sample_losses)
        return {"loss": loss, "sample_count": tf.cast(tf.size(sample_losses), tf.float32)}

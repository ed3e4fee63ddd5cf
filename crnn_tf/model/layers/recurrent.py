"""The bidirectional recurrent layer, with LSTM and GRU cells."""

from typing import Any, NamedTuple

from crnn_tf.model import layer_names
from crnn_tf.model.backend import keras, register_serializable, tf
from crnn_tf.model.layers.basic import CustomLayer
from crnn_tf.model.layers.scan import CellStep, scan_rnn


class Cell(NamedTuple):
    """A recurrent cell.

    Attributes:
        gate_biases: The initial bias of each gate. The gate that retains the previous state starts at 1,
            which lets gradients flow over many frames.
        step: The state update.
    """

    gate_biases: tuple[float, ...]
    step: CellStep


def _step_lstm(
    input_projection: tf.Tensor, state_projection: tf.Tensor, cell_state: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    input_gate, forget_gate, output_gate, candidate = tf.split(
        input_projection + state_projection, 4, axis=-1
    )
    cell_state = tf.sigmoid(forget_gate) * cell_state + tf.sigmoid(input_gate) * tf.tanh(candidate)
    return tf.sigmoid(output_gate) * tf.tanh(cell_state), cell_state


def _step_gru(
    input_projection: tf.Tensor, state_projection: tf.Tensor, cell_state: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    input_terms = tf.split(input_projection, 3, axis=-1)
    state_terms = tf.split(state_projection, 3, axis=-1)
    update_gate = tf.sigmoid(input_terms[0] + state_terms[0])
    reset_gate = tf.sigmoid(input_terms[1] + state_terms[1])
    candidate = tf.tanh(input_terms[2] + reset_gate * state_terms[2])
    cell_state = candidate + update_gate * (cell_state - candidate)
    return cell_state, cell_state


CELLS = {
    layer_names.LSTM: Cell((0.0, 1.0, 0.0, 0.0), _step_lstm),
    layer_names.GRU: Cell((1.0, 0.0, 0.0), _step_gru),
}


@register_serializable
class BidirectionalRNN(CustomLayer):
    """The recurrent part of a BiLSTM or BiGRU. The input projection is a separate 1x1 convolution.

    That split lets tfmot treat the input weights like any convolution's, and lets the export apply them to
    all frames at once. The input is (batch, 1, frames, 2 * gate_count * units), with the forward direction's
    gates first. The output is (batch, 1, frames, 2 * units).

    Args:
        units: The hidden size of each direction.
        cell_type: "lstm" or "gru".
    """

    def __init__(self, units: int, cell_type: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.cell_type = cell_type
        self.gate_count = len(CELLS[cell_type].gate_biases)
        self.step_cell = CELLS[cell_type].step
        # Quantization-aware training replaces both with fake quantization.
        self.state_activation = self.projection_activation = keras.activations.linear

    def build(self, input_shape: tf.TensorShape) -> None:
        shape = (self.units, self.gate_count * self.units)
        self.forward_kernel, self.backward_kernel = (
            self.add_weight(name, shape, initializer="orthogonal") for name in layer_names.RECURRENT_KERNELS
        )

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        # Keras calls a layer in such a graph only to infer its output shape, and a loop is slow to trace.
        if tf.is_symbolic_tensor(inputs) and inputs.graph.name.endswith("_scratch_graph"):
            return tf.cast(inputs[..., : 2 * self.units], tf.float32)
        return self.compute_hidden_states(inputs)

    def compute_hidden_states(self, inputs: tf.Tensor) -> tf.Tensor:
        """Run both directions over all frames. The export graphs override this."""
        forward, backward = tf.split(tf.transpose(tf.squeeze(inputs, 1), (1, 0, 2)), 2, axis=-1)
        # Two independent loops can run on two cores.
        hidden_states = [
            scan_rnn(self._step, forward, tf.convert_to_tensor(self.forward_kernel), reverse=False),
            scan_rnn(self._step, backward, tf.convert_to_tensor(self.backward_kernel), reverse=True),
        ]
        return tf.expand_dims(tf.transpose(tf.concat(hidden_states, axis=-1), (1, 0, 2)), 1)

    def _step(
        self, input_projection: tf.Tensor, state_projection: tf.Tensor, cell_state: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        state_projection = self.projection_activation(state_projection)
        hidden_state, cell_state = self.step_cell(input_projection, state_projection, cell_state)
        return self.state_activation(hidden_state), cell_state

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "cell_type": self.cell_type}

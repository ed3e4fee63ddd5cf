"""The recurrent layer of the variable-width export.

LiteRT's fused LSTM op is slow in int8 and keeps its state between calls. This is a WHILE loop instead, in
which every tensor shape follows from the input shape, so that XNNPACK can run the loop body.
"""

from typing import Any

from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice

from crnn_tf.model import keras, tf
from crnn_tf.model.layer_names import DIRECTIONS
from crnn_tf.model.layers.recurrent import BidirectionalRNN
from crnn_tf.preprocess import Geometry

# A quantized hidden state times this scale is an integer, so int8 stores it exactly.
_HIDDEN_STATE_SCALE = 127.5


class LoopedRNN(BidirectionalRNN):
    """Takes a batch of one. Each iteration advances both directions by the frames of one `width_step`."""

    def __init__(self, geometry: Geometry, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frames_per_chunk = geometry.width_step // geometry.frame_width
        self.padding_frames = geometry.lost_frames or 0

    def compute_hidden_states(self, inputs: tf.Tensor) -> tf.Tensor:
        projection_size = self.gate_count * self.units
        projections = _reverse_second_half(tf.reshape(inputs, (-1, 2 * projection_size)))
        if self.padding_frames:
            projections = tf.pad(projections, [(0, self.padding_frames), (0, 0)])
        chunks = tf.reshape(projections, (-1, 2 * self.frames_per_chunk, projection_size))
        hidden_states = tf.reshape(self._scan_chunks(chunks), (-1, 2 * self.units))
        if self.padding_frames:
            hidden_states = hidden_states[: -self.padding_frames]
        return tf.reshape(_reverse_second_half(hidden_states), (1, 1, -1, 2 * self.units))

    def _scan_chunks(self, chunks: tf.Tensor) -> tf.Tensor:
        """Map (chunks, 2 * frames_per_chunk, gate_count * units) to (chunks, 2 * frames_per_chunk, units)."""
        # Each iteration copies the whole output, which is slow for very wide lines unless it is int8.
        # A nested loop would copy less, but crashes TensorFlow Lite 2.14.
        is_quantized = self.state_activation is not keras.activations.linear
        chunk_count = tf.shape(chunks)[0]
        zero_state = tf.zeros((2, self.units))

        def run_iteration(
            index: tf.Tensor, hidden_state: tf.Tensor, cell_state: tf.Tensor, outputs: Any
        ) -> Any:
            hidden_states, cell_state = self._step_chunk(tf.gather(chunks, index), hidden_state, cell_state)
            update = tf.concat(hidden_states, axis=0)[None]
            if is_quantized:
                update = tf.cast(tf.round(update * _HIDDEN_STATE_SCALE), tf.int8)
            outputs = dynamic_update_slice(outputs, update, tf.stack([index, 0, 0]))
            return index + 1, hidden_states[-1], cell_state, outputs

        # Only the shape matters: the loop overwrites every element.
        output_buffer = tf.cast(chunks[:, :, : self.units], tf.int8 if is_quantized else tf.float32)
        *_, outputs = tf.while_loop(
            lambda index, *_: index < chunk_count, run_iteration, (0, zero_state, zero_state, output_buffer)
        )
        return tf.cast(outputs, tf.float32) * (1 / _HIDDEN_STATE_SCALE) if is_quantized else outputs

    def _step_chunk(
        self, chunk: tf.Tensor, hidden_state: tf.Tensor, cell_state: tf.Tensor
    ) -> tuple[list[tf.Tensor], tf.Tensor]:
        """Return each frame's hidden state and the last cell state. States are (2 directions, units)."""
        kernels = self.forward_kernel, self.backward_kernel
        hidden_states = [self.state_activation(hidden_state)]
        for input_projection in tf.split(chunk, self.frames_per_chunk):
            state_projections = [
                self.projection_activation(tf.matmul(state, kernel, name=direction))
                for state, kernel, direction in zip(
                    tf.split(hidden_states[-1], 2), kernels, DIRECTIONS, strict=True
                )
            ]
            hidden_state, cell_state = self.step_cell(
                input_projection, tf.concat(state_projections, 0), cell_state
            )
            hidden_states.append(self.state_activation(hidden_state))
        return hidden_states[1:], cell_state


def _reverse_second_half(frames: tf.Tensor) -> tf.Tensor:
    """Reverse the frame order of the backward direction's channels in (frames, 2 * channels)."""
    forward, backward = tf.split(frames, 2, axis=1)
    return tf.concat([forward, tf.reverse(backward, [0])], axis=1)

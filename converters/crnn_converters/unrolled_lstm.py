"""The BiLSTM of the fixed-width export.

GPU delegates support no loops and need 4-D tensors, and the OpenGL back end has no SPLIT, so this repeats the
LSTM step with slices. The two directions are stacked along the height axis, so that they share most ops.
"""

from collections.abc import Sequence
from itertools import batched

from crnn_tf.model import tf
from crnn_tf.model.layer_names import DIRECTIONS
from crnn_tf.model.layers.recurrent import BidirectionalRNN

# Each input and the output take a storage buffer, and OpenGL ES 3.1 guarantees a shader only four.
_MAX_CONCAT_INPUTS = 3


def _slice_axis(tensor: tf.Tensor, axis: int, start: int, size: int) -> tf.Tensor:
    begin = [0] * 4
    sizes = tensor.shape.as_list()
    begin[axis], sizes[axis] = start, size
    return tf.slice(tensor, begin, sizes)


def _concat_frames(frames: Sequence[tf.Tensor]) -> tf.Tensor:
    while len(frames) > 1:
        frames = [tf.concat(group, axis=2) for group in batched(frames, _MAX_CONCAT_INPUTS, strict=False)]
    return frames[0]


class UnrolledLSTM(BidirectionalRNN):
    """Emits the ops of every frame separately. It takes a batch of one with a static width."""

    def compute_hidden_states(self, inputs: tf.Tensor) -> tf.Tensor:
        frame_count = inputs.shape[2]
        projection_size = self.gate_count * self.units
        kernels = [
            tf.reshape(kernel, (1, 1, *kernel.shape))
            for kernel in (self.forward_kernel, self.backward_kernel)
        ]
        hidden_states: tuple[list[tf.Tensor], ...] = [], []
        cell_state = None
        for step in range(frame_count):
            projections = []
            for direction, frame in enumerate((step, frame_count - 1 - step)):
                projection = tf.slice(
                    inputs, (0, 0, frame, direction * projection_size), (1, 1, 1, projection_size)
                )
                if step:
                    previous_state = hidden_states[direction][-1]
                    projection += tf.nn.conv2d(
                        previous_state, kernels[direction], 1, "VALID", name=DIRECTIONS[direction]
                    )
                projections.append(projection)
            hidden_state, cell_state = self._step_both_directions(tf.concat(projections, axis=1), cell_state)
            for direction, states in enumerate(hidden_states):
                states.append(_slice_axis(hidden_state, 1, direction, 1))
        return tf.concat([_concat_frames(hidden_states[0]), _concat_frames(hidden_states[1][::-1])], axis=-1)

    def _step_both_directions(
        self, gates: tf.Tensor, cell_state: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Map `gates` (1, 2, 1, 4 * units) to the next hidden and cell states. None is the zero state."""
        units = self.units
        sigmoids = tf.sigmoid(gates)
        input_gate, forget_gate, output_gate = (
            _slice_axis(sigmoids, 3, index * units, units) for index in range(3)
        )
        update = input_gate * tf.tanh(_slice_axis(gates, 3, 3 * units, units))
        cell_state = update if cell_state is None else forget_gate * cell_state + update
        return output_gate * tf.tanh(cell_state), cell_state

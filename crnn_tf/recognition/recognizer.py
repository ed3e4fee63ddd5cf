"""The public line recognizer: loads an image, runs the models, and passes their outputs to the decoder."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Unpack

from crnn_tf.decoder.settings import RecognitionOptions
from crnn_tf.errors import CrnnError, check_positive
from crnn_tf.images import ImageSource, decode_grayscale, prefix_image_errors
from crnn_tf.pretrained import DEFAULT_MODEL
from crnn_tf.recognition.orientation import compute_log_probs, select_view
from crnn_tf.recognition.postprocessor import PostProcessor
from crnn_tf.recognition.result import Reading
from crnn_tf.runtime import ModelSource, load_line_models
from crnn_tf.utils.parallel import count_usable_cores, map_in_order


class Recognizer:
    """Reads one line of text from each image. Safe to share between threads.

    Args:
        model: A pretrained model's name, a path, a Keras model or a `LineModel`. A list is an ensemble.
        threads: The number of threads that run the model on one line.
        n_best: The maximum number of texts for a line, counting the best; see `Reading.alternatives`.
        retry: Whether to read an uncertain image again, rotated and with other margins. Without that, each
            image takes one inference.
        **decoding: Overrides of the decoder that the model file stores. `lm=None` or `pattern=None`
            disables that part, and `stored=False` all of it. `decoder` selects a named decoder.

    Attributes:
        model_paths: Each model's file, or None for a model in memory.
        model_path: The first model's file.
        info: The first model's charset, geometry and direction.
        decoder: The first model's decoder.
    """

    def __init__(
        self,
        model: ModelSource | Sequence[ModelSource] = DEFAULT_MODEL,
        threads: int = 1,
        *,
        n_best: int = 1,
        retry: bool = True,
        **decoding: Unpack[RecognitionOptions],
    ) -> None:
        check_positive("threads", threads)
        check_positive("n_best", n_best)
        self._threads = threads
        self._retry = retry
        self._models = load_line_models(model, threads)
        self._postprocessor = PostProcessor(self._models, n_best, **decoding)
        self.model_paths = [loaded.path for loaded in self._models]
        self.model_path = self.model_paths[0]
        self.info = self._models[0].model.info
        self.decoder = self._postprocessor.decoder

    def read(self, image: ImageSource, **decoding: Unpack[RecognitionOptions]) -> Reading:
        """Read one line from a path, the bytes of an image file, a PIL image or an array.

        Blank margins are trimmed, and an upside-down or sideways line is rotated upright.

        Args:
            image: One line of text.
            **decoding: The constructor's keywords, for this call only, such as `pattern=r"\\d+"` or
                `decoder="date"`. Recently used ones stay compiled, so a file is not read again.

        Raises:
            CrnnError: The image cannot be decoded, exceeds a size limit, or holds several lines.
        """
        return self._read(image, self._postprocessor.with_options(**decoding))

    def _read(self, image: ImageSource, postprocessor: PostProcessor) -> Reading:
        gray = decode_grayscale(image)
        with prefix_image_errors(image):
            view, log_probs = select_view(self._models[0].model, gray, self._retry)
            outputs = [log_probs, *(compute_log_probs(other.model, view.image) for other in self._models[1:])]
            reading = postprocessor.create_reading(outputs, view.extent)
        reading.set_rotation_and_origin(view.rotation, view.origin)
        return reading

    def read_many(
        self,
        images: Iterable[ImageSource],
        *,
        workers: int | None = None,
        **decoding: Unpack[RecognitionOptions],
    ) -> Iterator[Reading]:
        """Read `images` in order on `workers` threads (default: one per core). Raises at a bad image.

        `images` is consumed a few chunks at a time, so it may be unbounded. `decoding` is as for `read`.
        """
        for result in self.try_read_many(images, workers=workers, **decoding):
            if isinstance(result, CrnnError):
                raise result
            yield result

    def try_read_many(
        self,
        images: Iterable[ImageSource],
        *,
        workers: int | None = None,
        **decoding: Unpack[RecognitionOptions],
    ) -> Iterator[Reading | CrnnError]:
        """Like `read_many`, but yields a bad image's error instead of raising it, and continues."""
        if isinstance(images, str | bytes | os.PathLike):
            raise CrnnError(f"images must be a list of images, got {type(images).__name__}; use read for one")
        if workers is not None:
            check_positive("workers", workers)
        try_read = partial(self._try_read, self._postprocessor.with_options(**decoding))
        return map_in_order(try_read, images, workers or max(1, count_usable_cores() // self._threads))

    def _try_read(self, postprocessor: PostProcessor, image: ImageSource) -> Reading | CrnnError:
        try:
            return self._read(image, postprocessor)
        except CrnnError as error:
            return error

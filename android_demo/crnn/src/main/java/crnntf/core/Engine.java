package crnntf.core;

import java.nio.ByteBuffer;

/**
 * One interpreter of a model's graph: the only interface between the core and an inference runtime.
 */
public interface Engine extends AutoCloseable {
  /**
   * Runs inference on one line. Both buffers are direct, rewound and exactly the size of their
   * tensors.
   *
   * @param width the input width in pixels
   * @param pixels shape (1, height, width, 1); uint8, or float32 for the GPU export
   * @param logProbs receives float32 of shape (1, frames, classes)
   */
  void run(int width, ByteBuffer pixels, ByteBuffer logProbs);

  /**
   * Returns whether the signature {@code width_N} of a fixed-width export takes uint8, as a
   * portable file's does. The default is float32, the GPU export's type.
   */
  default boolean hasUint8Signature(int width) {
    return false;
  }

  @Override
  void close();

  /** Creates engines. A recognizer holds one for each common input width. */
  interface Factory {
    Engine open(ModelFile model);
  }
}

package crnntf.core;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.charset.StandardCharsets;

/** Reads and validates the arrays of a decoder table. See docs/reference/decoder-tables.md. */
final class TableReader {
  private static final int VERSION = 1;

  private final String name;
  private final IntBuffer buffer;

  TableReader(String name, String magic, byte[] content) {
    this.name = name;
    require(content.length >= 8 && content.length % 4 == 0, "wrong size");
    require(new String(content, 0, 4, StandardCharsets.US_ASCII).equals(magic), "wrong magic");
    buffer = ByteBuffer.wrap(content).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer();
    buffer.position(1);
    int version = buffer.get();
    if (version != VERSION) {
      throw new CrnnException(name + ": has format version " + version + "; upgrade this library");
    }
  }

  /** Reads the next array, whose elements must be in [0, end). */
  int[] readIndices(int end) {
    int[] array = readArray();
    for (int value : array) {
      require(value >= 0 && value < end, "an index is out of range");
    }
    return array;
  }

  float[] readLogProbs() {
    int[] bits = readArray();
    float[] array = new float[bits.length];
    for (int i = 0; i < bits.length; i++) {
      array[i] = Float.intBitsToFloat(bits[i]);
      require(array[i] <= 0 && !Float.isInfinite(array[i]), "log-probabilities");
    }
    return array;
  }

  void requireEnd() {
    require(!buffer.hasRemaining(), "trailing data");
  }

  void require(boolean condition, String reason) {
    if (!condition) {
      throw new CrnnException(name + ": the table is corrupt (" + reason + ")");
    }
  }

  private int[] readArray() {
    int length = buffer.hasRemaining() ? buffer.get() : -1;
    require(length >= 0 && length <= buffer.remaining(), "truncated");
    int[] array = new int[length];
    buffer.get(array);
    return array;
  }
}

package crnntf.core;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Runs inference on preprocessed lines, with cached interpreters and reused buffers. */
final class InterpreterPool implements AutoCloseable {
  // Resizing an interpreter is slow, so each width up to this has its own. Wider lines share one.
  private static final int MAX_CACHED_WIDTH = 512;

  private final ModelFile model;
  private final Engine.Factory factory;
  private final Map<Integer, Engine> engines = new HashMap<>();
  private final GrayImage extendedLine = new GrayImage();
  private ByteBuffer input = ByteBuffer.allocateDirect(0);
  private ByteBuffer output = ByteBuffer.allocateDirect(0);
  private float[] logProbs = new float[0];

  InterpreterPool(ModelFile model, Engine.Factory factory) {
    this.model = model;
    this.factory = factory;
  }

  /** Runs inference. The result is valid until the next call. */
  LogProbMatrix run(GrayImage line) {
    int width = model.geometry.getTensorWidth(line.width);
    int pixelCount = width * line.height;
    int outputCount = model.geometry.getFrameCount(width) * model.getClassCount();
    // The frames beyond the line's own width are discarded.
    int frameCount = model.geometry.getFrameCount(line.width);
    int valueCount = frameCount * model.getClassCount();
    Engine engine = getEngine(width);
    boolean hasFloatInput = model.geometry.isFixedWidth() && !engine.hasUint8Signature(width);
    // The GPU export's input is repeated, and a portable file's is padded, as in Python.
    byte[] pixels = width == line.width ? line.pixels : extendLine(line, width, hasFloatInput);
    input = ensureCapacity(input, hasFloatInput ? pixelCount * Float.BYTES : pixelCount);
    output = ensureCapacity(output, outputCount * Float.BYTES);
    logProbs = logProbs.length < valueCount ? new float[valueCount] : logProbs;
    if (hasFloatInput) {
      FloatBuffer floats = sliceNative(input).asFloatBuffer();
      for (int i = 0; i < pixelCount; i++) {
        floats.put(i, pixels[i] & 255);
      }
    } else {
      sliceNative(input).put(pixels, 0, pixelCount);
    }
    engine.run(width, sliceNative(input), sliceNative(output));
    sliceNative(output).asFloatBuffer().get(logProbs, 0, valueCount);
    return new LogProbMatrix(logProbs, frameCount, model.getClassCount());
  }

  /** Extends a line up to {@code width}, as Python's {@code extend_to_fixed_width} does. */
  private byte[] extendLine(GrayImage line, int width, boolean repeat) {
    byte[] pixels = extendedLine.reset(width, line.height);
    Arrays.fill(pixels, 0, width * line.height, (byte) computeMedianLevel(line));
    for (int y = 0; y < line.height; y++) {
      for (int x = 0; x < width; x += repeat ? line.width + line.height : width) {
        int length = Math.min(line.width, width - x);
        System.arraycopy(line.pixels, y * line.width, pixels, y * width + x, length);
      }
    }
    return pixels;
  }

  private static int computeMedianLevel(GrayImage line) {
    int pixelCount = line.width * line.height;
    int[] histogram = new int[256];
    for (int i = 0; i < pixelCount; i++) {
      histogram[line.pixels[i] & 255]++;
    }
    int level = 0;
    for (int count = histogram[0]; count <= pixelCount / 2; count += histogram[level]) {
      level++;
    }
    return level;
  }

  Engine getEngine(int width) {
    int key = model.geometry.isFixedWidth() ? 0 : Math.min(width, MAX_CACHED_WIDTH + 1);
    Engine engine = engines.get(key);
    if (engine == null) {
      engine = factory.open(model);
      engines.put(key, engine);
    }
    return engine;
  }

  @Override
  public void close() {
    for (Engine engine : engines.values()) {
      engine.close();
    }
    engines.clear();
  }

  private static ByteBuffer ensureCapacity(ByteBuffer buffer, int byteCount) {
    ByteBuffer result =
        buffer.capacity() < byteCount ? ByteBuffer.allocateDirect(byteCount) : buffer;
    result.limit(byteCount);
    return result;
  }

  private static ByteBuffer sliceNative(ByteBuffer buffer) {
    return buffer.slice().order(ByteOrder.nativeOrder());
  }
}

package crnntf.core;

import java.util.HashMap;
import java.util.Map;

/** Recognizes line images, with the same results as Python's Recognizer. Not thread-safe. */
public final class Recognizer implements AutoCloseable {
  private static final int MAX_BLANK_CONTRAST = 4;

  private final Geometry geometry;
  private final BilinearResizer resizer = new BilinearResizer();
  private final Orientation orientation;
  private final ModelFile model;
  private final Map<String, Decoder> decoders = new HashMap<>();
  private final InterpreterPool interpreters;
  private final long[] stepNanos = new long[Step.values().length];
  private boolean closed;

  /** The timed steps. Their lowercase names are JSON keys of {@code crnn device}. */
  public enum Step {
    PREPROCESSING,
    INFERENCE,
    DECODING
  }

  public Recognizer(ModelFile model, Engine.Factory engineFactory) {
    geometry = model.geometry;
    this.model = model;
    Orientation.Model lineModel =
        new Orientation.Model() {
          @Override
          public LogProbMatrix computeLogProbs(GrayImage image) {
            return Recognizer.this.computeLogProbs(image);
          }
        };
    orientation = new Orientation(lineModel, model.symbols);
    decoders.put(null, new Decoder(model, null));
    interpreters = new InterpreterPool(model, engineFactory);
    // Fail now, not on the first line, if the runtime cannot load the model.
    interpreters.getEngine(geometry.getInputWidth(1, 1));
  }

  /**
   * Recognizes one line. Blank margins are trimmed, and a rotated line is turned upright.
   *
   * @throws CrnnException if the image has several lines, or exceeds the maximum aspect ratio
   */
  public Reading read(GrayImage image) {
    return read(image, null);
  }

  /**
   * Recognizes one line with a named decoder, which is loaded on its first use.
   *
   * @param decoderName one of {@link ModelFile#getDecoderNames}, or null for the default decoder
   * @throws CrnnException if the model has no such decoder, or as {@link #read(GrayImage)} does
   */
  public Reading read(GrayImage image, String decoderName) {
    loadDecoder(decoderName);
    Decoder decoder = decoders.get(decoderName);
    long start = System.nanoTime();
    GrayImage.checkSize(image.width, image.height);
    stepNanos[Step.INFERENCE.ordinal()] = 0;
    Orientation.View view = orientation.selectView(image);
    long decodingStart = System.nanoTime();
    Reading reading =
        view.logProbs == null ? decoder.decodeBlank() : decoder.decode(view.logProbs, view.extent);
    reading.setRotationAndOrigin(view.rotation, view.origin);
    stepNanos[Step.DECODING.ordinal()] = System.nanoTime() - decodingStart;
    stepNanos[Step.PREPROCESSING.ordinal()] =
        decodingStart - start - getDurationNanos(Step.INFERENCE);
    return reading;
  }

  /**
   * Loads a named decoder, unless it is loaded already.
   *
   * @throws CrnnException if the model has no such decoder
   * @throws IllegalStateException if this recognizer is closed
   */
  public void loadDecoder(String decoderName) {
    checkOpen();
    if (!decoders.containsKey(decoderName)) {
      decoders.put(decoderName, new Decoder(model, decoderName));
    }
  }

  /**
   * Runs the model on a line that has one of its input sizes, with no trimming or rotation.
   *
   * @return the output for {@link #decode}, or null if the line is blank
   */
  public LogProbMatrix runModel(GrayImage line) {
    checkOpen();
    LogProbMatrix logProbs = runUnlessBlank(line);
    return logProbs == null ? null : logProbs.copy();
  }

  /**
   * Decodes a non-null result of {@link #runModel}. Character positions run from 0 to 1.
   *
   * @param spaceBias added to the logit of the space, unless the decoder has a constraint
   */
  public Reading decode(LogProbMatrix logProbs, String decoderName, double spaceBias) {
    loadDecoder(decoderName);
    Decoder decoder = decoders.get(decoderName);
    return decoder.decode(decoder.addSpaceBias(logProbs, spaceBias), 1);
  }

  /** Returns the duration of {@code step} in the last call of {@link #read}, in nanoseconds. */
  public long getDurationNanos(Step step) {
    return stepNanos[step.ordinal()];
  }

  @Override
  public void close() {
    closed = true;
    interpreters.close();
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the reader is closed");
    }
  }

  private LogProbMatrix computeLogProbs(GrayImage image) {
    return runUnlessBlank(
        resizer.resize(image, geometry.getInputWidth(image.width, image.height), geometry.height));
  }

  private LogProbMatrix runUnlessBlank(GrayImage line) {
    // The model would hallucinate text in a blank image.
    if (!line.hasContrastAbove(MAX_BLANK_CONTRAST)) {
      return null;
    }
    long start = System.nanoTime();
    LogProbMatrix logProbs = interpreters.run(line);
    stepNanos[Step.INFERENCE.ordinal()] += System.nanoTime() - start;
    return logProbs;
  }
}

package crnntf.page;

import crnntf.core.DetectionEngine;
import crnntf.core.DetectorFile;
import crnntf.core.Engine;
import crnntf.core.Geometry;
import crnntf.core.GrayImage;
import crnntf.core.ModelFile;
import crnntf.core.Recognizer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds and reads all the text in an image, with the same results as Python's PageReader. A port of
 * crnn_tf/page/page_reader.py and line_reader.py. Not thread-safe.
 */
public final class PageRecognizer implements AutoCloseable {
  private static final int MAX_ORIENTATION_LINE_COUNT = 24;
  private static final double DECISIVE_EVIDENCE = 3.0;
  private static final double MIN_EVIDENCE = 0.15;
  private static final double FLIPPED_EVIDENCE_RATIO = 1.5;
  private static final double UPSIDE_DOWN_CERTAINTY = 0.85;
  private static final double UPRIGHT_CERTAINTY = 0.92;
  private static final double FLIP_MARGIN = 0.05;

  private final ModelFile model;
  private final Recognizer recognizer;
  private final DetectionModel detectionModel;
  private final TextDetector detector;
  private final GrayImage crop = new GrayImage();

  /** Opens both models, and throws CrnnException if the runtime cannot load either. */
  public PageRecognizer(
      ModelFile model,
      Engine.Factory engineFactory,
      DetectorFile detectorFile,
      DetectionEngine.Factory detectionEngineFactory) {
    this.model = model;
    recognizer = new Recognizer(model, engineFactory);
    try {
      detectionModel = new DetectionModel(detectionEngineFactory.open(detectorFile));
    } catch (RuntimeException error) {
      recognizer.close();
      throw error;
    }
    detector = new TextDetector(detectionModel);
  }

  /**
   * Reads a page or a photo, in any of the four orientations.
   *
   * @param decoderName one of {@link ModelFile#getDecoderNames}, or null for the default decoder. A
   *     decoder with a constraint selects the lines that satisfy it.
   */
  public Page read(GrayImage image, String decoderName) {
    recognizer.loadDecoder(decoderName);
    int width = image.getWidth();
    int height = image.getHeight();
    GrayImage.checkSize(width, height);
    ImagePyramid pyramid = new ImagePyramid(image);
    List<DetectedLine> regions = detector.detectCandidates(pyramid);
    List<DetectedLine> samples =
        PageOrientation.selectDominantLines(regions, MAX_ORIENTATION_LINE_COUNT);
    List<LineOutput> sampleOutputs = new ArrayList<>();
    int quarterTurns = samples.isEmpty() ? 0 : findQuarterTurns(pyramid, samples, sampleOutputs);

    if (quarterTurns != 0) {
      // The detector is most accurate on upright text.
      ByteBuffer plane = ByteBuffer.wrap(image.getPixels());
      pyramid =
          new ImagePyramid(
              new GrayImage().setPlane(plane, width, 0, 0, width, height, -90 * quarterTurns));
      regions = detector.detectCandidates(pyramid);
    }
    boolean isDocument = TextDetector.isDense(prepareRegions(regions));
    PageBuilder builder = new PageBuilder(recognizer, decoderName, isDocument);
    if (quarterTurns == 0 && !samples.isEmpty() && !samples.get(0).isVertical()) {
      regions.removeAll(samples.subList(0, sampleOutputs.size()));
      for (LineOutput output : sampleOutputs) {
        builder.addOutput(output);
      }
    }
    for (DetectedLine region : prepareRegions(regions)) {
      builder.addOutput(recognizeLine(pyramid, region));
    }
    return builder.createPage(width, height, quarterTurns, model.rightToLeft);
  }

  @Override
  public void close() {
    recognizer.close();
    detectionModel.close();
  }

  /**
   * Reads {@code samples} both ways up until one way leads, and returns the number of
   * counterclockwise quarter turns that make them upright.
   *
   * @param outputs receives the unflipped output of each sample that was read
   */
  private int findQuarterTurns(
      ImagePyramid pyramid, List<DetectedLine> samples, List<LineOutput> outputs) {
    double evidence = 0;
    double flippedEvidence = 0;
    for (DetectedLine sample : samples) {
      LineOutput output = runModel(pyramid, Rectification.addMargins(sample));
      outputs.add(output);
      evidence += measureEvidence(output);
      if (output.certainty < UPRIGHT_CERTAINTY) {
        flippedEvidence +=
            measureEvidence(runModel(pyramid, Rectification.addMargins(sample.flip())));
      }
      if (Math.abs(evidence - flippedEvidence) >= DECISIVE_EVIDENCE) {
        break;
      }
    }
    if (!samples.get(0).isVertical()) {
      return flippedEvidence > FLIPPED_EVIDENCE_RATIO * evidence + MIN_EVIDENCE ? 2 : 0;
    }
    if (Math.max(evidence, flippedEvidence) <= MIN_EVIDENCE) {
      return 0;
    }
    return flippedEvidence > evidence ? 3 : 1;
  }

  /** Returns how strongly {@code output} suggests that its line was read the right way up. */
  private static double measureEvidence(LineOutput output) {
    return Math.max(0, output.certainty - UPSIDE_DOWN_CERTAINTY) * output.region.getAspectRatio();
  }

  /** Adds margins, and sorts by width so that the interpreter of wide lines is resized rarely. */
  private static List<DetectedLine> prepareRegions(List<DetectedLine> regions) {
    DetectedLine[] padded = new DetectedLine[regions.size()];
    double[] aspectRatios = new double[padded.length];
    for (int i = 0; i < padded.length; i++) {
      padded[i] = Rectification.addMargins(regions.get(i));
      aspectRatios[i] = padded[i].getAspectRatio();
    }
    List<DetectedLine> sorted = new ArrayList<>();
    for (int index : Statistics.argsortDescending(aspectRatios)) {
      sorted.add(padded[index]);
    }
    return sorted;
  }

  private LineOutput recognizeLine(ImagePyramid pyramid, DetectedLine region) {
    LineOutput output = runModel(pyramid, region);
    if (region.isVertical() || region.uprightness < 0) {
      LineOutput flipped = runModel(pyramid, region.flip());
      if (flipped.certainty > output.certainty + (region.isVertical() ? 0 : FLIP_MARGIN)) {
        return flipped;
      }
    }
    return output;
  }

  private LineOutput runModel(ImagePyramid pyramid, DetectedLine region) {
    Geometry geometry = model.geometry;
    double width = Math.ceil(geometry.height * region.length / region.height);
    // A line that is too long for the model is compressed to fit.
    int clampedWidth = (int) Math.min(width, geometry.getMaxWidth());
    crop.reset(geometry.getInputWidth(clampedWidth, geometry.height), geometry.height);
    Rectification.rectifyLine(pyramid, region, crop);
    return new LineOutput(region, recognizer.runModel(crop));
  }
}

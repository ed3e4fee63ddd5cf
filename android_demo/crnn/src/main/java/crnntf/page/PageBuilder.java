package crnntf.page;

import crnntf.core.Reading;
import crnntf.core.Recognizer;
import java.util.ArrayList;
import java.util.List;

/**
 * Selects the lines that are text, and assembles their page. Each output is decoded as it arrives,
 * because a page's log-probabilities take hundreds of megabytes with a large charset.
 */
final class PageBuilder {
  private static final double MIN_CERTAINTY = 0.7;
  private static final double MIN_SCENE_TEXT_SCORE = 0.55;
  private static final double MIN_DOCUMENT_TEXT_SCORE = 0.3;
  private static final double SCENE_SPACE_BIAS = 1.5;

  private final Recognizer recognizer;
  private final String decoderName;
  private final boolean isDocument;
  private final List<Candidate> candidates = new ArrayList<>();

  PageBuilder(Recognizer recognizer, String decoderName, boolean isDocument) {
    this.recognizer = recognizer;
    this.decoderName = decoderName;
    this.isDocument = isDocument;
  }

  /** Adds a line, in the coordinates of the upright image. */
  void addOutput(LineOutput output) {
    if (output.certainty >= MIN_CERTAINTY) {
      double spaceBias = isDocument ? 0 : SCENE_SPACE_BIAS;
      Reading reading = recognizer.decode(output.logProbs, decoderName, spaceBias);
      candidates.add(new Candidate(output, reading));
    }
  }

  /** Returns the page of an image of this size, which {@code quarterTurns} made upright. */
  Page createPage(int width, int height, int quarterTurns, boolean rightToLeft) {
    int uprightWidth = quarterTurns % 2 == 0 ? width : height;
    int uprightHeight = quarterTurns % 2 == 0 ? height : width;
    List<DetectedLine> uprightRegions = new ArrayList<>();
    List<Line> lines = new ArrayList<>();
    for (Candidate candidate : selectText()) {
      if (!candidate.reading.text.isEmpty()) {
        DetectedLine region = candidate.region.rotate(-quarterTurns, uprightWidth, uprightHeight);
        uprightRegions.add(candidate.region);
        lines.add(new Line(candidate.reading, region, width, height));
      }
    }
    return new Page(
        lines,
        ReadingOrder.orderLines(uprightRegions, rightToLeft),
        width,
        height,
        90 * quarterTurns);
  }

  /** Drops what neither model supports, and all but the best reading of the same text. */
  private List<Candidate> selectText() {
    double minScore = isDocument ? MIN_DOCUMENT_TEXT_SCORE : MIN_SCENE_TEXT_SCORE;
    List<Candidate> supported = new ArrayList<>();
    List<DetectedLine> regions = new ArrayList<>();
    for (Candidate candidate : candidates) {
      if (candidate.certainty * candidate.region.score >= minScore) {
        supported.add(candidate);
        regions.add(candidate.region);
      }
    }
    double[] priorities = new double[supported.size()];
    for (int i = 0; i < priorities.length; i++) {
      // Length counts, because a fragment of a line often reads as well as the whole.
      priorities[i] =
          (supported.get(i).certainty - MIN_CERTAINTY) * Math.sqrt(regions.get(i).getAspectRatio());
    }
    List<Candidate> selected = new ArrayList<>();
    for (int index : Suppression.selectDistinctLines(regions, priorities)) {
      selected.add(supported.get(index));
    }
    return selected;
  }

  private static final class Candidate {
    final DetectedLine region;
    final double certainty;
    final Reading reading;

    Candidate(LineOutput output, Reading reading) {
      region = output.region;
      certainty = output.certainty;
      this.reading = reading;
    }
  }
}

package crnntf.core;

import java.nio.ByteBuffer;
import java.util.BitSet;

/**
 * Selects the view of a line image that the model reads: rotated upright, and trimmed to its text.
 * A port of crnn_tf/recognition/orientation.py.
 */
final class Orientation {
  private static final double POOR_SCORE_BOUND = -0.04;
  private static final double MIN_ROTATED_SCORE = -0.3;
  private static final int MIN_ROTATED_LENGTH = 3;
  private static final double SCORE_RATIO = 0.4;
  private static final double MIN_ROTATION_GAIN = 1.0;
  private static final String REVERSIBLE_CHARACTERS = "0125689HIMNOSWXZbdlmnopqsuwxz -/";
  private static final double MIN_REVERSIBLE_GAIN = 2.0;
  private static final double TALL_ASPECT_RATIO = 1.5;
  private static final double[][] RETRY_MARGINS = {{0.15, 0.0}, {0.0, -0.1}, {0.1, 0.08}};
  private static final double RETRY_LOG_PROB = Math.log(0.5);
  private static final double ACCEPTED_LOG_PROB = Math.log(0.65);
  private static final int MAX_RETRY_LENGTH = 20;

  private final Model model;
  private final int[] symbols;
  private final TextBoxFinder textBoxFinder = new TextBoxFinder();
  private final GrayImage rotatedImage = new GrayImage();
  private final GrayImage uprightCrop = new GrayImage();
  private final GrayImage rotatedCrop = new GrayImage();
  private final GrayImage retryImage = new GrayImage();

  /** Runs the model on a line image. */
  interface Model {
    /** Returns log-probabilities that are valid until the next call, or null for a blank image. */
    LogProbMatrix computeLogProbs(GrayImage image);
  }

  /**
   * A rotated and trimmed line image, with its placement in the original and the model's output.
   */
  static final class View {
    GrayImage image;
    int rotation;
    int origin;
    int extent;
    LogProbMatrix logProbs;
    private int[] classIndices;
    private double score;

    private double getLogProb() {
      return score * classIndices.length;
    }
  }

  /** {@code symbols} has the code point of each of the model's classes. */
  Orientation(Model model, int[] symbols) {
    this.model = model;
    this.symbols = symbols;
  }

  /** Returns the view that reads best. Its log-probabilities are null if the image is blank. */
  View selectView(GrayImage image) {
    View upright = createView(image, 0);
    boolean isTall = upright.image.height > TALL_ASPECT_RATIO * upright.image.width;
    View sideways = isTall ? findBestRotation(image, 90, 270) : null;
    try {
      MultilineCheck.checkSingleLine(image);
    } catch (CrnnException error) {
      if (sideways == null) {
        throw error;
      }
      return sideways;
    }
    upright.logProbs = model.computeLogProbs(upright.image);
    if (upright.logProbs == null) {
      return sideways == null ? upright : sideways;
    }
    upright.classIndices = decodeGreedily(upright.logProbs);
    int length = upright.classIndices.length;
    if (sideways != null && sideways.classIndices.length > 2 * length) {
      return sideways;
    }
    if (!isPoor(upright)) {
      return upright;
    }
    scoreView(upright);
    View rotated = sideways == null ? findBestRotation(image, 180) : sideways;
    if (rotated != null && 2 * rotated.classIndices.length > length) {
      double gain = (rotated.score - upright.score) * rotated.classIndices.length;
      boolean isAmbiguous = sideways == null && isReversible(rotated.classIndices);
      double minGain = isAmbiguous ? MIN_REVERSIBLE_GAIN : MIN_ROTATION_GAIN;
      if (gain > minGain && rotated.score > SCORE_RATIO * upright.score) {
        return rotated;
      }
    }
    boolean isUncertain =
        length > 0 && length <= MAX_RETRY_LENGTH && upright.getLogProb() < RETRY_LOG_PROB;
    return isUncertain ? findBestMargins(upright) : upright;
  }

  private View createView(GrayImage original, int rotation) {
    View view = new View();
    view.rotation = rotation;
    view.image =
        rotation == 0
            ? original
            : copy(original, rotatedImage, rotation, 0, 0, original.width, original.height);
    int width = view.image.width;
    int[] box = textBoxFinder.findTextBox(view.image);
    if (box != null) {
      view.image = copy(view.image, rotation == 0 ? uprightCrop : rotatedCrop, 0, box);
    }
    int left = box == null ? 0 : box[0];
    boolean isReversed = rotation == 90 || rotation == 180;
    view.origin = isReversed ? width - left : left;
    view.extent = isReversed ? -view.image.width : view.image.width;
    return view;
  }

  private static GrayImage copy(GrayImage source, GrayImage target, int rotation, int... box) {
    ByteBuffer plane = ByteBuffer.wrap(source.pixels);
    return target.setPlane(
        plane, source.width, box[0], box[1], box[2] - box[0], box[3] - box[1], rotation);
  }

  private View findBestRotation(GrayImage image, int... rotations) {
    View best = null;
    for (int rotation : rotations) {
      View view = createView(image, rotation);
      try {
        MultilineCheck.checkSingleLine(view.image);
      } catch (CrnnException error) {
        continue;
      }
      if (readAlternative(view)
          && isText(view.classIndices)
          && view.score > (best == null ? MIN_ROTATED_SCORE : best.score)) {
        best = view;
      }
    }
    return best;
  }

  /** Returns the most probable reading among {@code upright} and its views with other margins. */
  private View findBestMargins(View upright) {
    View best = upright;
    for (double[] margins : RETRY_MARGINS) {
      View view = addMargins(upright, margins[0], margins[1]);
      if (!readAlternative(view)) {
        continue;
      }
      if (view.getLogProb() > best.getLogProb()) {
        best = view;
      }
      if (best.getLogProb() > ACCEPTED_LOG_PROB) {
        break;
      }
    }
    return best;
  }

  /** Runs, decodes and scores a view. Returns false if it has no text or is too wide. */
  private boolean readAlternative(View view) {
    try {
      view.logProbs = model.computeLogProbs(view.image);
    } catch (CrnnException error) {
      return false;
    }
    if (view.logProbs == null) {
      return false;
    }
    view.classIndices = decodeGreedily(view.logProbs);
    scoreView(view);
    return view.classIndices.length > 0;
  }

  /** Repeats the border pixels of an unrotated view. A negative vertical margin crops it. */
  private View addMargins(View original, double horizontal, double vertical) {
    GrayImage source = original.image;
    int columnCount = (int) Math.floor(horizontal * source.height + 0.5);
    int rowCount = (int) Math.floor(vertical * source.height + 0.5);
    byte[] target = retryImage.reset(source.width + 2 * columnCount, source.height + 2 * rowCount);
    for (int y = 0, offset = 0; y < retryImage.height; y++) {
      int rowOffset = Math.max(0, Math.min(source.height - 1, y - rowCount)) * source.width;
      for (int x = -columnCount; x < source.width + columnCount; x++) {
        target[offset++] = source.pixels[rowOffset + Math.max(0, Math.min(source.width - 1, x))];
      }
    }
    View view = new View();
    view.image = retryImage;
    view.origin = original.origin - columnCount;
    view.extent = retryImage.width;
    return view;
  }

  private static int[] decodeGreedily(LogProbMatrix logProbs) {
    return LogProbMatrix.collapsePath(logProbs.findArgmaxIndices());
  }

  /** Returns whether each character looks like a character when it is upside down. */
  private boolean isReversible(int[] classIndices) {
    for (int classIndex : classIndices) {
      if (REVERSIBLE_CHARACTERS.indexOf(symbols[classIndex]) < 0) {
        return false;
      }
    }
    return true;
  }

  /** A lone "1" or "l" reads sideways as a run of dashes. */
  private static boolean isText(int[] classIndices) {
    for (int classIndex : classIndices) {
      if (classIndex != classIndices[0]) {
        return classIndices.length >= MIN_ROTATED_LENGTH;
      }
    }
    return false;
  }

  /** Tests an upper bound of the score: all paths over the text's own classes. */
  private static boolean isPoor(View view) {
    BitSet classes = new BitSet();
    classes.set(LogProbMatrix.BLANK);
    for (int classIndex : view.classIndices) {
      classes.set(classIndex);
    }
    double bound = 0;
    for (int frame = 0; frame < view.logProbs.frameCount; frame++) {
      double probability = 0;
      for (int index = LogProbMatrix.BLANK; index >= 0; index = classes.nextSetBit(index + 1)) {
        probability += view.logProbs.getProbability(frame, index);
      }
      bound += Math.log(probability);
    }
    return bound < POOR_SCORE_BOUND * view.classIndices.length;
  }

  /**
   * Scores the view's text per character, and copies its output, which another run would replace.
   */
  private static void scoreView(View view) {
    view.logProbs = view.logProbs.copy();
    double probability = new CtcLattice(view.logProbs, view.classIndices).computeProbability();
    int length = view.classIndices.length;
    view.score = length == 0 ? Double.NEGATIVE_INFINITY : Math.log(probability) / length;
  }
}

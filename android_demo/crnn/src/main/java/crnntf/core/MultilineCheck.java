package crnntf.core;

import java.util.Arrays;

/** Rejects an image of a page or a paragraph. A port of crnn_tf/images/multiline_check.py. */
final class MultilineCheck {
  private static final int MIN_HEIGHT = 56;
  private static final int MAX_ASPECT = 14;
  private static final int MIN_ROW_HEIGHT = 4;
  private static final int WORKING_HEIGHT = 1200;
  private static final int STRIP_COUNT = 4;
  private static final double ROW_THRESHOLD = 0.25;
  private static final double MIN_RELATIVE_RANGE = 0.5;
  private static final int NOISE_FACTOR = 12;
  private static final int MIN_CONTRAST = 16;
  private static final double MIN_MULTI_STROKE_FRACTION = 0.15;

  private MultilineCheck() {}

  static void checkSingleLine(GrayImage image) {
    if (Math.min(image.height, image.width) < MIN_HEIGHT
        || image.width > MAX_ASPECT * image.height) {
      return;
    }
    // Text rows of a skewed page are still separable within a narrow vertical strip.
    Strip[] strips = new Strip[STRIP_COUNT];
    for (int i = 0; i < STRIP_COUNT; i++) {
      strips[i] = new Strip(image, i);
    }
    Arrays.sort(strips);
    if (strips[STRIP_COUNT - 1].hasTextRows() && strips[STRIP_COUNT - 2].hasTextRows()) {
      throw new CrnnException(
          "the image ("
              + image.width
              + "x"
              + image.height
              + ") appears to contain several lines of text, and the model reads one line at a"
              + " time");
    }
  }

  /**
   * A vertical strip. Strips are ordered by total gradient, which is invariant to polarity and
   * brightness.
   */
  private static final class Strip implements Comparable<Strip> {
    private final GrayImage image;
    private final int step;
    private final int width;
    private final int height;
    private final int left;
    private final int[] rowGradients;
    private long totalGradient;

    Strip(GrayImage image, int index) {
      this.image = image;
      step = (image.height + WORKING_HEIGHT - 1) / WORKING_HEIGHT;
      height = (image.height + step - 1) / step;
      width = (image.width + step - 1) / step / STRIP_COUNT;
      left = index * width;
      rowGradients = new int[height];
      for (int y = 0; y < height; y++) {
        int sum = 0;
        for (int x = 1; x < width; x++) {
          sum += Math.abs(getPixel(x, y) - getPixel(x - 1, y));
        }
        rowGradients[y] = sum;
        totalGradient += sum;
      }
    }

    @Override
    public int compareTo(Strip other) {
      return Long.compare(totalGradient, other.totalGradient);
    }

    private int getPixel(int x, int y) {
      return image.getPixel((left + x) * step, y * step);
    }

    boolean hasTextRows() {
      int[] sorted = rowGradients.clone();
      Arrays.sort(sorted);
      int low = sorted[height / 20];
      int high = sorted[height - 1 - height / 100];
      // Noise alone makes row gradients vary, and more so in a narrower strip.
      if (width < 2
          || high - low <= low * Math.max(MIN_RELATIVE_RANGE, NOISE_FACTOR / Math.sqrt(width))) {
        return false;
      }
      double threshold = low + ROW_THRESHOLD * (high - low);
      int maxBandHeight = 0;
      int textRowCount = 0;
      for (int top = 0, end = 0; top < height; top = ++end) {
        while (end < height && rowGradients[end] > threshold) {
          end++;
        }
        maxBandHeight = Math.max(maxBandHeight, end - top);
        // A band that touches the image border belongs to a neighboring line.
        if (top > 0 && end < height && end - top >= MIN_ROW_HEIGHT && hasLetters(top, end)) {
          textRowCount++;
        }
      }
      // A sparse page, a paragraph, or a page with an illustration.
      double bandFraction = (double) maxBandHeight / height;
      return textRowCount >= (bandFraction <= 0.08 ? 2 : bandFraction <= 0.3 ? 3 : 8);
    }

    /**
     * In a text row, many pixel columns cross two strokes. In a row of dot-matrix dots, they cross
     * one.
     */
    private boolean hasLetters(int top, int end) {
      int pixelCount = (end - top) * width;
      int low = 255;
      int high = 0;
      for (int y = top; y < end; y++) {
        for (int x = 0; x < width; x++) {
          low = Math.min(low, getPixel(x, y));
          high = Math.max(high, getPixel(x, y));
        }
      }
      int threshold = (low + high) / 2;
      int lightCount = 0;
      for (int y = top; y < end; y++) {
        for (int x = 0; x < width; x++) {
          lightCount += getPixel(x, y) > threshold ? 1 : 0;
        }
      }
      boolean isTextLight = 2 * lightCount <= pixelCount;
      int textColumnCount = 0;
      int multiStrokeColumnCount = 0;
      for (int x = 0; x < width; x++) {
        int strokeCount = 0;
        boolean inStroke = false;
        for (int y = top; y < end; y++) {
          boolean isText = (getPixel(x, y) > threshold) == isTextLight;
          strokeCount += isText && !inStroke ? 1 : 0;
          inStroke = isText;
        }
        textColumnCount += strokeCount > 0 ? 1 : 0;
        multiStrokeColumnCount += strokeCount > 1 ? 1 : 0;
      }
      return high - low >= MIN_CONTRAST
          && multiStrokeColumnCount > MIN_MULTI_STROKE_FRACTION * textColumnCount;
    }
  }
}

package crnntf.core;

import java.util.ArrayList;
import java.util.List;

/** Finds the text in a loosely cropped line image. A port of crnn_tf/images/margins.py. */
final class TextBoxFinder {
  private static final int MAX_WORKING_PIXELS = 1 << 16;
  private static final int MIN_WORKING_HEIGHT = 32;
  private static final int MIN_TRIMMED_HEIGHT = 16;
  private static final int NOISE_FACTOR = 7;
  private static final int PEAK_DIVISOR = 16;
  private static final int MIN_EDGE_STRENGTH = 12;

  private final BilinearResizer resizer = new BilinearResizer();
  private short[] strengths = new short[0];
  private int maskWidth;
  private int maskHeight;
  private int threshold;

  /** Returns {left, top, right, bottom} to crop to, or null if the image needs no trimming. */
  int[] findTextBox(GrayImage image) {
    int width = image.width;
    int height = image.height;
    if (Math.min(width, height) < 8 || !mayHaveMargins(image)) {
      return null;
    }
    int heightLimit = (int) Math.sqrt((double) ((long) MAX_WORKING_PIXELS * height / width));
    int workingHeight = Math.min(height, Math.max(MIN_WORKING_HEIGHT, heightLimit));
    int workingWidth = Math.max(8, scale(width, workingHeight, height));
    if (!tryDetectEdges(resizer.resize(image, workingWidth, workingHeight))) {
      return null;
    }
    Run rows = findTextRows();
    Run columns = findTextColumns(rows);
    int top = scale(rows.start + 1, height, workingHeight);
    int bottom = scale(rows.end + 2, height, workingHeight);
    int left = scale(columns.start + 1, width, workingWidth);
    int right = scale(columns.end + 2, width, workingWidth);

    int padding = Math.max((bottom - top) / 8, (MIN_TRIMMED_HEIGHT - (bottom - top) + 1) / 2);
    top = Math.max(0, top - padding);
    bottom = Math.min(height, bottom + padding);
    if (!isWorthTrimming(bottom - top, height)) {
      top = 0;
      bottom = height;
      if (Math.max(left, width - right) <= height) {
        return null;
      }
    }
    padding = (bottom - top) / 4;
    return new int[] {Math.max(0, left - padding), top, Math.min(width, right + padding), bottom};
  }

  private static int scale(int value, int numerator, int denominator) {
    return (int) ((long) value * numerator / denominator);
  }

  private static boolean mayHaveMargins(GrayImage image) {
    int width = image.width;
    int height = image.height;
    int side = Math.min(width, height);
    int leftRange = image.computeRange(0, 0, side, height);
    int minRange = Math.min(leftRange, image.computeRange(width - side, 0, width, height));
    if (isWorthTrimming(MIN_TRIMMED_HEIGHT, height)) {
      int band = height / 4;
      int topRange = image.computeRange(width / 4, 0, width - width / 4, band);
      int bottomRange = image.computeRange(width / 4, height - band, width - width / 4, height);
      minRange = Math.min(minRange, Math.min(topRange, bottomRange));
    }
    return image.hasContrastAbove(5 * minRange / 3);
  }

  private static boolean isWorthTrimming(int trimmedHeight, int height) {
    return 10L * trimmedHeight <= 7L * height;
  }

  /** Computes the edge strengths and their threshold. Returns false if noise could mask text. */
  private boolean tryDetectEdges(GrayImage image) {
    maskWidth = image.width - 3;
    maskHeight = image.height - 3;
    int size = maskWidth * maskHeight;
    strengths = strengths.length < size ? new short[size] : strengths;
    int[] counts = new int[4 * 255 + 1];
    int peak = 0;
    for (int y = 0; y < maskHeight; y++) {
      for (int x = 0; x < maskWidth; x++) {
        int horizontal = sumBlock(image, x + 2, y + 1) - sumBlock(image, x, y + 1);
        int vertical = sumBlock(image, x + 1, y + 2) - sumBlock(image, x + 1, y);
        int strength = Math.max(Math.abs(horizontal), Math.abs(vertical));
        strengths[y * maskWidth + x] = (short) strength;
        counts[strength]++;
        peak = Math.max(peak, strength);
      }
    }
    int noise = findValueAtRank(counts, size / 4);
    threshold = Math.max(NOISE_FACTOR * noise, Math.max(peak / PEAK_DIVISOR, MIN_EDGE_STRENGTH));
    return 2 * threshold < peak && findValueAtRank(counts, size / 2) <= 2 * noise + 2;
  }

  private static int sumBlock(GrayImage image, int x, int y) {
    int upperSum = image.getPixel(x, y) + image.getPixel(x + 1, y);
    return upperSum + image.getPixel(x, y + 1) + image.getPixel(x + 1, y + 1);
  }

  /** Returns the value at index {@code rank} of the sorted values with histogram {@code counts}. */
  private static int findValueAtRank(int[] counts, int rank) {
    int value = 0;
    for (int total = counts[0]; total <= rank; total += counts[value]) {
      value++;
    }
    return value;
  }

  /** Returns the runs of rows, or of columns, that hold edges in rows {@code top} to bottom. */
  private List<Run> findRuns(boolean byRow, int top, int bottom) {
    int[] counts = new int[byRow ? maskHeight : maskWidth];
    for (int y = top; y < bottom; y++) {
      for (int x = 0; x < maskWidth; x++) {
        counts[byRow ? y : x] += strengths[y * maskWidth + x] > threshold ? 1 : 0;
      }
    }
    List<Run> runs = new ArrayList<>();
    for (int start = 0, end = 0; start < counts.length; start = ++end) {
      int edgeCount = 0;
      for (; end < counts.length && counts[end] > 0; end++) {
        edgeCount += counts[end];
      }
      if (edgeCount > 0) {
        runs.add(new Run(start, end, edgeCount));
      }
    }
    return runs;
  }

  private Run findTextRows() {
    List<Run> runs = findRuns(true, 0, maskHeight);
    int maxEdgeCount = 0;
    for (Run run : runs) {
      maxEdgeCount = Math.max(maxEdgeCount, run.edgeCount);
    }
    Run major = null;
    for (Run run : runs) {
      if (run.edgeCount * (run.start == 0 || run.end == maskHeight ? 2 : 8) >= maxEdgeCount) {
        major = run.merge(major);
      }
    }
    int maxGap = (major.end - major.start) / 2;
    Run nearby = null;
    for (Run run : runs) {
      if (run.end >= major.start - maxGap && run.start <= major.end + maxGap) {
        nearby = run.merge(nearby);
      }
    }
    return nearby;
  }

  private Run findTextColumns(Run rows) {
    List<Run> runs = findRuns(false, rows.start, rows.end);
    int minComponentSize = (rows.end - rows.start) / 4 + 2;
    Run text = null;
    for (Run run : runs) {
      if (run.end - run.start >= minComponentSize
          || run.edgeCount >= minComponentSize * minComponentSize) {
        text = run.merge(text);
      }
    }
    if (text == null) {
      return runs.get(0).merge(runs.get(runs.size() - 1));
    }
    int maxGap = 3 * (rows.end - rows.start) / 2;
    for (int i = 0; i < runs.size(); i++) {
      Run forward = runs.get(i);
      if (forward.start >= text.end && forward.start <= text.end + maxGap) {
        text = forward.merge(text);
      }
      Run backward = runs.get(runs.size() - 1 - i);
      if (backward.end <= text.start && backward.end >= text.start - maxGap) {
        text = backward.merge(text);
      }
    }
    return text;
  }

  /** Consecutive rows or columns that hold edges, with their count of edge pixels. */
  private static final class Run {
    final int start;
    final int end;
    final int edgeCount;

    Run(int start, int end, int edgeCount) {
      this.start = start;
      this.end = end;
      this.edgeCount = edgeCount;
    }

    /** Returns the run that spans this one and {@code other}, which may be null. */
    Run merge(Run other) {
      return other == null
          ? this
          : new Run(
              Math.min(start, other.start), Math.max(end, other.end), edgeCount + other.edgeCount);
    }
  }
}

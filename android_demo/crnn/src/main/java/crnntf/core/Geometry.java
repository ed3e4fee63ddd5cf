package crnntf.core;

import org.json.JSONArray;

/** The input sizes that a model accepts. */
public final class Geometry {
  private static final int MAX_LINE_WIDTH = 16_384;
  private static final int MAX_SIZE = 4096;

  public final int height;
  public final int frameWidth;
  private final int lostFrames;
  private final int minWidth;
  private final int widthStep;
  private final int stretchPercent;
  private final int[] fixedWidths;

  Geometry(JsonSettings settings) {
    height = (int) settings.getNumber("height", 32, 1, MAX_SIZE);
    frameWidth = (int) settings.getNumber("frame_width", 4, 1, MAX_SIZE);
    minWidth = (int) settings.getNumber("min_width", 64, 1, MAX_SIZE);
    widthStep = (int) settings.getNumber("width_step", 32, 1, MAX_SIZE);
    stretchPercent = (int) settings.getNumber("stretch_percent", 100, 100, 400);
    lostFrames = (int) settings.getNumber("lost_frames", 0, 0, MAX_SIZE);
    JSONArray widthArray = settings.json.optJSONArray("widths");
    fixedWidths = new int[widthArray == null ? 0 : widthArray.length()];
    for (int i = 0; i < fixedWidths.length; i++) {
      fixedWidths[i] = widthArray.optInt(i);
      if (fixedWidths[i] <= (i == 0 ? 0 : fixedWidths[i - 1]) || fixedWidths[i] > MAX_LINE_WIDTH) {
        throw new CrnnException(
            "widths must be increasing and in 1.." + MAX_LINE_WIDTH + ", got " + widthArray);
      }
    }
    if (getFrameCount(minWidth) < 1) {
      throw new CrnnException("the model's min_width of " + minWidth + " yields no frames");
    }
  }

  /** Returns the output frame count for an input width. An unpadded convolution drops frames. */
  public int getFrameCount(int width) {
    return width / frameWidth - lostFrames;
  }

  /** Returns whether this is a fixed-width export, which the GPU delegate requires. */
  public boolean isFixedWidth() {
    return fixedWidths.length > 0;
  }

  /** Returns the largest input width. */
  public int getMaxWidth() {
    return isFixedWidth() ? fixedWidths[fixedWidths.length - 1] : MAX_LINE_WIDTH;
  }

  private long computeScaledWidth(int imageWidth, int imageHeight, int percent) {
    long divisor = 100L * imageHeight;
    long unroundedWidth = ((long) imageWidth * height * percent + divisor - 1) / divisor;
    return Math.max(minWidth, (unroundedWidth + widthStep - 1) / widthStep * widthStep);
  }

  /**
   * Returns the input width for an image: scaled by {@code stretch_percent} where that fits, and
   * rounded up. For a fixed-width export it need not be the width of a signature.
   *
   * @throws CrnnException if the image's aspect ratio exceeds the model's maximum
   */
  public int getInputWidth(int imageWidth, int imageHeight) {
    int maxWidth = getMaxWidth();
    if (computeScaledWidth(imageWidth, imageHeight, 100) > maxWidth) {
      throw new CrnnException(
          "the image is "
              + imageWidth
              + "x"
              + imageHeight
              + ", and a line may be at most "
              + maxWidth / height
              + " times as wide as it is high");
    }
    return (int) Math.min(computeScaledWidth(imageWidth, imageHeight, stretchPercent), maxWidth);
  }

  /** Returns the first fixed width that is at least {@code width}, or {@code width} if none is. */
  int getTensorWidth(int width) {
    for (int fixedWidth : fixedWidths) {
      if (fixedWidth >= width) {
        return fixedWidth;
      }
    }
    return width;
  }
}

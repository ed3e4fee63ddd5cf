package crnntf.core;

import java.util.Arrays;

/** The model's output for one line: natural-log probabilities of shape (frames, classes). */
public final class LogProbMatrix {
  static final int BLANK = 0;

  final int frameCount;
  final int classCount;
  private final float[] values;
  private double[] blankOverrides;

  LogProbMatrix(float[] values, int frameCount, int classCount) {
    this.values = values;
    this.frameCount = frameCount;
    this.classCount = classCount;
  }

  /** Returns the classes that a CTC path spells: repeats are merged, and blanks removed. */
  static int[] collapsePath(int[] path) {
    int[] classIndices = new int[path.length];
    int length = 0;
    for (int frame = 0; frame < path.length; frame++) {
      if (path[frame] != BLANK && (frame == 0 || path[frame] != path[frame - 1])) {
        classIndices[length++] = path[frame];
      }
    }
    return Arrays.copyOf(classIndices, length);
  }

  /** Returns the log-probability of a path that has one class for each frame. */
  double sumPath(int[] path) {
    double sum = 0;
    for (int frame = 0; frame < frameCount; frame++) {
      sum += getLogProb(frame, path[frame]);
    }
    return sum;
  }

  /** Returns the mean probability of the best class over the non-blank frames, or 0 if none. */
  public double computeCertainty() {
    int[] argmaxIndices = findArgmaxIndices();
    double sum = 0;
    int count = 0;
    for (int frame = 0; frame < frameCount; frame++) {
      if (argmaxIndices[frame] != BLANK) {
        sum += getProbability(frame, argmaxIndices[frame]);
        count++;
      }
    }
    return count == 0 ? 0 : sum / count;
  }

  LogProbMatrix copy() {
    return new LogProbMatrix(
        Arrays.copyOf(values, frameCount * classCount), frameCount, classCount);
  }

  /** Returns a copy with {@code bias} added to the logit of one class, and normalized again. */
  LogProbMatrix withClassBias(int classIndex, double bias) {
    LogProbMatrix biased = copy();
    for (int frame = 0, start = 0; frame < frameCount; frame++, start += classCount) {
      float logSum = (float) Math.log1p(Math.expm1(bias) * getProbability(frame, classIndex));
      for (int offset = start; offset < start + classCount; offset++) {
        biased.values[offset] -= logSum;
      }
      biased.values[start + classIndex] += (float) bias;
    }
    return biased;
  }

  /** Returns a view for the search and the lattice, with each frame's blank replaced. */
  LogProbMatrix withBlanks(double[] blankLogProbs) {
    LogProbMatrix view = new LogProbMatrix(values, frameCount, classCount);
    view.blankOverrides = blankLogProbs;
    return view;
  }

  double getLogProb(int frame, int classIndex) {
    return classIndex == BLANK && blankOverrides != null
        ? blankOverrides[frame]
        : values[frame * classCount + classIndex];
  }

  double getProbability(int frame, int classIndex) {
    return Math.exp(getLogProb(frame, classIndex));
  }

  /** Returns the most probable class of each frame. Ties go to the lowest index. */
  int[] findArgmaxIndices() {
    int[] argmaxIndices = new int[frameCount];
    for (int frame = 0, start = 0; frame < frameCount; frame++, start += classCount) {
      int argmax = start;
      float maxLogProb = values[start];
      // Probabilities sum to 1, so a class above 0.5 (usually the blank) is the maximum.
      for (int offset = start + 1; offset < start + classCount && maxLogProb < -0.5f; offset++) {
        if (values[offset] > maxLogProb) {
          maxLogProb = values[offset];
          argmax = offset;
        }
      }
      // Half precision on a GPU can overflow.
      if (Float.isNaN(maxLogProb) || Float.isInfinite(maxLogProb)) {
        throw new CrnnException("the model output is " + maxLogProb + " in frame " + frame);
      }
      argmaxIndices[frame] = argmax - start;
    }
    return argmaxIndices;
  }
}

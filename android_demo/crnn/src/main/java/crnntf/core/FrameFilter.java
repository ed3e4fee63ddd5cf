package crnntf.core;

import static crnntf.core.LogProbMatrix.BLANK;

import java.util.Arrays;

/**
 * Limits what a constraint may change in a model's output: ambiguous frames, look-alike characters
 * and separators. docs/reference/decoder-tables.md has the rules, and frame_filter.py matches.
 */
final class FrameFilter {
  private static final String[] CONFUSABLE_GROUPS =
      "0OoQD 1Il| 2Zz 5Ss 6G 8B Cc Vv Ww Xx '\u2019\u2018 \"\u201c\u201d -\u2013\u2014".split(" ");
  private static final double FRAME_TOLERANCE_FRACTION = 0.2;
  private static final String DECIMAL_MARKS = ".,";
  private static final double DECIMAL_MARK_TOLERANCE_FRACTION = 0.1;
  private static final double ACCEPTED_SEPARATOR_WEIGHT = 0.2;

  private final int[] symbols;
  private final double tolerance;
  private final int[] groupIds;
  private final int[] separatorClasses;
  private final double[] separatorLogWeights;
  private float[] buffer = new float[0];

  FrameFilter(int[] symbols, Automaton constraint, String separators, double tolerance) {
    this.symbols = symbols;
    this.tolerance = tolerance;
    groupIds = new int[symbols.length];
    for (int classIndex = 0; classIndex < symbols.length; classIndex++) {
      groupIds[classIndex] = ~classIndex;
      for (int group = 0; group < CONFUSABLE_GROUPS.length; group++) {
        if (CONFUSABLE_GROUPS[group].indexOf(symbols[classIndex]) >= 0) {
          groupIds[classIndex] = group;
        }
      }
    }
    int[] classes = new int[symbols.length];
    separatorLogWeights = new double[symbols.length];
    int count = 0;
    for (int classIndex = 1; classIndex < symbols.length; classIndex++) {
      if (isSpace(symbols[classIndex]) || separators.indexOf(symbols[classIndex]) >= 0) {
        boolean isAccepted = constraint.usesClass(classIndex);
        separatorLogWeights[count] = isAccepted ? Math.log(ACCEPTED_SEPARATOR_WEIGHT) : 0;
        classes[count++] = classIndex;
      }
    }
    separatorClasses = Arrays.copyOf(classes, count);
  }

  /**
   * Returns {@code logProbs} without the classes that each frame rules out, and with separators
   * droppable. The result is valid until the next call.
   */
  LogProbMatrix prepareSearch(LogProbMatrix logProbs, int[] argmaxIndices) {
    int size = logProbs.frameCount * logProbs.classCount;
    buffer = buffer.length < size ? new float[size] : buffer;
    double[] blanks = new double[logProbs.frameCount];
    for (int frame = 0, offset = 0; frame < logProbs.frameCount; frame++) {
      int argmax = argmaxIndices[frame];
      double maximum = logProbs.getLogProb(frame, argmax);
      double floor = maximum - tolerance * FRAME_TOLERANCE_FRACTION;
      for (int classIndex = 0; classIndex < logProbs.classCount; classIndex++) {
        double logProb = logProbs.getLogProb(frame, classIndex);
        boolean isKept = logProb >= floor || groupIds[classIndex] == groupIds[argmax];
        buffer[offset++] = isKept ? (float) logProb : Float.NEGATIVE_INFINITY;
      }
      boolean isDecimalMark = DECIMAL_MARKS.indexOf(symbols[argmax]) >= 0;
      double dropFloor =
          isDecimalMark ? maximum - tolerance * DECIMAL_MARK_TOLERANCE_FRACTION : floor;
      double blank = logProbs.getLogProb(frame, BLANK);
      blanks[frame] = blank >= dropFloor ? blank : Double.NEGATIVE_INFINITY;
      for (int i = 0; i < separatorClasses.length; i++) {
        double separator = logProbs.getLogProb(frame, separatorClasses[i]);
        if (separator >= dropFloor) {
          blanks[frame] = addLogProbs(blanks[frame], separator + separatorLogWeights[i]);
        }
      }
    }
    return new LogProbMatrix(buffer, logProbs.frameCount, logProbs.classCount).withBlanks(blanks);
  }

  /** Returns {@code logProbs} with the separators that are not in the text counted as blanks. */
  LogProbMatrix mergeSeparators(LogProbMatrix logProbs, int[] classIndices) {
    double[] blanks = new double[logProbs.frameCount];
    boolean[] isInText = new boolean[symbols.length];
    for (int classIndex : classIndices) {
      isInText[classIndex] = true;
    }
    for (int frame = 0; frame < blanks.length; frame++) {
      blanks[frame] = logProbs.getLogProb(frame, BLANK);
      for (int separator : separatorClasses) {
        if (!isInText[separator]) {
          blanks[frame] = addLogProbs(blanks[frame], logProbs.getLogProb(frame, separator));
        }
      }
    }
    return logProbs.withBlanks(blanks);
  }

  private static boolean isSpace(int codePoint) {
    return Character.isBmpCodePoint(codePoint) && UnicodeText.isSpace((char) codePoint);
  }

  private static double addLogProbs(double first, double second) {
    double larger = Math.max(first, second);
    double smaller = Math.min(first, second);
    return smaller == Double.NEGATIVE_INFINITY
        ? larger
        : larger + Math.log1p(Math.exp(smaller - larger));
  }
}

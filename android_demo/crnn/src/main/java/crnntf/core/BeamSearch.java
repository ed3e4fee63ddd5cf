package crnntf.core;

import static crnntf.core.LogProbMatrix.BLANK;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * CTC prefix beam search, as specified in docs/reference/decoder-tables.md. Floating-point
 * operations are in the order given there, so that ties break as in Python.
 */
final class BeamSearch {
  private static final int MAX_CELLS = 2_000_000;
  // Prevents rounding error from pruning a candidate that would tie.
  private static final double PRUNING_SLACK = 1.000001;

  private final int beamWidth;
  private final Automaton constraint;
  private final LanguageModel lm;
  private final boolean mergePaths;
  private final double lengthPenalty;
  private final double lmWeight;
  private final double insertionBonus;
  private final double maxFactor;

  private Entry[] beam;
  private int beamSize;
  private Entry[] candidates;
  private int candidateCount;
  private double minRatio;

  BeamSearch(int beamWidth, Automaton constraint, LanguageModel lm, JsonSettings settings) {
    this.beamWidth = beamWidth;
    this.constraint = constraint;
    this.lm = lm;
    mergePaths = settings.json.optBoolean("merge_paths", true);
    lengthPenalty = settings.getNumber("length_penalty", 0, 0, 10);
    lmWeight = lm == null ? 0 : settings.getNumber("lm_weight", 0.4, 0, 10);
    insertionBonus = lm == null ? 0 : settings.getNumber("insertion_bonus", 1, -20, 20);
    maxFactor = Math.exp(insertionBonus) * PRUNING_SLACK;
    beam = new Entry[beamWidth];
    candidates = new Entry[beamWidth];
    for (int i = 0; i < beamWidth; i++) {
      beam[i] = new Entry();
      candidates[i] = new Entry();
    }
  }

  /**
   * Returns the accepted prefixes, best first. Prefixes that fall {@code margin} nats below the
   * best are pruned.
   */
  List<Result> run(LogProbMatrix logProbs, int[] argmaxIndices, double margin) {
    if ((long) logProbs.frameCount * beamWidth > MAX_CELLS) {
      throw new CrnnException(
          String.format(
              Locale.ROOT,
              "frame count %d times beam_width %d exceeds %d; pack a smaller beam_width",
              logProbs.frameCount,
              beamWidth,
              MAX_CELLS));
    }
    minRatio = Math.exp(-margin);
    beam[0].prefix = new Prefix(null, BLANK);
    beam[0].prefix.entry = beam[0];
    beam[0].pBlank = 1;
    beam[0].pSymbol = 0;
    beamSize = 1;
    double logScale = 0;
    for (int frame = 0; frame < logProbs.frameCount && beamSize > 0; frame++) {
      candidateCount = 0;
      addUnextendedCandidates(logProbs, frame);
      // The argmax class goes first, because it raises the cutoff above most other classes.
      addExtendedCandidates(logProbs, frame, argmaxIndices[frame]);
      double minLogProb = Math.log(getCutoff() / maxFactor);
      for (int classIndex = 0; classIndex < logProbs.classCount; classIndex++) {
        if (logProbs.getLogProb(frame, classIndex) >= minLogProb
            && classIndex != argmaxIndices[frame]) {
          addExtendedCandidates(logProbs, frame, classIndex);
        }
      }
      logScale += Math.log(advanceBeam());
    }
    return collectResults(logScale);
  }

  private void addUnextendedCandidates(LogProbMatrix logProbs, int frame) {
    double blankProbability = logProbs.getProbability(frame, BLANK);
    for (int beamIndex = 0; beamIndex < beamSize; beamIndex++) {
      Entry entry = beam[beamIndex];
      Prefix prefix = entry.prefix;
      double repeatProbability = entry.pSymbol;
      if (mergePaths && prefix.parent != null && prefix.parent.entry != null) {
        repeatProbability +=
            prefix.parent.entry.getExtensionProbability(prefix.lastClass) * prefix.factor;
      }
      double pSymbol =
          repeatProbability > 0
              ? repeatProbability * logProbs.getProbability(frame, prefix.lastClass)
              : 0;
      if (!mergePaths) {
        addCandidate(beamIndex, prefix.lastClass, false, 0, pSymbol);
      }
      addCandidate(
          beamIndex,
          BLANK,
          false,
          entry.getProbability() * blankProbability,
          mergePaths ? pSymbol : 0);
    }
  }

  private void addExtendedCandidates(LogProbMatrix logProbs, int frame, int classIndex) {
    if (classIndex == BLANK) {
      return;
    }
    double probability = logProbs.getProbability(frame, classIndex);
    for (int beamIndex = 0; beamIndex < beamSize; beamIndex++) {
      Entry entry = beam[beamIndex];
      if (entry.getProbability() * maxFactor * probability < getCutoff()) {
        return;
      }
      if (constraint != null
          && constraint.getNextState(entry.prefix.state, classIndex) == TransitionTable.NONE) {
        continue;
      }
      Prefix child = entry.prefix.findChild(classIndex);
      if (child == null || !mergePaths || child.entry == null) {
        double factor =
            child == null ? Math.exp(computeLogFactor(entry.prefix, classIndex)) : child.factor;
        addCandidate(
            beamIndex,
            classIndex,
            true,
            0,
            entry.getExtensionProbability(classIndex) * factor * probability);
      }
    }
  }

  /** Inserts a candidate ordered by score, then by key. If the list is full, evicts the last. */
  private void addCandidate(
      int beamIndex, int classIndex, boolean isExtended, double pBlank, double pSymbol) {
    double score = pBlank + pSymbol;
    long key = (long) beamIndex << 32 | classIndex;
    if (!(score > 0)
        || (candidateCount == beamWidth && !candidates[beamWidth - 1].ranksBelow(score, key))) {
      return;
    }
    candidateCount = Math.min(candidateCount + 1, beamWidth);
    int index = candidateCount - 1;
    Entry entry = candidates[index];
    for (; index > 0 && candidates[index - 1].ranksBelow(score, key); index--) {
      candidates[index] = candidates[index - 1];
    }
    candidates[index] = entry;
    entry.prefix = beam[beamIndex].prefix;
    entry.key = key;
    entry.isExtended = isExtended;
    entry.pBlank = pBlank;
    entry.pSymbol = pSymbol;
  }

  /** Returns the probability below which a candidate is pruned in this frame. */
  private double getCutoff() {
    double worstProbability =
        candidateCount == beamWidth ? candidates[beamWidth - 1].getProbability() : 0;
    return candidateCount == 0
        ? 0
        : Math.max(candidates[0].getProbability() * minRatio, worstProbability);
  }

  /** Replaces the beam with the remaining candidates, normalized. Returns the normalizer. */
  private double advanceBeam() {
    for (int beamIndex = 0; beamIndex < beamSize; beamIndex++) {
      beam[beamIndex].prefix.entry = null;
    }
    double maxProbability = candidates[0].getProbability();
    for (beamSize = 0;
        beamSize < candidateCount
            && candidates[beamSize].getProbability() >= maxProbability * minRatio;
        beamSize++) {
      Entry entry = candidates[beamSize];
      if (entry.isExtended) {
        Prefix child = entry.prefix.findChild((int) entry.key);
        entry.prefix = child == null ? new Prefix(entry.prefix, (int) entry.key) : child;
      }
      entry.prefix.entry = entry;
      entry.pBlank /= maxProbability;
      entry.pSymbol /= maxProbability;
    }
    Entry[] previousBeam = beam;
    beam = candidates;
    candidates = previousBeam;
    return maxProbability;
  }

  private List<Result> collectResults(double logScale) {
    Map<Prefix, Double> probabilities = new LinkedHashMap<>();
    for (int beamIndex = 0; beamIndex < beamSize; beamIndex++) {
      Prefix prefix = beam[beamIndex].prefix;
      if (constraint == null || constraint.accepts(prefix.state)) {
        probabilities.put(
            prefix, probabilities.getOrDefault(prefix, 0.0) + beam[beamIndex].getProbability());
      }
    }
    List<Result> results = new ArrayList<>();
    for (Prefix prefix : probabilities.keySet()) {
      double logProbability = Math.log(probabilities.get(prefix)) + logScale;
      double endScore = lm == null ? 0 : lmWeight * lm.getLogProb(prefix.context, BLANK);
      double score =
          (logProbability + endScore) / Math.pow(Math.max(1, prefix.length), lengthPenalty);
      results.add(new Result(prefix, logProbability - prefix.logFactorSum, score));
    }
    Collections.sort(results);
    return results;
  }

  private double computeLogFactor(Prefix prefix, int classIndex) {
    return lm == null ? 0 : lmWeight * lm.getLogProb(prefix.context, classIndex) + insertionBonus;
  }

  /** A node of the prefix trie. A prefix that leaves the beam and re-enters it is the same node. */
  private final class Prefix {
    final Prefix parent;
    final int lastClass;
    int length;
    int state;
    int context;
    double factor;
    double logFactorSum;
    Prefix firstChild;
    Prefix nextSibling;

    /** The beam entry of this prefix, or null if it is not in the beam. */
    Entry entry;

    Prefix(Prefix parent, int lastClass) {
      this.parent = parent;
      this.lastClass = lastClass;
      if (parent == null) {
        context = lm == null ? 0 : lm.startContext;
        return;
      }
      length = parent.length + 1;
      state = constraint == null ? 0 : constraint.getNextState(parent.state, lastClass);
      context = lm == null ? 0 : lm.getNextContext(parent.context, lastClass);
      double logFactor = computeLogFactor(parent, lastClass);
      factor = Math.exp(logFactor);
      logFactorSum = parent.logFactorSum + logFactor;
      nextSibling = parent.firstChild;
      parent.firstChild = this;
    }

    Prefix findChild(int classIndex) {
      Prefix child = firstChild;
      while (child != null && child.lastClass != classIndex) {
        child = child.nextSibling;
      }
      return child;
    }
  }

  /**
   * The probabilities of a prefix's paths that end in a blank and in its last symbol. In a
   * candidate with {@code isExtended}, {@code prefix} is still the parent.
   */
  private static final class Entry {
    Prefix prefix;
    double pBlank;
    double pSymbol;
    long key;
    boolean isExtended;

    double getProbability() {
      return pBlank + pSymbol;
    }

    /**
     * Returns the probability of the paths that {@code classIndex} extends. A repeated symbol
     * requires a preceding blank.
     */
    double getExtensionProbability(int classIndex) {
      return classIndex == prefix.lastClass ? pBlank : getProbability();
    }

    boolean ranksBelow(double score, long otherKey) {
      return getProbability() < score || (getProbability() == score && key > otherKey);
    }
  }

  static final class Result implements Comparable<Result> {
    final double logProb;
    final double score;
    private final Prefix prefix;

    private Result(Prefix prefix, double logProb, double score) {
      this.prefix = prefix;
      this.logProb = logProb;
      this.score = score;
    }

    int[] getClassIndices() {
      int[] classIndices = new int[prefix.length];
      for (Prefix node = prefix; node.parent != null; node = node.parent) {
        classIndices[node.length - 1] = node.lastClass;
      }
      return classIndices;
    }

    @Override
    public int compareTo(Result other) {
      return score == other.score ? 0 : Double.compare(other.score, score);
    }
  }
}

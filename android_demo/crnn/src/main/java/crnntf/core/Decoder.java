package crnntf.core;

import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.List;

/**
 * Decodes log-probabilities with the search settings, constraint and language model stored in the
 * model file.
 */
final class Decoder {
  private static final String SETTINGS = "settings.json";
  private static final String CONSTRAINT = "constraint.bin";
  private static final String CHECK = "check.bin";
  private static final String SEPARATORS = "separators.txt";
  private static final String LM = "lm.bin";
  private static final String CALIBRATION = "decoder/calibration.json";
  private static final String LM_CALIBRATION = "lm-calibration.json";
  private static final int DEFAULT_BEAM_WIDTH = 10;
  private static final int MIN_BEAM_THRESHOLD = 10;
  // A narrow beam can fill with prefixes that never reach an accepting state, so retry wider.
  private static final int FALLBACK_BEAM_WIDTH = 300;

  private final ModelFile model;
  private final String prefix;
  private final Automaton constraint;
  private final FrameFilter frameFilter;
  private final BeamSearch unconstrainedSearch;
  private final Automaton logicalOrderCheck;
  private final BeamSearch search;
  private final BeamSearch fallbackSearch;
  private final Calibration calibration;
  private final HomoglyphResolver homoglyphs;
  private final double beamThreshold;
  private final double tolerance;
  private final boolean needsReordering;

  /** Loads the decoder {@code name}, or the default decoder if that is null. */
  Decoder(ModelFile model, String name) {
    if (name != null && !model.getDecoderNames().contains(name)) {
      throw new CrnnException(
          "the model has no decoder named " + name + "; it has " + model.getDecoderNames());
    }
    this.model = model;
    prefix = name == null ? "decoder/" : "decoder/named/" + name + "/";
    constraint =
        hasDecoderAttachment(CONSTRAINT) ? new Automaton(prefix + CONSTRAINT, model) : null;
    logicalOrderCheck =
        hasDecoderAttachment(CONSTRAINT) && hasDecoderAttachment(CHECK)
            ? new Automaton(prefix + CHECK, model)
            : null;
    LanguageModel lm = hasDecoderAttachment(LM) ? new LanguageModel(prefix + LM, model) : null;
    boolean useLmCalibration =
        lm != null && constraint == null && hasDecoderAttachment(LM_CALIBRATION);
    calibration =
        new Calibration(parseAttachment(useLmCalibration ? prefix + LM_CALIBRATION : CALIBRATION));
    JsonSettings settings = parseAttachment(prefix + SETTINGS);
    boolean hasConstraintOrLm = constraint != null || lm != null;
    int beamWidth = getBeamWidth(settings, hasConstraintOrLm);
    search = constraint == null ? null : new BeamSearch(beamWidth, constraint, lm, settings);
    int unconstrainedWidth = getBeamWidth(settings, lm != null);
    boolean isGreedy = lm == null && unconstrainedWidth == 1;
    unconstrainedSearch = isGreedy ? null : new BeamSearch(unconstrainedWidth, null, lm, settings);
    boolean needsFallback = constraint != null && beamWidth < FALLBACK_BEAM_WIDTH;
    fallbackSearch =
        needsFallback ? new BeamSearch(FALLBACK_BEAM_WIDTH, constraint, lm, settings) : null;
    beamThreshold = Math.max(MIN_BEAM_THRESHOLD, beamWidth);
    tolerance = settings.getNumber("tolerance", 20, 0, 1e6);
    homoglyphs = new HomoglyphResolver(model.symbols);
    byte[] separatorBytes = model.attachments.getOrDefault(prefix + SEPARATORS, new byte[0]);
    String separators = new String(separatorBytes, StandardCharsets.UTF_8);
    frameFilter =
        constraint == null
            ? null
            : new FrameFilter(model.symbols, constraint, separators, tolerance);
    needsReordering = model.rightToLeft || BidiText.containsRightToLeft(model.symbols);
  }

  Reading decode(LogProbMatrix logProbs, int imageWidth) {
    int[] argmaxIndices = logProbs.findArgmaxIndices();
    if (constraint == null) {
      return decodeUnconstrained(logProbs, argmaxIndices, imageWidth);
    }
    List<BeamSearch.Result> results = runConstrainedSearch(logProbs, argmaxIndices);
    if (results.isEmpty()) {
      return new Reading(decodeUnconstrained(logProbs, argmaxIndices, imageWidth));
    }
    int[] classIndices = results.get(0).getClassIndices();
    LogProbMatrix merged = frameFilter.mergeSeparators(logProbs, classIndices);
    return createReading(merged, classIndices, computeBeamPosterior(results), imageWidth);
  }

  /** Adds {@code bias} to the logit of the space, unless a constraint decides where it belongs. */
  LogProbMatrix addSpaceBias(LogProbMatrix logProbs, double bias) {
    if (bias == 0 || constraint != null) {
      return logProbs;
    }
    for (int index = 0; index < model.symbols.length; index++) {
      if (model.symbols[index] == ' ') {
        return logProbs.withClassBias(index, bias);
      }
    }
    return logProbs;
  }

  private Reading decodeUnconstrained(LogProbMatrix logProbs, int[] argmaxIndices, int imageWidth) {
    if (unconstrainedSearch == null) {
      return createReading(logProbs, LogProbMatrix.collapsePath(argmaxIndices), 1, imageWidth);
    }
    List<BeamSearch.Result> results =
        unconstrainedSearch.run(logProbs, argmaxIndices, beamThreshold);
    int[] classIndices = results.get(0).getClassIndices();
    return createReading(logProbs, classIndices, computeBeamPosterior(results), imageWidth);
  }

  private static int getBeamWidth(JsonSettings settings, boolean hasConstraintOrLm) {
    return (int)
        settings.getNumber("beam_width", hasConstraintOrLm ? DEFAULT_BEAM_WIDTH : 1, 1, 10_000);
  }

  private static double computeBeamPosterior(List<BeamSearch.Result> results) {
    double scoreSum = 0;
    for (BeamSearch.Result result : results) {
      scoreSum += Math.exp(result.score - results.get(0).score);
    }
    return 1 / scoreSum;
  }

  private Reading createReading(
      LogProbMatrix logProbs, int[] classIndices, double beamPosterior, int imageWidth) {
    double pixelsPerFrame = (double) imageWidth / logProbs.frameCount;
    CtcLattice lattice = new CtcLattice(logProbs, classIndices);
    BidiText text = toBidiText(classIndices);
    if (constraint == null) {
      homoglyphs.unifyScripts(text.codePoints);
    }
    return new Reading(text, lattice, calibration, beamPosterior, pixelsPerFrame);
  }

  /** Returns the result for a blank image. */
  Reading decodeBlank() {
    Reading blank = new Reading(null);
    boolean fits = constraint == null || (constraint.accepts(0) && acceptsLogicalOrder(new int[0]));
    return fits ? blank : new Reading(blank);
  }

  /**
   * Returns the results best first, or none if no text satisfies the constraint within the
   * tolerance.
   */
  private List<BeamSearch.Result> runConstrainedSearch(LogProbMatrix output, int[] argmaxIndices) {
    LogProbMatrix logProbs = frameFilter.prepareSearch(output, argmaxIndices);
    List<BeamSearch.Result> results =
        filterByLogicalOrder(search.run(logProbs, argmaxIndices, beamThreshold));
    double bestPathLogProb = output.sumPath(argmaxIndices);
    if (tolerance > beamThreshold && !hasResultAbove(results, bestPathLogProb - beamThreshold)) {
      results = filterByLogicalOrder(search.run(logProbs, argmaxIndices, tolerance));
    }
    if (fallbackSearch != null && !hasResultAbove(results, bestPathLogProb - tolerance)) {
      results =
          filterByLogicalOrder(
              fallbackSearch.run(logProbs, argmaxIndices, Math.max(beamThreshold, tolerance)));
    }
    return hasResultAbove(results, bestPathLogProb - tolerance) ? results : Collections.emptyList();
  }

  private static boolean hasResultAbove(List<BeamSearch.Result> results, double logProb) {
    return !results.isEmpty() && results.get(0).logProb >= logProb;
  }

  private List<BeamSearch.Result> filterByLogicalOrder(List<BeamSearch.Result> results) {
    for (int i = results.size() - 1; logicalOrderCheck != null && i >= 0; i--) {
      if (!acceptsLogicalOrder(results.get(i).getClassIndices())) {
        results.remove(i);
      }
    }
    return results;
  }

  private boolean acceptsLogicalOrder(int[] classIndices) {
    return logicalOrderCheck == null
        || logicalOrderCheck.accepts(toBidiText(classIndices).codePoints);
  }

  private BidiText toBidiText(int[] classIndices) {
    int[] visual = new int[classIndices.length];
    for (int i = 0; i < classIndices.length; i++) {
      visual[i] = model.symbols[classIndices[i]];
    }
    return needsReordering
        ? BidiText.fromVisualOrder(visual, model.rightToLeft)
        : BidiText.fromUnreordered(visual);
  }

  private boolean hasDecoderAttachment(String attachment) {
    return model.attachments.containsKey(prefix + attachment);
  }

  private JsonSettings parseAttachment(String attachment) {
    return JsonSettings.parse(attachment, model.attachments.get(attachment));
  }
}

package crnntf.android;

import crnntf.core.CrnnException;
import crnntf.core.DetectionEngine;
import crnntf.core.DetectorFile;
import crnntf.core.Engine;
import crnntf.core.ModelFile;
import java.io.File;
import java.io.FileNotFoundException;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Scanner;
import org.tensorflow.lite.DataType;
import org.tensorflow.lite.Delegate;
import org.tensorflow.lite.Interpreter;
import org.tensorflow.lite.gpu.GpuDelegate;

/** An {@link Engine} backed by LiteRT's {@code Interpreter}. No other class depends on LiteRT. */
public final class InterpreterEngine implements Engine {
  private static final String LARGE_PAGES_HINT =
      "16 KB pages need LiteRT 1.4 or later: build the app with Gradle. ";

  // The property lets tests simulate another page size.
  private static final File SMAPS = new File(System.getProperty("crnn.smaps", "/proc/self/smaps"));

  private final ModelFile model;
  private final Delegate delegate;
  private final Interpreter interpreter;
  private int currentWidth;

  private InterpreterEngine(ModelFile model, int threads, Delegate delegate) {
    this.model = model;
    this.delegate = delegate;
    Interpreter.Options options = new Interpreter.Options().setNumThreads(threads);
    if (delegate != null) {
      options.addDelegate(delegate);
    }
    try {
      interpreter = new Interpreter(model.getGraph(), options);
    } catch (IllegalArgumentException | IllegalStateException error) {
      closeDelegate();
      throw wrapRuntimeError(error);
    }
  }

  /** Returns a factory of XNNPACK engines that use {@code threads} threads for each inference. */
  public static Engine.Factory cpu(int threads) {
    checkThreadCount(threads);
    return new Engine.Factory() {
      @Override
      public Engine open(ModelFile model) {
        try {
          return new InterpreterEngine(model, threads, null);
        } catch (LinkageError error) {
          throw wrapLinkageError("LiteRT", error);
        }
      }
    };
  }

  /**
   * Returns a factory of GPU delegate engines, for fixed-width exports. Create, use and close the
   * reader on one thread.
   */
  public static Engine.Factory gpu() {
    return new Engine.Factory() {
      @Override
      public Engine open(ModelFile model) {
        if (!model.geometry.isFixedWidth()) {
          throw new CrnnException(
              "the GPU delegate requires a fixed-width export (`crnn export --widths`)");
        }
        try {
          return new InterpreterEngine(model, 1, new GpuDelegate());
        } catch (LinkageError error) {
          throw wrapLinkageError("the GPU delegate", error);
        }
      }
    };
  }

  /** Returns a factory of XNNPACK engines for the text detector. */
  public static DetectionEngine.Factory detector(int threads) {
    checkThreadCount(threads);
    return new DetectionEngine.Factory() {
      @Override
      public DetectionEngine open(DetectorFile detector) {
        try {
          Interpreter.Options options = new Interpreter.Options().setNumThreads(threads);
          return new DetectionInterpreter(new Interpreter(detector.getGraph(), options));
        } catch (IllegalArgumentException | IllegalStateException error) {
          throw wrapRuntimeError(error);
        } catch (LinkageError error) {
          throw wrapLinkageError("LiteRT", error);
        }
      }
    };
  }

  @Override
  public void run(int width, ByteBuffer pixels, ByteBuffer logProbs) {
    try {
      invoke(width, pixels, logProbs);
    } catch (IllegalArgumentException | IllegalStateException error) {
      throw wrapRuntimeError(error);
    }
  }

  @Override
  public boolean hasUint8Signature(int width) {
    try {
      return interpreter.getInputTensorFromSignature("pixels", "width_" + width).dataType()
          == DataType.UINT8;
    } catch (IllegalArgumentException | IllegalStateException error) {
      throw wrapRuntimeError(error);
    }
  }

  private void invoke(int width, ByteBuffer pixels, ByteBuffer logProbs) {
    if (model.geometry.isFixedWidth()) {
      interpreter.runSignature(
          Collections.singletonMap("pixels", pixels),
          Collections.singletonMap("log_probs", logProbs),
          "width_" + width);
      return;
    }
    if (width != currentWidth) {
      currentWidth = 0;
      interpreter.resizeInput(0, new int[] {1, model.geometry.height, width, 1});
      interpreter.allocateTensors();
      currentWidth = width;
    }
    interpreter.run(pixels, logProbs);
  }

  @Override
  public void close() {
    interpreter.close();
    closeDelegate();
  }

  private static void checkThreadCount(int threads) {
    if (threads < 1) {
      throw new CrnnException("threads must be at least 1, got " + threads);
    }
  }

  private static CrnnException wrapRuntimeError(RuntimeException error) {
    return new CrnnException("LiteRT cannot run the model: " + error.getMessage(), error);
  }

  private static CrnnException wrapLinkageError(String library, LinkageError error) {
    String hint = hasLargePages() ? LARGE_PAGES_HINT : "";
    return new CrnnException(hint + library + " cannot be loaded: " + error.getMessage(), error);
  }

  /** Reads the page size from the kernel, because android.system.Os is absent on a desktop JVM. */
  private static boolean hasLargePages() {
    try (Scanner scanner = new Scanner(SMAPS)) {
      return scanner.findWithinHorizon("KernelPageSize:", 0) != null && scanner.nextInt() > 4;
    } catch (FileNotFoundException error) {
      return false;
    }
  }

  private void closeDelegate() {
    if (delegate != null) {
      delegate.close();
    }
  }

  private static final class DetectionInterpreter implements DetectionEngine {
    private final Interpreter interpreter;

    DetectionInterpreter(Interpreter interpreter) {
      this.interpreter = interpreter;
    }

    @Override
    public void run(int width, int height, ByteBuffer pixels, ByteBuffer maps) {
      try {
        interpreter.resizeInput(0, new int[] {1, height, width, 1});
        interpreter.allocateTensors();
        interpreter.run(pixels, maps);
      } catch (IllegalArgumentException | IllegalStateException error) {
        throw wrapRuntimeError(error);
      }
      if (maps.hasRemaining()) {
        throw new CrnnException(
            "the detector's output has " + maps.position() + " bytes, expected " + maps.capacity());
      }
    }

    @Override
    public void close() {
      interpreter.close();
    }
  }
}

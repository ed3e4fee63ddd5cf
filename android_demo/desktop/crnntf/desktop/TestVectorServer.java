package crnntf.desktop;

import static java.nio.charset.StandardCharsets.UTF_8;

import crnntf.android.InterpreterEngine;
import crnntf.core.CrnnException;
import crnntf.core.DetectorFile;
import crnntf.core.Engine;
import crnntf.core.GrayImage;
import crnntf.core.ModelFile;
import crnntf.core.Reading;
import crnntf.core.ReadingStabilizer;
import crnntf.core.Recognizer;
import crnntf.core.Scores;
import crnntf.page.Page;
import crnntf.page.PageRecognizer;
import crnntf.page.PageVectors;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import org.json.JSONArray;
import org.json.JSONObject;

/**
 * Serves test vectors from tests/support/java_core.py through the library's public API. Requests
 * and responses are JSON Lines, with bytes in base64.
 */
public final class TestVectorServer implements Engine {
  private final GrayImage image = new GrayImage();
  private final ReadingStabilizer stabilizer = new ReadingStabilizer();
  private Recognizer recognizer;
  private PageRecognizer pageRecognizer;
  private JSONObject request;
  private JSONObject response;
  private int firstWidth;

  public static void main(String[] args) throws Exception {
    TestVectorServer server = new TestVectorServer();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PrintStream out = new PrintStream(System.out, true, UTF_8);
    for (String line; (line = in.readLine()) != null; ) {
      out.println(server.handleRequest(new JSONObject(line)));
    }
  }

  private JSONObject handleRequest(JSONObject nextRequest) throws Exception {
    request = nextRequest;
    response = new JSONObject();
    try {
      switch (request.getString("command")) {
        case "open" -> openModel();
        case "read" -> readImage();
        case "open_pages" -> openPageModels();
        case "read_page" -> readPage();
        case "order_lines" -> response.put("blocks", PageVectors.orderLines(request));
        case "extract_lines" ->
            response.put(
                "lines", PageVectors.extractLines(getBytes("maps"), request.getInt("rows")));
        default -> scorePairs();
      }
    } catch (CrnnException error) {
      response.put("error", error.getMessage());
    }
    return response;
  }

  private void openModel() throws Exception {
    Engine.Factory engineFactory =
        switch (request.getString("engine")) {
          case "litert" -> LiteRtEngine::new;
          case "interpreter" -> InterpreterEngine.cpu(request.getInt("threads"));
          case "gpu" -> InterpreterEngine.gpu();
          default -> model -> this;
        };
    if (recognizer != null) {
      recognizer.close();
    }
    stabilizer.reset();
    recognizer =
        new Recognizer(ModelFile.read(new ByteArrayInputStream(getBytes("model"))), engineFactory);
  }

  private void openPageModels() throws Exception {
    ModelFile model = ModelFile.read(new ByteArrayInputStream(getBytes("model")));
    DetectorFile detector = DetectorFile.read(new ByteArrayInputStream(getBytes("detector")));
    if (pageRecognizer != null) {
      pageRecognizer.close();
    }
    pageRecognizer =
        request.getString("engine").equals("litert")
            ? new PageRecognizer(model, LiteRtEngine::new, detector, LiteRtEngine::new)
            : new PageRecognizer(
                model, InterpreterEngine.cpu(1), detector, InterpreterEngine.detector(1));
  }

  private void readPage() throws Exception {
    loadImage();
    long start = System.nanoTime();
    Page page = pageRecognizer.read(image, getDecoderName());
    response.put("nanos", System.nanoTime() - start).put("page", PageVectors.toJson(page));
  }

  private String getDecoderName() throws Exception {
    return request.isNull("decoder") ? null : request.getString("decoder");
  }

  private void loadImage() throws Exception {
    int width = request.getInt("width");
    int height = request.getInt("height");
    if (request.has("argb")) {
      int[] argb = new int[width * height];
      ByteBuffer.wrap(getBytes("argb")).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(argb);
      image.setArgb(
          (top, rowCount, target) ->
              System.arraycopy(argb, top * width, target, 0, rowCount * width),
          width,
          height);
    } else {
      image.setPlane(
          ByteBuffer.wrap(getBytes("plane")),
          request.optInt("stride", width),
          request.optInt("left"),
          request.optInt("top"),
          width,
          height,
          request.optInt("rotation"));
    }
  }

  private void readImage() throws Exception {
    loadImage();
    response.put("inputs", new JSONArray());
    Reading reading = recognizer.read(image, getDecoderName());
    JSONArray nanos = new JSONArray();
    for (Recognizer.Step step : Recognizer.Step.values()) {
      nanos.put(recognizer.getDurationNanos(step));
    }
    response.put("text", reading.text).put("fits", reading.fits).put("nanos", nanos);
    response.put("rotation", reading.rotation());
    if (request.optBoolean("stabilize")) {
      response.put("stable_text", stabilizer.update(reading).text);
    }
    if (request.optBoolean("detail", true)) {
      if (reading.unconstrained != null) {
        JSONArray unconstrained = new JSONArray().put(reading.unconstrained.text);
        response.put("unconstrained", unconstrained.put(reading.unconstrained.confidence()));
      }
      JSONArray chars = new JSONArray();
      for (Reading.Char character : reading.chars()) {
        chars.put(new JSONArray().put(character.text).put(character.confidence).put(character.x));
      }
      response.put("confidence", reading.confidence()).put("chars", chars);
    }
  }

  private void scorePairs() throws Exception {
    Scores scores = new Scores(Scores.Protocol.valueOf(request.getString("protocol")));
    JSONArray pairs = request.getJSONArray("pairs");
    for (int i = 0; i < pairs.length(); i++) {
      scores.add(pairs.getJSONArray(i).getString(0), pairs.getJSONArray(i).getString(1));
    }
    response
        .put("lines", scores.getSampleCount())
        .put("accuracy", scores.getAccuracy())
        .put("cer", scores.getCer());
  }

  /**
   * As the fake engine, echoes its input in the response, and outputs the request's {@code
   * log_probs}. A retry at another width than the request's first gets zeros, which hold no text.
   */
  @Override
  public void run(int width, ByteBuffer pixels, ByteBuffer logProbs) {
    byte[] input = new byte[pixels.capacity()];
    pixels.get(input);
    try {
      if (response.getJSONArray("inputs").length() == 0) {
        firstWidth = width;
      }
      response.getJSONArray("inputs").put(Base64.getEncoder().encodeToString(input));
    } catch (org.json.JSONException error) {
      throw new AssertionError(error);
    }
    logProbs.put(width == firstWidth ? getBytes("log_probs") : new byte[logProbs.remaining()]);
  }

  @Override
  public void close() {}

  private byte[] getBytes(String field) {
    return Base64.getDecoder().decode(request.optString(field));
  }
}

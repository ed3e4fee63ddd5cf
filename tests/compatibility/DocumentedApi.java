import android.content.Context;
import android.graphics.Bitmap;
import android.graphics.Rect;
import crnntf.android.InterpreterEngine;
import crnntf.android.LineReader;
import crnntf.android.PageReader;
import crnntf.core.CrnnException;
import crnntf.core.DetectionEngine;
import crnntf.core.DetectorFile;
import crnntf.core.Engine;
import crnntf.core.ModelFile;
import crnntf.core.Reading;
import crnntf.core.ReadingStabilizer;
import crnntf.page.Line;
import crnntf.page.Page;
import crnntf.page.Word;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;

/** Uses every Java name that the manual shows. It is compiled and never run. */
abstract class DocumentedApi implements Engine, DetectionEngine {
  static String read(Context context, Bitmap bitmap, ByteBuffer buffer, Rect box)
      throws IOException {
    try (LineReader reader = LineReader.fromAsset(context, "model.tflite")) {
      reader.read(bitmap, box);
      reader.read(buffer, 640, box, 90);
      Reading reading = reader.read(bitmap);
      double confidence = reading.confidence();
      double x = reading.chars().get(0).x;
      double charConfidence = reading.chars().get(0).confidence;
      String charText = reading.chars().get(0).text;
      return reading.fits ? reading.text : charText + confidence + charConfidence + x;
    } catch (CrnnException error) {
      return error.getMessage();
    }
  }

  static Reading stabilize(Context context, Bitmap bitmap) throws IOException {
    ReadingStabilizer stabilizer = new ReadingStabilizer();
    stabilizer.reset();
    return stabilizer.update(LineReader.fromPretrained(context).read(bitmap));
  }

  static String readPage(Context context, Bitmap bitmap, ByteBuffer buffer, Rect box)
      throws IOException {
    PageReader.fromAssets(context, "model.tflite", PageReader.PRETRAINED_DETECTOR_ASSET).close();
    try (PageReader reader = PageReader.fromPretrained(context)) {
      reader.read(bitmap, "date");
      reader.read(buffer, 640, box, 90);
      Page page = reader.read(bitmap);
      Line line = page.lines.get(page.blocks.get(0).get(0).size());
      Word word = line.words().get(0);
      double sum = line.confidence() + word.confidence + page.rotation;
      return page.text + line.text + word.text + sum + line.polygon.get(0).x + word.polygon.get(0).y;
    }
  }

  static void open(InputStream stream) throws IOException {
    ModelFile model = ModelFile.read(stream);
    new LineReader(model, InterpreterEngine.cpu(2)).close();
    new LineReader(model, InterpreterEngine.gpu()).close();
    new PageReader(model, DetectorFile.read(stream), 2).close();
  }
}

package crnntf.demo;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotSame;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.Manifest;
import android.app.Activity;
import android.app.AlertDialog;
import android.content.ClipboardManager;
import android.content.Intent;
import android.graphics.Bitmap;
import android.graphics.Canvas;
import android.graphics.ImageFormat;
import android.graphics.RectF;
import android.graphics.SurfaceTexture;
import android.hardware.camera2.CameraCharacteristics;
import android.hardware.camera2.CameraManager;
import android.media.ExifInterface;
import android.net.Uri;
import android.os.Looper;
import android.provider.Settings;
import android.util.Size;
import android.view.MotionEvent;
import android.view.TextureView;
import android.view.View;
import android.widget.TextView;
import crnntf.page.Line;
import crnntf.page.Page;
import crnntf.page.Point;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.time.Duration;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.runner.RunWith;
import org.robolectric.Robolectric;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.android.controller.ActivityController;
import org.robolectric.annotation.Config;
import org.robolectric.shadows.ShadowAlertDialog;
import org.robolectric.shadows.ShadowCameraCharacteristics;
import org.robolectric.shadows.ShadowCameraManager;
import org.robolectric.shadows.StreamConfigurationMapBuilder;

/** Tests the whole app with the real model and runtime. Only the camera is fake. */
@RunWith(RobolectricTestRunner.class)
public class MainActivityTest {
  // Robolectric cannot open a capture session on Android 8.
  private static final int MIN_CAMERA_SHADOW_SDK = 28;

  @Rule public final TemporaryFolder temporaryDirectory = new TemporaryFolder();
  private ActivityController<MainActivity> controller;

  @After
  public void tearDown() {
    controller.close();
    FakeImageReader.latest = null;
  }

  @Test
  public void camera_permissionDenied_showsNoticeAndDoesNotRequestAgain() throws IOException {
    launchActivity();
    assertArrayEquals(
        new String[] {Manifest.permission.CAMERA},
        shadowOf(getActivity()).getLastRequestedPermission().requestedPermissions);
    controller.recreate();
    assertNull(shadowOf(getActivity()).getLastRequestedPermission());
    assertTrue(getNoticeText().contains("not allowed"));
    saveScreenshot("denied");

    click(R.id.notice_button);
    Intent startedIntent = shadowOf(getActivity()).getNextStartedActivity();
    assertEquals(Settings.ACTION_APPLICATION_DETAILS_SETTINGS, startedIntent.getAction());
    controller.pause();
    addPermittedCamera(90);
    controller.resume();
    assertNull(getNoticeText());
  }

  @Test
  public void photo_picked_isReadOnWorkerThreadAndCanBeCopied() throws IOException {
    launchActivity();
    shadowOf(getActivity().worker.handler.getLooper()).pause();
    click(R.id.photo);
    returnPickedFile(saveJpeg(TestImages.renderPage(600, 800)));
    shadowOf(Looper.getMainLooper()).idle();
    assertEquals("", getText(R.id.text));
    idleLoopers();

    assertEquals(TestImages.MIDDLE_TEXT, getText(R.id.text));
    assertTrue(
        getText(R.id.details),
        getText(R.id.details).matches("\\d+% confidence · [\\d.]+ ms · built-in model"));
    assertNull(getNoticeText());
    saveScreenshot("photo");
    click(R.id.copy);
    ClipboardManager clipboard = getActivity().getSystemService(ClipboardManager.class);
    assertEquals(
        TestImages.MIDDLE_TEXT, clipboard.getPrimaryClip().getItemAt(0).getText().toString());
  }

  @Test
  public void pageMode_photo_outlinesAndReadsAllLinesUntilModeChanges() throws IOException {
    launchInPageMode();
    pickPhoto(saveJpeg(TestImages.renderPage(600, 800)));
    assertPageIsShown();
    saveScreenshot("page");
    click(R.id.copy);
    ClipboardManager clipboard = getActivity().getSystemService(ClipboardManager.class);
    assertEquals(
        getText(R.id.page_text), clipboard.getPrimaryClip().getItemAt(0).getText().toString());

    click(R.id.mode);
    idleLoopers();
    assertEquals(TestImages.MIDDLE_TEXT, getText(R.id.text));
    assertTrue(measureOutlineBounds().isEmpty());
    click(R.id.mode);
    idleLoopers();
    assertPageIsShown();
    selectModel(new File(System.getProperty("crnn.digits")));
    assertEquals("", getText(R.id.page_text));
    assertTrue(getText(R.id.details), getText(R.id.details).matches("0 lines .* your model"));
  }

  @Test
  @Config(minSdk = MIN_CAMERA_SHADOW_SDK)
  public void pageMode_rotatedCameraFrame_outlinesAndReadsAllLines() {
    addPermittedCamera(90);
    launchInPageMode();
    provideSurface();
    deliverFrame(TestImages.transform(TestImages.renderPage(960, 1280), -90, false));
    assertPageIsShown();
  }

  @Test
  public void cropBox_dragged_updatesTextAndSurvivesRotation() throws IOException {
    launchActivity();
    pickPhoto(saveJpeg(TestImages.renderPage(600, 800)));
    RectF bounds = getCropBox().getBoxBounds();
    drag(bounds.centerX(), bounds.centerY(), 0, -2.5f * bounds.height());
    assertEquals(TestImages.TOP_TEXT, getText(R.id.text));
    bounds = getCropBox().getBoxBounds();
    drag(bounds.right, bounds.centerY(), -0.35f * bounds.width(), 0);
    assertEquals("another", getText(R.id.text));

    MainActivity before = getActivity();
    RuntimeEnvironment.setQualifiers("+land");
    controller.configurationChange().visible();
    idleLoopers();
    assertNotSame(before, getActivity());
    assertEquals("another", getText(R.id.text));
    saveScreenshot("landscape");

    drag(0, 0, 9999, 9999);
    assertEquals(1, getCropBox().getBox().bottom, 1e-6);
    assertEquals("", getText(R.id.text));
    assertFalse(getActivity().findViewById(R.id.copy).isEnabled());
  }

  @Test
  public void photo_anyExifOrientation_yieldsSameText() throws IOException {
    launchActivity();
    // By EXIF orientation: the flip, then the rotation, from upright to stored pixels.
    int[] rotations = {0, 0, 180, 180, 270, 270, 90, 90};
    boolean[] flips = {false, true, false, true, true, false, true, false};
    for (int i = 0; i < rotations.length; i++) {
      File file =
          saveJpeg(TestImages.transform(TestImages.renderPage(600, 800), rotations[i], flips[i]));
      ExifInterface exif = new ExifInterface(file.getPath());
      exif.setAttribute(ExifInterface.TAG_ORIENTATION, String.valueOf(i + 1));
      exif.saveAttributes();
      getActivity().<TextView>findViewById(R.id.text).setText("");
      pickPhoto(file);
      assertEquals("orientation " + (i + 1), TestImages.MIDDLE_TEXT, getText(R.id.text));
    }
  }

  @Test
  public void customModel_invalidFileOrRecreation_staysSelected() throws IOException {
    launchActivity();
    pickPhoto(saveJpeg(TestImages.renderPage(600, 800)));
    selectModel(new File(System.getProperty("crnn.digits")));
    assertTrue(getText(R.id.details), getText(R.id.details).contains("constraint"));

    File invalidFile = temporaryDirectory.newFile();
    Files.write(invalidFile.toPath(), "neither a model nor an image".getBytes());
    selectModel(invalidFile);
    assertEquals("That model cannot be used: the file is not a .tflite model", getDialogMessage());
    pickPhoto(invalidFile);
    assertTrue(getDialogMessage(), getDialogMessage().startsWith("That image cannot be opened"));
    controller.recreate();
    idleLoopers();
    assertTrue(getText(R.id.details), getText(R.id.details).contains("constraint"));

    selectModel(null);
    assertEquals(TestImages.MIDDLE_TEXT, getText(R.id.text));
  }

  @Test
  @Config(minSdk = MIN_CAMERA_SHADOW_SDK)
  public void camera_resumedThenPaused_readsFramesThenCloses() {
    addPermittedCamera(90);
    launchActivity();
    provideSurface();
    FakeImageReader imageReader = FakeImageReader.latest;
    deliverFrame(TestImages.transform(TestImages.renderPage(960, 1280), -90, false));
    assertEquals(TestImages.MIDDLE_TEXT, getText(R.id.text));
    RectF bounds = getCropBox().getBoxBounds();
    drag(bounds.centerX(), bounds.centerY(), 0, -2.5f * bounds.height());
    deliverFrame(TestImages.transform(TestImages.renderPage(960, 1280), -90, false));
    assertEquals(TestImages.TOP_TEXT, getText(R.id.text));
    Bitmap blankFrame = Bitmap.createBitmap(1280, 960, Bitmap.Config.ARGB_8888);
    deliverFrame(blankFrame);
    assertEquals("one outlier frame is ignored", TestImages.TOP_TEXT, getText(R.id.text));
    deliverFrame(blankFrame);
    assertEquals("", getText(R.id.text));
    assertEquals(0, imageReader.openFrameCount);

    controller.pause();
    idleLoopers();
    assertTrue(imageReader.closed);
    controller.resume();
    idleLoopers();
    assertFalse(FakeImageReader.latest.closed);
  }

  @Test
  @Config(minSdk = MIN_CAMERA_SHADOW_SDK, qualifiers = "+land")
  public void camera_rotatedDisplay_readsUprightFrames() {
    addPermittedCamera(270);
    launchActivity();
    assertEquals(1, getActivity().getWindowManager().getDefaultDisplay().getRotation());
    provideSurface();
    RectF bounds = getCropBox().getBoxBounds();
    drag(bounds.centerX(), bounds.centerY(), 0, -2.5f * bounds.height());
    deliverFrame(TestImages.transform(TestImages.renderPage(1280, 960), 180, false));
    assertEquals(TestImages.TOP_TEXT, getText(R.id.text));

    // After a counterclockwise rotation, the natural top left corner is at the bottom left.
    TextureView preview = getActivity().findViewById(R.id.preview);
    float[] corners = {0, 0, preview.getWidth(), preview.getHeight()};
    preview.getTransform(null).mapPoints(corners);
    RectF imageBounds = getCropBox().getImageBounds(preview.getWidth(), preview.getHeight());
    assertEquals(4f / 3, imageBounds.width() / imageBounds.height(), 1e-3);
    assertArrayEquals(
        new float[] {imageBounds.left, imageBounds.bottom, imageBounds.right, imageBounds.top},
        corners,
        0.5f);
  }

  @Test
  @Config(minSdk = MIN_CAMERA_SHADOW_SDK)
  public void camera_disconnected_reopensOnRetry() {
    ShadowCameraManager cameras = addPermittedCamera(90);
    launchActivity();
    provideSurface();
    cameras.triggerDisconnect();
    idleLoopers();
    assertTrue(getNoticeText().contains("cannot be used"));
    assertTrue(FakeImageReader.latest.closed);
    click(R.id.notice_button);
    idleLoopers();
    assertNull(getNoticeText());
    assertFalse(FakeImageReader.latest.closed);
  }

  @Test
  public void camera_absent_showsNotice() {
    addPermittedCamera(90).removeCamera("0");
    launchActivity();
    provideSurface();
    assertTrue(getNoticeText().contains("cannot be used"));
  }

  /** Launches the activity, and switches it to line mode. */
  private void launchActivity() {
    launchInPageMode();
    click(R.id.mode);
  }

  /** Returns the bounds of what the outline view draws, as fractions of the displayed image. */
  private RectF measureOutlineBounds() {
    View outlines = getActivity().findViewById(R.id.outlines);
    Bitmap drawing =
        Bitmap.createBitmap(outlines.getWidth(), outlines.getHeight(), Bitmap.Config.ARGB_8888);
    outlines.draw(new Canvas(drawing));
    int[] pixels = new int[drawing.getWidth() * drawing.getHeight()];
    drawing.getPixels(pixels, 0, drawing.getWidth(), 0, 0, drawing.getWidth(), drawing.getHeight());
    RectF image = getCropBox().getImageBounds(drawing.getWidth(), drawing.getHeight());
    RectF bounds = new RectF();
    for (int i = 0; i < pixels.length; i++) {
      if (pixels[i] != 0) {
        float x = (i % drawing.getWidth() - image.left) / image.width();
        float y = (i / drawing.getWidth() - image.top) / image.height();
        bounds.union(x, y, x + 1e-3f, y + 1e-3f);
      }
    }
    return bounds;
  }

  private void assertPageIsShown() {
    assertEquals(TestImages.TOP_TEXT + "\n" + TestImages.MIDDLE_TEXT, getText(R.id.page_text));
    assertTrue(getText(R.id.details), getText(R.id.details).startsWith("2 lines"));
    Page page = getActivity().<OutlineView>findViewById(R.id.outlines).getPage();
    RectF expected = new RectF();
    for (Line line : page.lines) {
      for (Point point : line.polygon) {
        float x = (float) point.x / page.width;
        float y = (float) point.y / page.height;
        expected.union(x, y, x + 1e-3f, y + 1e-3f);
      }
    }
    assertTrue("the centers of both lines", expected.contains(0.3f, 0.25f, 0.7f, 0.5f));
    RectF drawn = measureOutlineBounds();
    assertArrayEquals(
        new float[] {expected.left, expected.top, expected.right, expected.bottom},
        new float[] {drawn.left, drawn.top, drawn.right, drawn.bottom},
        0.015f);
  }

  private void launchInPageMode() {
    controller = Robolectric.buildActivity(MainActivity.class).setup();
  }

  private MainActivity getActivity() {
    return controller.get();
  }

  private CropBoxView getCropBox() {
    return getActivity().findViewById(R.id.box);
  }

  private void idleLoopers() {
    for (int round = 0; round < 3; round++) {
      shadowOf(getActivity().worker.handler.getLooper()).idle();
      shadowOf(Looper.getMainLooper()).idleFor(Duration.ofMillis(100));
    }
  }

  private void click(int id) {
    assertTrue(getActivity().findViewById(id).performClick());
  }

  private String getText(int id) {
    return getActivity().<TextView>findViewById(id).getText().toString();
  }

  private String getNoticeText() {
    return getActivity().findViewById(R.id.notice).isShown() ? getText(R.id.notice_text) : null;
  }

  private static String getDialogMessage() {
    return shadowOf(ShadowAlertDialog.getLatestAlertDialog()).getMessage().toString();
  }

  private void returnPickedFile(File file) {
    Intent request = shadowOf(getActivity()).getNextStartedActivity();
    assertEquals(Intent.ACTION_OPEN_DOCUMENT, request.getAction());
    shadowOf(getActivity())
        .receiveResult(request, Activity.RESULT_OK, new Intent().setData(Uri.fromFile(file)));
  }

  private void pickPhoto(File file) {
    click(R.id.photo);
    returnPickedFile(file);
    idleLoopers();
  }

  private void selectModel(File fileOrNull) {
    click(R.id.model);
    AlertDialog choices = ShadowAlertDialog.getLatestAlertDialog();
    shadowOf(choices).clickOnItem(fileOrNull == null ? 1 : 0);
    if (fileOrNull != null) {
      returnPickedFile(fileOrNull);
    }
    idleLoopers();
  }

  private void drag(float x, float y, float dx, float dy) {
    getCropBox().dispatchTouchEvent(MotionEvent.obtain(0, 0, MotionEvent.ACTION_DOWN, x, y, 0));
    getCropBox()
        .dispatchTouchEvent(MotionEvent.obtain(0, 1, MotionEvent.ACTION_MOVE, x + dx, y + dy, 0));
    idleLoopers();
  }

  private static ShadowCameraManager addPermittedCamera(int sensorRotation) {
    shadowOf(RuntimeEnvironment.getApplication()).grantPermissions(Manifest.permission.CAMERA);
    CameraCharacteristics camera = ShadowCameraCharacteristics.newCameraCharacteristics();
    shadowOf(camera).set(CameraCharacteristics.LENS_FACING, CameraCharacteristics.LENS_FACING_BACK);
    shadowOf(camera).set(CameraCharacteristics.SENSOR_ORIENTATION, sensorRotation);
    StreamConfigurationMapBuilder streams = StreamConfigurationMapBuilder.newBuilder();
    streams.addOutputSize(ImageFormat.YUV_420_888, new Size(1280, 960));
    streams.addOutputSize(new Size(1280, 960));
    shadowOf(camera).set(CameraCharacteristics.SCALER_STREAM_CONFIGURATION_MAP, streams.build());
    CameraManager manager =
        RuntimeEnvironment.getApplication().getSystemService(CameraManager.class);
    shadowOf(manager).addCamera("0", camera);
    return shadowOf(manager);
  }

  private void provideSurface() {
    TextureView preview = getActivity().findViewById(R.id.preview);
    SurfaceTexture texture = new SurfaceTexture(0);
    preview.setSurfaceTexture(texture);
    preview
        .getSurfaceTextureListener()
        .onSurfaceTextureAvailable(texture, preview.getWidth(), preview.getHeight());
    idleLoopers();
  }

  private void deliverFrame(Bitmap frame) {
    FakeImageReader.latest.deliverFrame(frame);
    idleLoopers();
  }

  private File saveJpeg(Bitmap bitmap) throws IOException {
    File file = temporaryDirectory.newFile();
    try (OutputStream stream = new FileOutputStream(file)) {
      bitmap.compress(Bitmap.CompressFormat.JPEG, 95, stream);
    }
    return file;
  }

  /** Saves a screenshot for manual inspection. */
  private void saveScreenshot(String name) throws IOException {
    idleLoopers();
    View root = getActivity().getWindow().getDecorView();
    Bitmap screen = Bitmap.createBitmap(root.getWidth(), root.getHeight(), Bitmap.Config.ARGB_8888);
    root.draw(new Canvas(screen));
    try (OutputStream stream = new FileOutputStream("build/screen-" + name + ".png")) {
      screen.compress(Bitmap.CompressFormat.PNG, 100, stream);
    }
  }
}

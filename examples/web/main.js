// Connects the file picker, dropped files and the camera to the recognizer.

const elements = Object.fromEntries([...document.querySelectorAll("[id]")].map((node) => [node.id, node]));
const { camera, controls, crop, picker, video } = elements;

// Imported dynamically, so that the page can report a missing library.
const recognizerPromise = import("./recognizer.js").then(
  async ({ loadModel, recognizeLine }) => {
    const model = await loadModel("model.tflite");
    return (source, box) => recognizeLine(model, source, box, crop);
  },
  (error) => {
    throw new Error(`${error.message}. Run npm install in this page's directory`);
  },
);

function showResult({ text = "", status = "", error = "" }) {
  // textContent, because the recognized text may contain markup.
  elements.text.textContent = text;
  elements.status.textContent = status;
  elements.error.textContent = error;
}

function showReading({ text, confidence }) {
  showResult({ text, status: text ? `Confidence ${Math.round(100 * confidence)}% (uncalibrated)` : "No text. The image must be one cropped line." });
}

function showError(subject, error) {
  crop.height = 0;
  showResult({ error: `${subject}: ${error.message}` });
}

async function recognizeFile(file) {
  stopCamera();
  try {
    const recognize = await recognizerPromise;
    const image = await createImageBitmap(file);
    const box = { x: 0, y: 0, width: image.width, height: image.height };
    showReading(await recognize(image, box).finally(() => image.close()));
  } catch (error) {
    showError(file.name, error);
  }
}

/** Returns the part of the frame that `object-fit: cover` shows, in the frame's pixels. */
function getVisibleBox() {
  const scale = Math.min(video.videoWidth / video.clientWidth, video.videoHeight / video.clientHeight);
  const [width, height] = [video.clientWidth * scale, video.clientHeight * scale];
  return { x: (video.videoWidth - width) / 2, y: (video.videoHeight - height) / 2, width, height };
}

async function recognizeCameraFrames() {
  if (!window.isSecureContext) throw new Error("it needs HTTPS or localhost");
  const recognize = await recognizerPromise;
  camera.disabled = true;
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: { facingMode: "environment", width: 1280 } })
    .finally(() => (camera.disabled = false));
  video.srcObject = stream;
  video.hidden = false;
  camera.textContent = "Stop camera";
  for (;;) {
    await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    if (!stream.active) return;
    showReading(await recognize(video, getVisibleBox()));
  }
}

function stopCamera() {
  for (const track of video.srcObject?.getTracks() ?? []) track.stop();
  video.srcObject = null;
  video.hidden = true;
  camera.textContent = "Start camera";
}

camera.addEventListener("click", () => {
  if (video.srcObject) return stopCamera();
  recognizeCameraFrames().catch((error) => {
    stopCamera();
    showError("Camera", error);
  });
});
picker.addEventListener("change", () => picker.files.length && recognizeFile(picker.files[0]));
window.addEventListener("dragover", (event) => event.preventDefault());
window.addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) recognizeFile(event.dataTransfer.files[0]);
});

try {
  await recognizerPromise;
  controls.disabled = false;
  showResult({ status: "Ready" });
} catch (error) {
  showError("Cannot load the model", error);
}

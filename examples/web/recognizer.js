// Runs a file from `crnn export --kind portable`. Its graph decodes, so this only draws the input.

import { loadAndCompile, loadLiteRt, Tensor } from "@litertjs/core";

// The model was trained on lines whose width is rounded up like this.
const MIN_WIDTH = 64;
const WIDTH_STEP = 32;

/** Loads LiteRT.js and the portable file at `url`, and returns the model for `recognizeLine`. */
export async function loadModel(url) {
  const response = await fetch(url);
  if (!response.ok) {
    throw new Error(`${url}: HTTP ${response.status}. Create it with crnn export --kind portable`);
  }
  const bytes = new Uint8Array(await response.arrayBuffer());
  await loadLiteRt(new URL("../wasm/", import.meta.resolve("@litertjs/core")).href);
  const { signatures } = await loadAndCompile(bytes, { accelerator: "wasm" });
  const runners = Object.values(signatures)
    .filter((runner) => runner.getOutputDetails().some(({ name }) => name === "code_points"))
    .map((runner) => {
      const [, height, width] = runner.getInputDetails()[0].shape;
      return { runner, height, width };
    })
    .sort((first, second) => first.width - second.width);
  if (runners.length === 0) {
    throw new Error(`${url} has no code_points output. Create it with crnn export --kind portable`);
  }
  // The file ends with its description, as uncompressed JSON.
  const stretchMatch = new TextDecoder("latin1").decode(bytes).match(/"stretch_percent":(\d+)/);
  return { runners, stretchPercent: Number(stretchMatch?.[1] ?? 100) };
}

/**
 * Recognizes the line in `box` ({ x, y, width, height }) of `source`, an image or a video.
 * Draws the resized line on `canvas`, and returns { text, confidence }.
 */
export async function recognizeLine({ runners, stretchPercent }, source, box, canvas) {
  const { height, width: maxWidth } = runners.at(-1);
  const scaledWidth = (box.width * height) / box.height;
  if (scaledWidth > maxWidth) {
    throw new RangeError(`a line may be at most ${maxWidth / height} times as wide as it is high`);
  }
  const stepCount = Math.ceil((scaledWidth * stretchPercent) / (100 * WIDTH_STEP));
  canvas.width = Math.min(Math.max(stepCount * WIDTH_STEP, MIN_WIDTH), maxWidth);
  canvas.height = height;
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(source, box.x, box.y, box.width, box.height, 0, 0, canvas.width, height);
  const levels = convertToGrayscale(context.getImageData(0, 0, canvas.width, height).data);

  const { runner, width } = runners.find(({ width }) => width >= canvas.width);
  const pixels = new Tensor(padRows(levels, height, width), [1, height, width, 1]);
  let outputs = {};
  try {
    outputs = await runner.run({ pixels });
    const codePoints = outputs.code_points.toTypedArray().filter((codePoint) => codePoint !== 0);
    const [confidence] = outputs.confidence.toTypedArray();
    return { text: String.fromCodePoint(...codePoints).trim(), confidence };
  } finally {
    // Tensors are not garbage collected.
    for (const tensor of [pixels, ...Object.values(outputs)]) tensor.delete();
  }
}

/** Returns the luma of each RGBA pixel. Transparency becomes black under light text, and white otherwise. */
function convertToGrayscale(rgba) {
  const levels = Float32Array.from({ length: rgba.length / 4 }, (_, index) => {
    return 0.299 * rgba[4 * index] + 0.587 * rgba[4 * index + 1] + 0.114 * rgba[4 * index + 2];
  });
  const getAlpha = (index) => rgba[4 * index + 3] / 255;
  const isLight = levels.reduce((sum, level, index) => sum + (level - 128) * getAlpha(index), 0) > 0;
  const background = isLight ? 0 : 255;
  return Uint8Array.from(levels, (level, index) => {
    return Math.round(background + (level - background) * getAlpha(index));
  });
}

/** Pads each of the `height` rows of `levels` to `width` with the median level, which is the background's. */
function padRows(levels, height, width) {
  const padded = new Uint8Array(height * width).fill(levels.toSorted()[levels.length >> 1]);
  const rowLength = levels.length / height;
  for (let row = 0; row < height; row++) {
    padded.set(levels.subarray(row * rowLength, (row + 1) * rowLength), row * width);
  }
  return padded;
}

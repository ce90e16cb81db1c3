// Makes a photo small enough to send to the server.

// These longest sides are tried in turn. A phone's canvas holds no more than the first.
const SIDES = [4096, 2048, 1024];

/** Resolves to an upright JPEG within the limit, or to null if this browser can't make one. */
export async function shrunk(file, maxBytes) {
  const image = await createImageBitmap(file).catch(() => null);
  for (const side of image ? SIDES : []) {
    const scale = Math.min(1, side / Math.max(image.width, image.height));
    const canvas = Object.assign(document.createElement("canvas"), { width: Math.ceil(scale * image.width), height: Math.ceil(scale * image.height) });
    const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
    // Without a white ground, transparent parts would turn black.
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.drawImage(image, 0, 0, canvas.width, canvas.height);
    const jpeg = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
    if (jpeg && jpeg.size <= maxBytes) return jpeg;
  }
  return null;
}

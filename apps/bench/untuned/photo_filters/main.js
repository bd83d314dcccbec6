"use strict";

let seed = 42;
function nextInt(bound) {
  seed = (seed * 1664525 + 1013904223) & 0x7fffffff;
  return Math.floor((seed / 2147483648) * bound);
}

const mixHash = (hash, value) => (hash * 31 + value) % 10000019;

const clampValue = (value, low, high) => Math.max(low, Math.min(high, value));

class Image {
  constructor(width, height, computePixel) {
    this.width = width;
    this.height = height;
    this.pixels = new Uint8ClampedArray(width * height);
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++) this.pixels[y * width + x] = computePixel(x, y);
    }
  }
  getPixel(x, y) { return this.pixels[clampValue(y, 0, this.height - 1) * this.width + clampValue(x, 0, this.width - 1)]; }
  deriveImage(computePixel) { return new Image(this.width, this.height, computePixel); }
  applyKernel(kernel, x, y) {
    let total = 0;
    for (let dy = 0; dy < kernel.length; dy++) {
      const row = kernel[dy];
      for (let dx = 0; dx < row.length; dx++) total += row[dx] * this.getPixel(x + dx - 1, y + dy - 1);
    }
    return total;
  }
}

function createConvolution(weights) {
  const total = weights.flat().reduce((a, b) => a + b);
  const kernel = weights.map((row) => row.map((weight) => weight / total));
  return (image) => image.deriveImage((x, y) => Math.round(image.applyKernel(kernel, x, y)));
}

function detectEdges(image) {
  const horizontal = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], vertical = [[-1, -2, -1], [0, 0, 0], [1, 2, 1]];
  return image.deriveImage((x, y) => {
    const gx = image.applyKernel(horizontal, x, y), gy = image.applyKernel(vertical, x, y);
    return Math.round(Math.sqrt(gx * gx + gy * gy));
  });
}

function removeNoise(image) {
  return image.deriveImage((x, y) => [
    image.getPixel(x, y), image.getPixel(x - 1, y), image.getPixel(x + 1, y), image.getPixel(x, y - 1), image.getPixel(x, y + 1),
  ].sort((a, b) => a - b)[2]);
}

function equalizeHistogram(image) {
  const counts = new Int32Array(256);
  for (const pixel of image.pixels) counts[pixel]++;
  for (let level = 1; level < 256; level++) counts[level] += counts[level - 1];
  return image.deriveImage((x, y) => Math.floor(counts[image.getPixel(x, y)] * 255 / image.pixels.length));
}

function generateImage() {
  const centerX = nextInt(96), centerY = nextInt(64), radius = 10 + nextInt(25);
  return new Image(96, 64, (x, y) => {
    const distance = Math.sqrt((x - centerX) ** 2 + (y - centerY) ** 2);
    return (distance < radius ? 190 : 30 + x) + nextInt(40);
  });
}

function main(size) {
  const filters = {
    blur: createConvolution([[1, 2, 1], [2, 4, 2], [1, 2, 1]]),
    sharpen: createConvolution([[0, -1, 0], [-1, 6, -1], [0, -1, 0]]),
    edges: detectEdges, denoise: removeNoise, equalize: equalizeHistogram,
  };
  const presets = ["denoise sharpen equalize", "blur edges", "equalize blur sharpen", "blur blur edges equalize"];
  let hash = 0, brightness = 0;
  for (let i = 0; i < size; i++) {
    let image = generateImage();
    for (const name of presets[i % presets.length].split(" ")) image = filters[name](image);
    brightness += image.pixels.reduce((a, b) => a + b, 0);
    hash = image.pixels.reduce(mixHash, hash);
  }
  console.log(`${brightness}\n${hash}`);
}

main(Number(process.argv[2]));

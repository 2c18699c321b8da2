// Annotation files as their tools write them, and images whose objects are easy to learn.

import { draw } from './images.js';
import { Random, times } from './numbers.js';

export const box = (label, xmin, ymin, xmax, ymax) => ({ label, xmin, ymin, xmax, ymax });

/** VOC counts pixels from 1, and includes the last. */
export function vocXml({ name = '', width = 0, height = 0, boxes }) {
  const objects = boxes.map(
    ({ label, xmin, ymin, xmax, ymax }) =>
      `<object><name>${label}</name><difficult>0</difficult><bndbox><xmin>${xmin + 1}</xmin>` +
      `<ymin>${ymin + 1}</ymin><xmax>${xmax}</xmax><ymax>${ymax}</ymax></bndbox></object>`,
  );
  const size = `<size><width>${width}</width><height>${height}</height></size>`;
  return `<annotation><filename>${name}</filename>${size}${objects.join('\n')}</annotation>`;
}

export function cocoOf(images) {
  const labels = [...new Set(images.flatMap(({ boxes }) => boxes.map(({ label }) => label)))];
  return {
    images: images.map(({ name, width, height }, id) => ({ id, file_name: name, width, height })),
    categories: labels.map((name, id) => ({ id, name })),
    annotations: images.flatMap(({ boxes }, image) =>
      boxes.map(({ label, xmin, ymin, xmax, ymax }) => ({
        image_id: image,
        category_id: labels.indexOf(label),
        bbox: [xmin, ymin, xmax - xmin, ymax - ymin],
      })),
    ),
  };
}

export const labelAt = (boxes, x, y) =>
  boxes.find(({ xmin, ymin, xmax, ymax }) => x >= xmin && x < xmax && y >= ymin && y < ymax)?.label;

/** Spelled out for {@link stripedScenes}, which these settings halve. */
export const REGIONS = {
  task: 'regions',
  words: [12, 6],
  size: '96x72',
  region: 24,
  regionStride: 12,
};

/** Noise, with a box of upright stripes, one of level stripes, both or neither. */
export function stripedScenes(count, [upright, level] = ['upright', 'level']) {
  const [width, height] = [192, 144];
  const random = new Random(1);
  return times(count, (index) => {
    const boxes = [upright, level]
      .map((label, which) => {
        const [x, y] = [96 * ((which + (index >> 2)) % 2), 24 * random.below(3)];
        return box(label, x, y, x + 96, y + 96);
      })
      .filter((_, which) => (index + 1) & (1 << which));
    const shade = (x, y) => {
      const label = labelAt(boxes, x, y);
      const wave = label === undefined ? 0 : Math.sin((label === upright ? x : y) / 3);
      return 100 + 70 * wave + 60 * random.next();
    };
    return {
      name: `${index}.png`,
      width,
      height,
      boxes,
      picture: draw(width, height, shade, Uint8Array),
    };
  });
}

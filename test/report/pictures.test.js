// Overlays and glyphs.

import { denseSift } from 'hyperfeatures/kernels';
import sharp from 'sharp';
import t from 'tap';
import { colourOf } from '../../dist/report/colours.js';
import { glyphOf } from '../../dist/report/glyphs.js';
import { REGIONS, stripedScenes } from '../support/annotations.js';
import { near, refuses } from '../support/checks.js';
import { draw, pixelAt, sharpOf } from '../support/images.js';
import { smallModel } from '../support/models.js';

const scenes = stripedScenes(8, ['</text>&\u0001', 'level']);
const examples = scenes.map(({ picture, boxes }) => ({ image: picture, boxes }));

async function decoded(png) {
  const { data, info } = await sharp(png).raw().toBuffer({ resolveWithObject: true });
  return { data, ...info };
}

t.test("an overlay tints each object, in the upright original's pixels", async (t) => {
  const model = await smallModel(REGIONS, examples);
  const turned = (picture) => sharpOf(picture).rotate(270).withMetadata({ orientation: 6 }).png();
  for (const { picture, boxes } of scenes.slice(0, 3)) {
    const image = await turned(picture).toBuffer();
    const overlay = await decoded(await model.overlay(image, await model.predict(image)));
    t.match(overlay, { width: 192, height: 144, channels: 3 });
    for (const x of [48, 144]) {
      const box = boxes.find(({ xmin, xmax }) => xmin < x && x < xmax);
      const [red, , blue] = pixelAt(overlay, x, box ? box.ymin + 60 : 72);
      // The first class is vermilion, and the second blue.
      const wanted = box ? 1 - 2 * model.classes.indexOf(box.label) : 0;
      t.equal(Math.sign(Math.trunc((red - blue) / 40)) || 0, wanted, box ? 'tinted' : 'grey');
    }
  }
  const prediction = await model.predict(scenes[0].picture);
  const box = { xmin: 20, ymin: 60, xmax: 170, ymax: 130 };
  const detections = [{ label: model.classes[1], score: 1, box }];
  const outlined = await model.overlay(scenes[0].picture, { ...prediction, detections });
  near(t, pixelAt(await decoded(outlined), 100, 132), [0, 114, 178], 1, 'a detection is framed');
  near(t, pixelAt(await decoded(outlined), 20, 45), [0, 114, 178], 1, 'and has a tag');
  const marked = { image: scenes[0].picture, boxes: [{ label: model.classes[0], ...box }] };
  const dashed = await decoded(await model.overlay(marked, { ...prediction, detections: [] }));
  t.strictSame(
    [100, 104].map((x) => [...pixelAt(dashed, x, 129)]),
    [
      [255, 255, 255],
      [213, 94, 0],
    ],
    'the ground truth is dashed',
  );
  t.equal(new Set(Array.from({ length: 255 }, (_, index) => colourOf(index))).size, 255);
  await refuses(
    t,
    model.overlay(
      draw(64, 64, () => 0),
      prediction,
    ),
    'INVALID_DATA',
    /this image/,
  );
  await refuses(t, model.overlay(scenes[0].picture, undefined), 'INVALID_DATA');
});

t.test("a classifier's overlay leaves all but a corner alone", async (t) => {
  const model = await smallModel(
    { task: 'classify' },
    examples
      .filter(({ boxes }) => boxes.length === 1)
      .map((example) => ({ ...example, label: example.boxes[0].label })),
  );
  const { picture } = scenes[0];
  const overlay = await decoded(await model.overlay(picture, await model.predict(picture)));
  const reds = overlay.data.filter((_, at) => at % 3 === 0);
  const corner = 20 * picture.width;
  near(t, reds.subarray(corner), picture.data.subarray(corner), 0);
  t.notSame([...reds.subarray(0, corner)], [...picture.data.subarray(0, corner)]);
});

t.test("a glyph's brightest strokes lie along the edge that was described", async (t) => {
  for (const [across, down] of [
    [1, 0],
    [0, 1],
    [1, 1],
    [1, -1],
  ]) {
    const ramp = draw(16, 16, (x, y) => 0.5 + (across * x + down * y) / 64);
    const descriptor = (await denseSift(ramp, { layers: 1 })).descriptors.data;
    const { markup } = glyphOf(descriptor, Math.max(...descriptor));
    const [, right, below] = markup.match(/l(-?\d+) (-?\d+)" opacity="1"/).map(Number);
    t.equal(Math.abs(right * across + below * down), 0, `a gradient of ${across}, ${down}`);
  }
});

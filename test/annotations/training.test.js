// However the same truth is written down, it trains the same model and gives the same figures.

import t from 'tap';
import { box, cocoOf, labelAt, REGIONS, stripedScenes, vocXml } from '../support/annotations.js';
import { near } from '../support/checks.js';
import { draw, sharpOf } from '../support/images.js';
import { folderOf, smallModel } from '../support/models.js';
import { png } from '../support/writers.js';

const scenes = stripedScenes(12);
const annotated = scenes.filter(({ boxes }) => boxes.length > 0);
const LABELS = [undefined, 'upright', 'level'];
const COLOURS = [
  [0, 0, 0],
  [200, 0, 0],
  [0, 90, 255],
];

const each = (list, folder, extension, content) =>
  Object.fromEntries(
    list.map((scene) => [`${folder}/${scene.name.replace('png', extension)}`, content(scene)]),
  );

const maskOf = ({ width, height, boxes }, value, shrink = 1) =>
  draw(
    width / shrink,
    height / shrink,
    (x, y) => value(LABELS.indexOf(labelAt(boxes, shrink * x, shrink * y))),
    Uint8Array,
  );

/** Stored on its side, with the EXIF orientation that stands it up. */
const turned = async ({ picture }) =>
  sharpOf(picture).rotate(270).withMetadata({ orientation: 6 }).png().toBuffer();
const turnedFiles = new Map(
  await Promise.all(scenes.map(async (scene) => [scene, await turned(scene)])),
);

const rows = scenes.flatMap(({ name, boxes }) =>
  (boxes.length > 0 ? boxes : [box()]).map((one) =>
    [`images/${name}`, ...Object.values(one)].join(),
  ),
);
const at = folderOf(t, {
  ...each(scenes, 'images', 'png', ({ picture }) => png(picture)),
  ...each(scenes, 'turned', 'png', (scene) => turnedFiles.get(scene)),
  ...each(annotated, 'voc', 'xml', vocXml),
  ...each(annotated, 'colours', 'png', (scene) => png(maskOf(scene, (index) => COLOURS[index]))),
  ...each(annotated, 'indices', 'png', (scene) => png(maskOf(scene, Number, 2), COLOURS)),
  'boxes.csv': ['path,label,xmin,ymin,xmax,ymax', ...rows].join('\n'),
  'masks.csv': [
    'path,mask',
    ...scenes.map(({ name, boxes }) => `images/${name},${boxes[0] ? `colours/${name}` : ''}`),
  ].join('\n'),
  ...each(annotated, 'rounded', 'xml', (scene) => vocXml({ ...scene, width: 191, height: 145 })),
  'coco.json': JSON.stringify(cocoOf(scenes)),
  'colours.csv': 'label,r,g,b\nupright,200,0,0\nlevel,0,90,255',
  'indices.csv': 'label,index\nupright,1\nlevel,2',
});

const model = await smallModel(REGIONS, at('boxes.csv'));
const wanted = await model.evaluate(at('boxes.csv'));
const countsOf = ({ classes }) =>
  Object.fromEntries(classes.map(({ label, count }) => [label, count]));

t.test('boxes label the regions whose centres they hold', async (t) => {
  // Regions are 24 of the original's pixels apart: 8 x 6 in an image, and 4 x 4 in a box.
  t.strictSame(countsOf(wanted), { level: 6 * 16, upright: 6 * 16, background: 12 * 48 - 12 * 16 });
  t.ok(wanted.meanClassAccuracy > 0.9, `${wanted.meanClassAccuracy}`);
});

/** Folders list 10.png before 2.png, so the order is given. */
const inFolder = (folder) => scenes.map(({ name }) => at(folder, name));

for (const [name, [inputs, options]] of Object.entries({
  'a COCO file': [at('coco.json')],
  'images, and a COCO file': [inFolder('images'), { annotations: at('coco.json') }],
  'images, and a list of boxes': [inFolder('images'), { annotations: at('boxes.csv') }],
  'VOC files': [inFolder('images'), { annotations: at('voc') }],
  'VOC files whose size is a pixel off': [inFolder('images'), { annotations: at('rounded') }],
  'VOC files, for photos on their side': [inFolder('turned'), { annotations: at('voc') }],
  'a list of colour masks': [at('masks.csv'), { palette: at('colours.csv') }],
  'masks, for photos on their side': [
    inFolder('turned'),
    { annotations: at('colours'), palette: at('colours.csv') },
  ],
  'half-size indexed masks': [
    inFolder('images'),
    { annotations: at('indices'), palette: at('indices.csv') },
  ],
  'examples in memory': [scenes.map(({ picture, boxes }) => ({ image: picture, boxes }))],
})) {
  t.test(name, async (t) => {
    const trained = await smallModel({ ...REGIONS, ...options }, inputs);
    // The model keeps its palette.
    const found = await trained.evaluate(inputs, { annotations: options?.annotations });
    t.strictSame(found.confusion, wanted.confusion);
    near(t, found.meanAveragePrecision, wanted.meanAveragePrecision, 1e-6);
  });
}

t.test('void is left out, and labels that the model lacks are background', async (t) => {
  const palette = [
    { label: 'Void', colour: 0 },
    { label: 'upright', colour: 0xc80000 },
    { label: 'other', colour: 0x005aff },
  ];
  const found = await model.evaluate(at('masks.csv'), { palette });
  // Three images have no mask, and so are all background.
  t.strictSame(countsOf(found), { level: 0, upright: 6 * 16, background: 6 * 16 + 3 * 48 });
});

t.test('an image whose annotation does not fit it is skipped and named', async (t) => {
  const { picture: image, boxes } = scenes[0];
  const { images, skipped } = await model.evaluate(
    [
      { image, boxes },
      { image, boxes, name: 'turned', frame: { width: 144, height: 192 } },
      { image, name: 'outside', boxes: [box('level', 200, 0, 300, 50)] },
      { image, name: 'lost', mask: at('absent.png') },
    ].map((example) => ({ ...example, image: { ...image } })),
  );
  t.equal(images, 1);
  t.match(skipped, [
    { input: 'turned', code: 'INVALID_ANNOTATION', message: /144x192/ },
    { input: 'outside', code: 'INVALID_ANNOTATION', message: /outside/ },
    { input: 'lost', code: 'INVALID_ANNOTATION', message: /absent/ },
  ]);
});

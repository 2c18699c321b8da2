// COCO, YOLO and LabelMe files, as labelling tools and editors save them.

import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { listImages, loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { annotatedExamples } from '../../dist/datasets/examples.js';
import { withSplit } from '../../dist/datasets/inputs.js';
import { box } from '../support/annotations.js';
import { collect, refuses } from '../support/checks.js';
import { countDifferent, countOffEdge, mapOf, truthOf } from '../support/ground-truth.js';
import { draw } from '../support/images.js';
import { folderOf } from '../support/models.js';
import { times } from '../support/numbers.js';
import { png } from '../support/writers.js';

const SIZE = { width: 80, height: 50 };
const CLASSES = ['007', 'été', 'disc'];

/** A rectangle, a diamond upon it, and a disc. The mask comes from their equations. */
const MASK = draw(
  80,
  50,
  (column, row) => {
    const [x, y] = [column + 0.5, row + 0.5];
    if (Math.abs(x - 30) + Math.abs(y - 30) < 12.25) return 2;
    if (Math.hypot(x - 62, y - 20) < 13) return 3;
    return Number(x > 4 && x < 36 && y > 5 && y < 35);
  },
  Uint8Array,
);
const DIAMOND = [
  [17.75, 30],
  [30, 17.75],
  [42.25, 30],
  [30, 42.25],
];
const DISC = times(40, (at) => [
  62 + 13 * Math.cos((at * Math.PI) / 20),
  20 + 13 * Math.sin((at * Math.PI) / 20),
]);

const json = (value) => JSON.stringify(value, null, 1);
const labelMe = (shapes, fields) =>
  json({
    shapes,
    imagePath: '..\\images\\a.png',
    imageData: null,
    imageHeight: 50,
    imageWidth: 80,
    ...fields,
  });
const shape = (label, type, points, fields) => ({
  label,
  shape_type: type,
  points,
  group_id: null,
  ...fields,
});
const fractions = (points) => points.flatMap(([x, y]) => [x / 80, y / 50]).join(' ');
const ROWS = `0 0.25 0.4 0.4 0.6\n1 ${fractions(DIAMOND)}\n2 ${fractions(DISC)}\n`;

const FILES = {
  'coco.json': json({
    annotations: [
      { bbox: [4, 5, 32, 30], segmentation: [] },
      { bbox: [17.75, 17.75, 24.5, 24.5], segmentation: [DIAMOND.flat()] },
      { segmentation: [DISC.flat()] },
    ].map((object, id) => ({ ...object, image_id: 7, category_id: id })),
    info: { images: [1] },
    categories: CLASSES.map((name, id) => ({ id, name })),
    images: [{ id: 7, file_name: 'a.png', ...SIZE }],
  }),
  'labelme/a.json': labelMe([
    shape('007', 'rectangle', [
      [36, 5],
      [4, 35],
    ]),
    shape('été', 'polygon', DIAMOND),
    shape('disc', 'circle', [
      [62, 20],
      [67, 32],
    ]),
  ]),
  'data.yaml': 'train: images\nnames:\n  0: 007\n  1: été\n  2: disc\n',
  'labels/a.txt': ROWS,
};

const EDITORS = {
  clean: (text) => text,
  Notepad: (text) => `\ufeff${text.replaceAll('\n', '\r\n\r\n')}`,
  PowerShell: (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'Latin-1': (text) => Buffer.from(text, 'latin1'),
};

for (const [editor, save] of Object.entries(EDITORS)) {
  t.test(`one scene in every format, saved as ${editor}`, async (t) => {
    const saved = Object.entries(FILES).map(([name, text]) => [name, save(text)]);
    const at = folderOf(t, { ...Object.fromEntries(saved), 'images/a.png': '' });
    for (const [input, source] of [
      ['coco.json'],
      ['labelme/a.json'],
      ['data.yaml'],
      ['images'],
      ...['coco.json', 'labelme', 'data.yaml', 'labels'].map((one) => ['images', one]),
    ]) {
      const [example, ...others] = await annotatedExamples(at(input), {
        annotations: source && at(source),
      });
      const map = await mapOf(example, CLASSES, SIZE);
      const objects = (await truthOf(example, SIZE)).objects();
      const found = {
        images: [example.image, ...others],
        offEdge: countOffEdge(map, MASK.data, SIZE),
        isClose: countDifferent(map, MASK.data) <= 8,
        boxes: objects.map(({ xmin, ymin, xmax, ymax }) =>
          [xmin, ymin, xmax, ymax].map(Math.round).join(),
        ),
      };
      const boxes = ['18,18,42,42', '49,7,75,33', '4,5,36,35'];
      t.strictSame(
        found,
        { images: [at('images/a.png')], offEdge: 0, isClose: true, boxes },
        `${input} ${source ?? ''}`,
      );
    }
  });
}

t.test('COCO', async (t) => {
  const file = folderOf(t)('coco.json');
  const read = (content) => {
    writeFileSync(file, content);
    return collect(listImages(file));
  };
  const withObjects = (annotations) =>
    JSON.stringify({ ...JSON.parse(FILES['coco.json']), annotations });
  const object = { image_id: 7, category_id: 1, bbox: [0, 0, 80, 50] };
  const segmentation = { size: [50, 80], counts: [52, 3, 3945] };
  const [crowded] = await read(withObjects([{ ...object, iscrowd: 1, segmentation }]));
  const wanted = draw(80, 50, (x, y) => (x === 1 && y >= 2 && y < 5 ? 255 : 0), Uint8Array).data;
  t.equal(
    countDifferent(await mapOf(crowded, CLASSES, SIZE), wanted),
    0,
    'a crowd is void on its own pixels',
  );

  const spellings = [
    [DIAMOND.flat()],
    DIAMOND.flat(),
    DIAMOND,
    [DIAMOND.flat().map(String), [1, 2]],
  ];
  const [{ boxes }] = await read(
    withObjects(times(9000, (at) => ({ ...object, segmentation: spellings[at % 4] }))),
  );
  t.strictSame(
    [boxes.length, ...new Set(boxes.map(({ label, outline }) => `${label} ${outline}`))],
    [9000, `été ${DIAMOND}`],
    'a long file, with polygons spelled in several ways',
  );
  await refuses(
    t,
    read('{\n"images": [],\n"info": [1 2]}'),
    'INVALID_ANNOTATION',
    /coco\.json.*line 3/,
  );
  await refuses(t, read(FILES['coco.json'].slice(0, -9)), 'INVALID_ANNOTATION', /ends too early/);
});

t.test('LabelMe', async (t) => {
  const at = folderOf(t, { 'a.png': '' });
  async function read(content) {
    writeFileSync(at('a.JSON'), Array.isArray(content) ? labelMe(content) : content);
    return (await annotatedExamples(at(), {}))[0];
  }
  const mapFor = async (...shapes) => mapOf(await read(shapes), ['a'], SIZE);
  const isLike = (map, shade, name) =>
    t.equal(countDifferent(map, draw(80, 50, shade, Uint8Array).data), 0, name);

  const strip = shape('a', 'linestrip', [
    [-5, 10.5],
    [20.5, 10.5],
    [20.5, 55],
  ]);
  const isOnStrip = (x, y) =>
    (x <= 21 && Math.abs(y - 10) <= 1) || (y >= 9 && Math.abs(x - 20) <= 1);
  isLike(await mapFor(strip), (x, y) => Number(isOnStrip(x, y)), 'a stroke is three pixels wide');
  const isOnDot = (x, y) => Math.abs(x - 60) <= 1 && Math.abs(y - 30) <= 1;
  for (const label of ['Background', '_background_']) {
    const map = await mapFor(strip, shape(label, 'point', [[60.5, 30.5]]));
    isLike(
      map,
      (x, y) => (isOnStrip(x, y) ? 1 : isOnDot(x, y) ? 0 : 255),
      `a stroke of ${label} makes the rest void`,
    );
  }
  isLike(
    await mapFor(shape('background', 'polygon', DIAMOND)),
    () => 0,
    'a polygon of it does not',
  );

  const isPainted = (x, y) => x >= 0 && x < 5 && y >= 0 && y < 3 && x >= y;
  const mask = png(draw(5, 3, (x, y) => Number(isPainted(x, y)), Uint8Array)).toString('base64');
  const painted = await mapFor(
    shape(
      'a',
      'mask',
      [
        [7.6, 9],
        [11.6, 11],
      ],
      { mask },
    ),
  );
  isLike(painted, (x, y) => Number(isPainted(x - 7, y - 9)), 'a mask');

  const square = (label, x, group) =>
    shape(
      label,
      'rectangle',
      [
        [x, 0],
        [x + 5, 5],
      ],
      { group_id: group },
    );
  const grouped = await read([
    square('a', 0, 0),
    square('b', 10, 0),
    square('a', 20, 0),
    square('a', 30, null),
  ]);
  t.match(grouped.boxes, [box('a', 0, 0, 25, 5), box('b', 10, 0, 15, 5), box('a', 30, 0, 35, 5)]);
  t.equal((await truthOf(grouped, SIZE)).labelAt(7, 2), undefined, 'a group is not its box');

  writeFileSync(at('b.json'), labelMe([], { imagePath: 'x\\..\\a.png' }));
  t.match(await collect(listImages(at('b.json'))), [{ image: at('a.png') }], 'a Windows path');
  t.equal((await read('{"caption": "a cow"}')).boxes, undefined, 'other JSON is passed over');
  for (const [content, message] of [
    [[strip, shape('a', 'cuboid', DIAMOND)], /a\.JSON is not a LabelMe.*shapes\.1\.shape_type/],
    [[shape('a', 'polygon', DIAMOND.slice(2))], /shapes\.0: a polygon needs 3 points/],
    [[shape('a', 'mask', DIAMOND)], /the mask labelled a cannot be read/],
  ]) {
    await refuses(t, read(content), 'INVALID_ANNOTATION', message);
  }
  await refuses(
    t,
    truthOf(await read(labelMe([], { imageWidth: 50 })), SIZE),
    'INVALID_ANNOTATION',
    /50x50/,
  );
});

t.test('YOLO rows', async (t) => {
  const at = folderOf(t, { 'a.png': '', 'Classes.txt': 'cow\r\n\r\ncar\r\n' });
  async function read(rows, annotations) {
    writeFileSync(at('a.txt'), rows);
    return (await annotatedExamples(at(), { annotations }))[0].boxes;
  }
  const wanted = [{ ...box('car', 0.25, 0.125, 0.75, 0.375), isNormalised: true }];
  for (const row of [
    '1 0.5 0.25 0.5 0.25 0.93',
    ' 1.0\t.5  2.5e-1\t0.5 0.25 ',
    '1 0,5 0,25 0,5 0,25',
    '1;0,5;0,25;0,5;0,25',
    '1, 0.5, 0.25, 0.5, 0.25',
    '0 0.5 0.5 0 0\r1 0.5 0.25 0.5 0.25',
  ]) {
    t.strictSame(await read(row), wanted, JSON.stringify(row));
  }
  t.strictSame(await read(`1 ${fractions(DIAMOND)} 0.9`), await read(`1 ${fractions(DIAMOND)}`));
  t.strictSame(await read(''), []);
  writeFileSync(at('pose.yml'), 'names: [cow, car]\nkpt_shape: [1, 3]');
  t.strictSame(await read('1 0.5 0.25 0.5 0.25 0.4 0.3 2', at('pose.yml')), wanted, 'keypoints');
  for (const [row, message] of [
    ['2 0.5 0.5 0.1 0.1', /Classes\.txt has no class 2/],
    ['1 40 25 10 10', /40 is not a fraction/],
    ['1 0.5 0.5 0.1', /a box or a polygon/],
    ['1 0.5 0.5 -0.1 0.1', /negative/],
    ['1,0,5,0,5,0,1,0,1', /is not a number/],
  ]) {
    await refuses(
      t,
      read(`\r\n${row}`),
      'INVALID_ANNOTATION',
      new RegExp(`a\\.txt.*line 2: .*${message.source}`),
    );
  }
});

t.test('YOLO data sets', async (t) => {
  const at = folderOf(t, {
    'set/train/images/1.png': '',
    'set/train/images/2.png': '',
    'set/train/Labels/1.TXT': '0 0.5 0.5 0.5 0.5',
    'set/valid/images/2.png': '',
    'set/valid/labels/2.txt': '1 0.5 0.5 0.5 0.5',
    'set/list.txt': '.\\train\\images\\1.png\r\ndata/valid/images/2.png\r\n',
  });
  const file = at('set/data.yaml');
  const summaryOf = (examples) =>
    examples
      .map(
        ({ image, boxes = [] }) =>
          `${path.relative(at('set'), image)[0]}${path.parse(image).name}:${boxes.map(({ label }) => label)}`,
      )
      .join(' ');
  async function read(yaml, inputs = file) {
    writeFileSync(file, `${yaml}\nnames: [no, '2']`);
    return summaryOf(await collect(listImages(inputs)));
  }
  const roboflow = 'train: ../train/images\nval: ../valid/images\ntest: ../test/images';
  for (const yaml of [
    roboflow,
    'train:\r\t- train\r  - train\rval:\u00a0valid',
    'path: ../set/train\ntrain: images\nval: [images, ../valid/images]\ntest:',
    'Path: /content/set\nTrain: train\nValid: C:\\set\\valid\\images\ntest: null',
  ]) {
    t.equal(await read(yaml), 't1:no t2: v2:2', JSON.stringify(yaml));
  }
  t.equal(await read('train: list.txt'), 't1:no v2:2');
  t.equal(await read(roboflow, withSplit([file], 'train')), 't1:no t2:');
  t.equal(await read(roboflow, withSplit(new Set([file]), 'val')), 'v2:2');
  t.equal(await read(roboflow, withSplit(`${file}#train`, 'val')), 't1:no t2:');
  t.equal(await read('train: train\ntest: valid', `${file}#val`), 'v2:2', 'test stands in for val');
  await refuses(t, read(roboflow, `${file}#test`), 'INPUT_NOT_FOUND', /names \.\.\/test\/images/);
  await refuses(t, read('train: train', `${file}#val`), 'INPUT_NOT_FOUND', /has no val split/);
  await refuses(t, read('nc: 3'), 'INVALID_ANNOTATION', /nc is 3, and it has 2 names/);
  await refuses(t, read('val: valid\nval: train'), 'INVALID_ANNOTATION', /data\.yaml.*line 2/);

  await read(roboflow);
  const training = await annotatedExamples(at('set/train/images'), { annotations: at('set') });
  t.equal(summaryOf(training), 't1:no t2:', "an image does not take its namesake's labels");
  writeFileSync(file, 'nc: 2');
  await refuses(t, train(file), 'INPUT_NOT_FOUND', /has no train split/);
  const model = await loadModel(new URL('../golden/classify.safetensors', import.meta.url));
  await refuses(t, model.evaluate(file), 'INPUT_NOT_FOUND', /has no val split/);
});

t.test('text files that are not YOLO labels', async (t) => {
  const at = folderOf(t, {
    'x/a.png': '',
    'x/a.txt': 'A cow.',
    'images/a.png': '',
    'labels/a.txt': ROWS,
  });
  t.equal((await annotatedExamples(at('x'), {}))[0].boxes, undefined, 'a caption');
  await refuses(
    t,
    annotatedExamples(at('images'), {}),
    'INVALID_ANNOTATION',
    /No data\.yaml or classes\.txt/,
  );
});

t.test('names that differ only in case', { skip: process.platform !== 'linux' }, async (t) => {
  const images = { 'A.png': '', 'a.png': '', 'B.png': '' };
  const at = folderOf(t, { ...images, 'a.txt': ROWS, 'b.txt': ROWS, 'data.yaml': 'nc: 3' });
  t.strictSame(
    (await annotatedExamples(at(), {})).map(({ boxes }) => boxes?.length),
    [undefined, 3, 3],
  );
});

// Pascal VOC and COCO files, and how annotations find their images.

import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { listImages } from 'hyperfeatures';
import t from 'tap';
import { withAnnotations } from '../../dist/datasets/annotations/attach.js';
import { box, cocoOf, vocXml } from '../support/annotations.js';
import { collect, refuses } from '../support/checks.js';
import { folderOf } from '../support/models.js';

const boxes = [box('007', 0, 10, 30, 40.5), box('été', 5, 6, 7, 8)];
const image = { name: 'a.png', width: 64, height: 48, boxes };
const frame = { width: 64, height: 48 };

t.test('VOC files', async (t) => {
  const at = folderOf(t, { 'JPEGImages/a.png': '', 'Annotations/.keep': '' });
  const read = (content) => {
    writeFileSync(at('Annotations/a.xml'), content);
    return collect(listImages(at('Annotations/a.xml')));
  };
  const clean = vocXml(image);
  const part = '<part><name>hand</name><bndbox><xmin>1</xmin></bndbox></part>';
  for (const [name, content] of Object.entries({
    clean,
    'a byte-order mark and a declaration': `\ufeff<?xml version="1.0"?>\r\n${clean}`,
    'character references': clean.replaceAll('é', '&#233;'),
    'a stale file name': clean.replace('a.png', 'IMG_1.jpg'),
    'a decimal comma': clean.replace('40.5', '40,5'),
    'declared Latin-1': Buffer.from(
      `<?xml version="1.0" encoding="ISO-8859-1"?>${clean}`,
      'latin1',
    ),
    'undeclared Latin-1': Buffer.from(clean, 'latin1'),
    'UTF-16': Buffer.from(`\ufeff${clean}`, 'utf16le'),
    'big-endian UTF-16': Buffer.from(`\ufeff${clean}`, 'utf16le').swap16(),
    'UTF-16 without its mark': Buffer.from(clean, 'utf16le'),
    'UTF-8 that claims to be UTF-16': `<?xml version="1.0" encoding="utf-16"?>${clean}`,
    'an object with an empty box': clean.replace(
      '<object>',
      '<object><name>x</name><bndbox/></object><object>',
    ),
    parts: clean.replace('<bndbox>', `${part}<bndbox>`),
  })) {
    const wanted = [{ image: at('JPEGImages/a.png'), boxes, frame, label: undefined }];
    t.strictSame(await read(content), wanted, name);
  }
  t.match(await read(vocXml({ boxes: [] })), [{ boxes: { length: 0 }, frame: undefined }]);
  await refuses(t, read(clean.slice(0, -30)), 'INVALID_ANNOTATION', /a\.xml is not/);
  await refuses(t, read(clean.replace('>30<', '>x<')), 'INVALID_ANNOTATION', /xmax.*number/);
});

t.test('COCO files', async (t) => {
  const at = folderOf(t, { 'val/a.png': '', 'annotations/.keep': '' });
  const read = (change) => {
    const coco = cocoOf([image, { ...image, name: 'b.png', boxes: [] }]);
    change?.(coco);
    writeFileSync(at('annotations/instances_val.json'), JSON.stringify(coco));
    return collect(listImages(at('annotations/instances_val.json')));
  };
  const first = (fields) => (coco) => Object.assign(coco.annotations[0], fields);
  const [found, empty] = await read(first({ iscrowd: '0', segmentation: [[]] }));
  const coco = { imageId: 0, categoryIds: { '007': 0, été: 1 } };
  t.strictSame(found, { image: at('val/a.png'), boxes, frame, label: undefined, coco });
  t.strictSame(empty.boxes, []);
  t.equal((await read(first({ iscrowd: 1 })))[0].boxes[0].label, 'void');
  for (const [change, message] of [
    [first({ category_id: 9 }), /no category has the id 9/],
    [first({ image_id: 9 }), /no image has the id 9/],
    [first({ bbox: [1, 2, null, 4] }), /annotations\.0\.bbox\.2: expected a number/],
    [first({ segmentation: [[0, 0, 9, 9, 0, 9, 4]] }), /annotations\.0\.segmentation: .*vertex/],
    [first({ segmentation: { size: [48, 64], counts: [5, 5] } }), /add up to their size/],
    [(coco) => delete coco.categories, /no list of categories/],
    [(coco) => delete coco.images, /not a COCO file.*or a LabelMe file/],
    [(coco) => coco.images.push(coco.images[0]), /the same id/],
    [(coco) => Object.assign(coco.categories[0], { name: ' ' }), /name: it is empty/],
  ]) {
    await refuses(t, read(change), 'INVALID_ANNOTATION', message);
  }
});

/** The examples of a COCO file that lies among `files`. */
function cocoAmong(t, files, coco, name = 'result.json') {
  const at = folderOf(t, {
    ...Object.fromEntries(files.map((file) => [file, ''])),
    [name]: JSON.stringify(coco),
  });
  return { at, listed: collect(listImages(at(name))) };
}

t.test('COCO objects without a box', async (t) => {
  // Rows 2 to 4 of columns 1 and 2, in an image 48 high. The text is how COCO compresses the counts.
  const counts = [50, 3, 45, 3, 2971];
  const outlined = [box('007', 1, 2, 3, 5), boxes[1]];
  for (const [name, [fields, wanted]] of Object.entries({
    empty: [{ bbox: [] }, [boxes[1]]],
    null: [{ bbox: null, category_id: null, segmentation: [] }, [boxes[1]]],
    absent: [{ bbox: undefined }, [boxes[1]]],
    'a polygon': [{ bbox: [], segmentation: [[1, 2, 3, 2, 2, 5]] }, outlined],
    'run lengths': [{ bbox: [0, 0, 0, 0], segmentation: { size: [48, 64], counts } }, outlined],
    compressed: [{ bbox: [], segmentation: { size: [48, 64], counts: 'b13]10^k2' } }, outlined],
    'dragged backwards': [{ bbox: [3, 5, -2, -3] }, outlined],
  })) {
    await t.test(name, async (t) => {
      const coco = cocoOf([image]);
      Object.assign(coco.annotations[0], fields);
      const [found] = await cocoAmong(t, ['a.png'], coco).listed;
      t.strictSame(
        found.boxes.map(({ outline, ...corners }) => corners),
        wanted,
      );
    });
  }
});

t.test('a crowd gives its image its label', async (t) => {
  const person = box('person', 0, 0, 9, 9);
  const coco = cocoOf([
    { ...image, boxes: [person, person] },
    { ...image, name: 'b.png', boxes: [person] },
  ]);
  for (const crowd of coco.annotations.slice(1)) crowd.iscrowd = 1;
  t.match(await cocoAmong(t, [], coco).listed, [
    { label: 'person', boxes: [person, { label: 'void' }] },
    { label: 'person', boxes: [{ label: 'void' }] },
  ]);
});

for (const [written, file] of [
  ['/data/upload/4/cb0618f6-a.png', 'images/cb0618f6-a.png'],
  ['..\\..\\label-studio\\media\\upload\\4\\cb0618f6-a.png', 'images/a.png'],
  ['C:\\Users\\me\\day 1\\a.png', 'day 1/a.png'],
  ['/data/local-files/?d=shots%2Fcaf%C3%A9.png', 'café.png'],
  ['https://example.com/bucket/my%20a.png?expires=1&key=a/b', 'my a.png'],
  ['s3://bucket/task_7/a.png', 'images/0f3a9c1e__a.png'],
  ['a_png.rf.0123456789abcdef0123456789abcdef.jpg', 'a.png'],
]) {
  t.test(`a COCO file finds ${file} by its tool's name for it`, async (t) => {
    const coco = cocoOf([{ ...image, name: written }]);
    await t.test('beside it', async (t) => {
      const { at, listed } = cocoAmong(t, [file], coco);
      t.match(await listed, [{ image: at(file), boxes }]);
    });
    await t.test('among the inputs', async (t) => {
      const { at, listed } = cocoAmong(t, [`in/deep/${file}`], coco, 'out/result.json');
      await listed;
      const examples = await withAnnotations(
        [{ image: at('in/deep', file) }],
        at('out/result.json'),
      );
      t.strictSame(examples[0].boxes, boxes);
    });
  });
}

t.test("no image takes another's boxes", async (t) => {
  const names = [
    '/x/1.png',
    '/y/1.png',
    '/x/2.png',
    '/y/2.png',
    '20240101-3.png',
    'http://a/4.png',
    'http://b/4.png',
  ];
  const files = ['x/1.png', '1.png', '2.png', '3.png', '4.png'];
  const { at, listed } = cocoAmong(t, files, cocoOf(names.map((name) => ({ ...image, name }))));
  const found = (await listed).map(({ image }) => files.find((file) => at(file) === image) ?? '-');
  t.equal(found.join(' '), 'x/1.png 1.png - - - - -');
});

t.test('an image with two masks is refused', (t) => {
  const listed = ['a.png', 'b.png'].map((mask) => ({ image: '1.png', mask }));
  return refuses(t, withAnnotations(listed), 'INVALID_ANNOTATION', /two masks, a.png and b.png/);
});

/** Each image's name, with its mask's or the count of its boxes. */
async function attached(t, names, input, source) {
  const files = names.map((name) => [name, name.endsWith('.xml') ? vocXml(image) : '']);
  const at = folderOf(t, Object.fromEntries(files));
  const listed = await collect(listImages(at(input)));
  const nameOf = (file) => path.relative(at(), file).replaceAll(path.sep, '/');
  return Object.fromEntries(
    (await withAnnotations(listed, source && at(source))).map(({ image, mask, boxes }) => [
      nameOf(image),
      mask ? nameOf(mask) : (boxes?.length ?? 0),
    ]),
  );
}

for (const [name, [files, input, source, wanted]] of Object.entries({
  'VOC files are found beside the images': [
    ['a.jpg', 'a.xml', 'b.jpg'],
    '.',
    undefined,
    { 'a.jpg': 2, 'b.jpg': 0 },
  ],
  'also when their folder is named': [
    ['a.jpg', 'a.xml', 'b.jpg'],
    '.',
    '.',
    { 'a.jpg': 2, 'b.jpg': 0 },
  ],
  'and in the VOC layout': [
    ['JPEGImages/a.jpg', 'Annotations/a.xml'],
    'JPEGImages',
    undefined,
    { 'JPEGImages/a.jpg': 2 },
  ],
  'masks beside the images': [
    ['a.jpg', 'a_mask.png', 'b.jpg', 'c.bmp', 'c_GT.bmp'],
    '.',
    '.',
    { 'a.jpg': 'a_mask.png', 'b.jpg': 0, 'c.bmp': 'c_GT.bmp' },
  ],
  'labels beside the images': [
    ['a.jpg', 'a_label.png', 'b.jpg', 'b-Labels.png'],
    '.',
    '.',
    { 'a.jpg': 'a_label.png', 'b.jpg': 'b-Labels.png' },
  ],
  'an image whose own name ends like a mask': [
    ['in/a.jpg', 'in/a_label.jpg', 'm/a.png', 'm/a_label.png'],
    'in',
    'm',
    { 'in/a.jpg': 'm/a.png', 'in/a_label.jpg': 'm/a_label.png' },
  ],
  'masks in a sub-folder of the input': [
    ['a.jpg', 'masks/a.png'],
    '.',
    'masks',
    { 'a.jpg': 'masks/a.png' },
  ],
  'namesakes are told apart by their folders': [
    ['in/x/1.jpg', 'in/y/1.jpg', 'm/x/1.png', 'm/y/1.png'],
    'in',
    'm',
    { 'in/x/1.jpg': 'm/x/1.png', 'in/y/1.jpg': 'm/y/1.png' },
  ],
  "another folder's mask does not replace an image's own": [
    ['in/x/1.jpg', 'm/x/1.png', 'm/y/1.png'],
    'in',
    'm',
    { 'in/x/1.jpg': 'm/x/1.png' },
  ],
})) {
  t.test(name, async (t) => t.strictSame(await attached(t, files, input, source), wanted));
}

for (const [files, message] of [
  [['in/x/1.jpg', 'in/y/1.jpg', 'm/1.png'], /could be of/],
  [['in/1.jpg', 'm/x/1.png', 'm/y/1.png'], /could have the annotation of/],
  [['in/1.jpg', 'm/2.png'], /Nothing in.*_mask, _label, _gt/],
]) {
  t.test(`no guess for ${files}`, (t) =>
    refuses(t, attached(t, files, 'in', 'm'), 'INVALID_ANNOTATION', message),
  );
}

// Pascal VOC and COCO files, and how annotations find their images.

import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { listImages } from 'hyperfeatures';
import t from 'tap';
import { withAnnotations } from '../../dist/annotations/attach.js';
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
  const [found, empty] = await read(first({ iscrowd: '0', segmentation: [[0, 0, 9, 9, 0, 9]] }));
  t.strictSame(found, { image: at('val/a.png'), boxes, frame, label: undefined });
  t.strictSame(empty.boxes, []);
  t.equal((await read(first({ iscrowd: 1 })))[0].boxes[0].label, 'void');
  for (const [change, message] of [
    [first({ category_id: 9 }), /no category has the id 9/],
    [first({ image_id: 9 }), /no image has the id 9/],
    [first({ bbox: [1, 2, null, 4] }), /annotations\.0\.bbox\.2: expected a number/],
    [(coco) => coco.images.push(coco.images[0]), /the same id/],
    [(coco) => Object.assign(coco.categories[0], { name: ' ' }), /name: it is empty/],
  ]) {
    await refuses(t, read(change), 'INVALID_ANNOTATION', message);
  }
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
  [['in/1.jpg', 'm/2.png'], /Nothing in/],
]) {
  t.test(`no guess for ${files}`, (t) =>
    refuses(t, attached(t, files, 'in', 'm'), 'INVALID_ANNOTATION', message),
  );
}

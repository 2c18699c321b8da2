// Every page of a stack is an image, and its name can be read back.

import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { listImages, loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { openImage } from '../../dist/images/decode.js';
import { DEFAULT_LIMITS } from '../../dist/images/limits.js';
import { labelAt, REGIONS, stripedScenes } from '../support/annotations.js';
import { collect, near, refuses } from '../support/checks.js';
import { draw, repaint, scene } from '../support/images.js';
import { folderOf, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';
import { runCommand } from '../support/processes.js';
import { tarOf } from '../support/tar.js';
import { tiffOf } from '../support/tiff.js';

const model = await smallModel();
const pictures = times(3, (seed) => scene(seed));
const wanted = await Promise.all(pictures.map((picture) => model.encode(picture)));
const stack = tiffOf(pictures.map((picture) => ({ picture })));

const flat = (value, width = 32, height = 32) => draw(width, height, () => value, Uint8Array);
const namesIn = async (inputs) =>
  (await collect(listImages(inputs))).map(({ name, image }) => name ?? image);

/** The first pixel of each page. */
async function pixelsOf(inputs) {
  const found = [];
  for await (const { image } of listImages(inputs)) {
    const read = async () => (await openImage(image, DEFAULT_LIMITS)).read();
    found.push(
      await read().then(
        ({ data, channels }) => [...data.subarray(0, channels)],
        ({ code }) => code,
      ),
    );
  }
  return found;
}

const pagesOf = (directories) => pixelsOf([{ image: tiffOf(directories) }]);

t.test('however a stack is given', async (t) => {
  const shard = tarOf({ 'cells/stack.tif': stack });
  const at = folderOf(t, {
    'in/cells/stack.tif': stack,
    'scan.lsm': stack,
    'list.csv': 'path,label\nin/cells/stack.tif,cells\n',
    'list.txt': 'in/cells/stack.tif',
    'shard.tar': shard,
    'shard.tgz': gzipSync(shard),
  });
  const file = at('in/cells/stack.tif');
  for (const [input, name] of [
    [file, file],
    [at('in'), file],
    [at('in/*/*.tif'), file],
    [at('list.csv'), file],
    [at('list.txt'), file],
    [[{ image: file }], file],
    [at('scan.lsm'), at('scan.lsm')],
    [at('shard.tar'), at('shard.tar/cells/stack.tif')],
    [at('shard.tgz'), at('shard.tgz/cells/stack.tif')],
  ]) {
    const names = await namesIn(input);
    t.strictSame(names, [`${name}#1`, `${name}#2`, `${name}#3`]);
    const vectorsOf = async (inputs) =>
      (await collect(model.encodeAll(listImages(inputs)))).map(({ vector }) => vector);
    near(t, await vectorsOf(input), wanted, 0, 'each page is its own picture');
    near(
      t,
      await vectorsOf(names.toReversed()),
      wanted.toReversed(),
      0,
      'and is read back by name',
    );
  }
  t.match(await collect(listImages(at('list.csv'))), Array(3).fill({ label: 'cells' }));

  await model.save(at('model.safetensors'));
  for (const input of ['in', 'shard.tar', 'shard.tgz']) {
    const { status } = await runCommand(`encode ${input} -m model.safetensors -o out.jsonl`, {
      cwd: at(),
    });
    const rows = readFileSync(at('out.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
    t.equal(status, 0);
    t.match(rows[2].path, /stack\.tif#3$/);
    near(
      t,
      rows.map(({ features }) => features),
      wanted,
      1e-6,
      `the command, on ${input}`,
    );
  }
});

t.test('names', async (t) => {
  const at = folderOf(t, {
    'stack.tif': stack,
    'real.tif#2': tiffOf([{ picture: pictures[0] }]),
    'real.tif': stack,
  });
  near(
    t,
    await model.encode(at('real.tif#2')),
    wanted[0],
    0,
    'a file that has the name comes first',
  );
  for (const page of [0, 4]) {
    await refuses(t, model.encode(at(`stack.tif#${page}`)), 'IMAGE_UNREADABLE', /pages are 1 to 3/);
  }
  const [{ vector, warning }] = await collect(model.encodeAll([at('stack.tif')]));
  near(t, vector, wanted[0], 0, 'where one image is wanted, it is the first');
  t.match(warning, /first of its 3 pages/);
});

t.test('the limit on bytes is for a page, and not for its stack', async (t) => {
  const limited = await loadModel(model.toBuffer(), { maxFileBytes: stack.length >> 1 });
  near(t, await limited.encode(`${folderOf(t, { 'a.tif': stack })('a.tif')}#3`), wanted[2], 0);
});

t.test('a stack of masks goes with its stack, and one mask with every page', async (t) => {
  const masks = tiffOf(times(3, (value) => ({ picture: flat(value) })));
  const at = folderOf(t, {
    'a.tif': stack,
    'masks.tif': masks,
    'mask.tif': tiffOf([{ picture: flat(1) }]),
  });
  const masksOf = async (mask) =>
    (await collect(listImages([{ image: at('a.tif'), mask: at(mask) }]))).map(({ mask }) => mask);
  t.strictSame(
    await masksOf('masks.tif'),
    times(3, (page) => at(`masks.tif#${page + 1}`)),
  );
  t.strictSame(await masksOf('mask.tif'), Array(3).fill(at('mask.tif')));
});

t.test('thumbnails and pyramid levels are not pages', async (t) => {
  const [full, half, small] = [flat(1, 128, 96), flat(2, 64, 48), flat(3, 32, 24)];
  const reduced = { tags: { 254: 1 } };
  t.strictSame(await pagesOf([{ picture: half, ...reduced }, { picture: full }]), [[1]], 'marked');
  t.strictSame(await pagesOf([{ picture: small }, { picture: full }]), [[1]], 'a thumbnail');
  t.strictSame(await pagesOf([{ picture: full, tile: 16 }, { picture: half }]), [[1]], 'a slide');
  t.strictSame(
    await pagesOf([{ picture: full }, { picture: full, tags: { 254: 4 } }]),
    [[1]],
    'a mask',
  );
  t.strictSame(
    await pagesOf([{ picture: full }, { picture: half }]),
    [[1], [2]],
    'pages of two sizes',
  );
});

const planes = (count, description) =>
  times(count, (value) => ({
    picture: flat(value),
    tags: value === 0 ? { 270: description } : {},
  }));

t.test('channels that are stored as pages', async (t) => {
  const imageJ = 'ImageJ=1.54\nimages=4\nchannels=2\nframes=2';
  t.strictSame(
    await pagesOf(planes(4, imageJ)),
    [
      [0, 1],
      [2, 3],
    ],
    'ImageJ',
  );
  t.equal((await pagesOf(planes(3, imageJ))).length, 3, 'a description that no longer fits');

  const ome = (data) =>
    `<?xml version="1.0"?><OME xmlns="x" UUID="urn:uuid:1"><Image><Pixels DimensionOrder="XYZCT" SizeC="2" SizeZ="2" SizeT="1">${data}</Pixels></Image></OME>`;
  t.strictSame(
    await pagesOf(planes(4, ome('<TiffData/>'))),
    [
      [0, 2],
      [1, 3],
    ],
    'OME',
  );
  const plane = (IFD, c, z, file) =>
    `<TiffData IFD="${IFD}" FirstC="${c}" FirstZ="${z}"><UUID FileName="x">urn:uuid:${file}</UUID></TiffData>`;
  const spread = ome(plane(0, 1, 0, 1) + plane(1, 0, 0, 1) + plane(0, 0, 1, 2) + plane(1, 1, 1, 2));
  t.strictSame(await pagesOf(planes(2, spread)), [[1, 0]], 'OME, of which another file holds half');
});

t.test("tifffile's stacks", needsPython, async (t) => {
  const at = folderOf(t);
  const pages = [0, 10, 20, 100, 110, 120].map((value) => [value, value + 1]);
  for (const name of oracle('tiffs', 'write_stacks', { folder: at() })) {
    t.strictSame(await pixelsOf(at(name)), pages, name);
  }
});

t.test('a stack that is cut short, or loops', async (t) => {
  const file = tiffOf(planes(3, 'three'));
  const cut = file.subarray(0, -600);
  t.strictSame(await pixelsOf([{ image: cut }]), [[0], [1], 'IMAGE_CORRUPT']);
  const looping = Buffer.from(file);
  file.copy(looping, file.length - 4, 4, 8);
  t.strictSame(await pixelsOf([{ image: looping }]), [[0], [1], [2]]);
});

t.test('a stack trains with its masks, however they are given', async (t) => {
  const striped = stripedScenes(6);
  const pages = striped.map(({ picture }) => picture);
  const masks = striped.map(({ picture: { width, height }, boxes }) =>
    draw(width, height, (x, y) => (labelAt(boxes, x, y) ? 255 : 0), Uint8Array),
  );
  const stackOf = (some) => tiffOf(some.map((picture) => ({ picture })));
  const at = folderOf(t, {
    'images/cells.tif': stackOf(pages),
    'masks/cells_mask.tif': stackOf(masks),
    'beside/cells.tif': stackOf(pages),
    'beside/cells_mask.tif': stackOf(masks),
    'short/cells.tif': stackOf(masks.slice(0, 2)),
    'one/cells.tif': stackOf(masks.slice(0, 1)),
    'list.csv': 'path,mask\nimages/cells.tif,masks/cells_mask.tif\n',
  });
  const hashOf = async (inputs, annotations) =>
    (await train(inputs, { ...REGIONS, annotations })).hash;
  const inMemory = await hashOf(pages.map((image, page) => ({ image, mask: masks[page] })));
  t.equal(await hashOf(at('list.csv')), inMemory, 'in a list');
  t.equal(await hashOf(at('images'), at('masks')), inMemory, 'in a folder');
  t.equal(await hashOf(at('beside'), at('beside')), inMemory, 'beside it');
  const named = times(6, (page) => at(`images/cells.tif#${page + 1}`));
  t.equal(await hashOf(named, at('masks')), inMemory, 'for pages that are named');
  await refuses(
    t,
    hashOf(at('images'), at('short')),
    'INVALID_ANNOTATION',
    /cells\.tif.*2 pages, and its stack has 6/,
  );
  t.equal(
    await hashOf(at('images'), at('one')),
    await hashOf(pages.map((image) => ({ image, mask: masks[0] }))),
    'one for all',
  );
});

t.test('the pages of a copied stack are copies', async (t) => {
  const at = folderOf(t, { 'a/one.tif': stack, 'b/two.tif': stack });
  const { warnings } = await smallModel({ task: 'classify' }, at());
  t.match(warnings.join('\n'), /one\.tif#1.*two\.tif#1/);
});

t.test('a stack is one group', async (t) => {
  const files = times(12, (seed) => {
    const frames = times(4, (frame) => ({
      picture: repaint(scene(seed), (pixel) => pixel.map((value) => value + frame)),
    }));
    return [`${'ab'[seed % 2]}/${seed}.tif`, tiffOf(frames)];
  });
  const { heldOut } = await smallModel(
    { task: 'classify', words: 32 },
    folderOf(t, Object.fromEntries(files))(),
  );
  t.ok(heldOut.accuracy < 0.85, `labels that mean nothing score ${heldOut.accuracy}`);
});

t.test('an array with its channels last, of which tifffile made a page for each row', async (t) => {
  const rows = times(20, (row) => ({
    picture: flat(row, 5, 30),
    tags: row ? {} : { 270: '{"shape": [20, 30, 5]}' },
  }));
  t.strictSame(await pagesOf(rows), ['IMAGE_UNSUPPORTED']);
});

import { denseSift } from 'hyperfeatures/kernels';
import t from 'tap';
import { near, refuses } from '../support/checks.js';
import { draw, lumaOf, pixelAt, planeOf, repaint, scene } from '../support/images.js';
import { correlation, norm, rowsOf, sum, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';

const ONE_LAYER = {
  layers: 1,
  layersPerOctave: 3,
  stride: 8,
  cellSize: 4,
  epsilon: 0,
  root: false,
};

const picture = lumaOf(scene(1, 64, 48));

/** The middle patch of a ramp's 3 x 3 is clear of the border. */
const MIDDLE = 4;

function ramp(degrees, slope) {
  const angle = (degrees * Math.PI) / 180;
  const along = (x, y) => (x - 16) * Math.cos(angle) + (y - 16) * Math.sin(angle);
  return draw(32, 32, (x, y) => 0.5 + slope * along(x, y));
}

/** The raw histograms of a ramp of unit slope: every cell alike, but for the Gaussian window. */
function rawRamp(degrees) {
  const lower = Math.floor(degrees / 45);
  const upperShare = degrees / 45 - lower;
  return times(128, (index) => {
    const [row, column, bin] = [index >> 5, (index >> 3) & 3, index & 7];
    const share = bin === lower ? 1 - upperShare : bin === (lower + 1) % 8 ? upperShare : 0;
    return share * Math.exp(-((row - 1.5) ** 2 + (column - 1.5) ** 2) / 8);
  });
}

const unit = (values) => values.map((value) => value / norm(values));

for (const backend of ['native', 'typescript']) {
  const sift = async (image, options) =>
    rowsOf((await denseSift(image, { ...ONE_LAYER, backend, ...options })).descriptors);

  t.test(backend, async (t) => {
    t.test('a ramp votes for the two orientations beside its angle', async (t) => {
      for (const degrees of [0, 10, 45, 90, 112.5, 180, 200, 270, 350]) {
        const wanted = unit(unit(rawRamp(degrees)).map((value) => Math.min(value, 0.2)));
        near(t, (await sift(ramp(degrees, 0.02)))[MIDDLE], wanted, 2e-5, `${degrees} degrees`);
      }
    });

    t.test('the length is n / sqrt(n² + epsilon²)', async (t) => {
      const epsilon = 0.01;
      for (const slope of [0.0005, 0.003, 0.02]) {
        const raw = slope * norm(rawRamp(0));
        const descriptor = (await sift(ramp(0, slope), { epsilon }))[MIDDLE];
        near(t, norm(descriptor), raw / Math.hypot(raw, epsilon), 1e-4, `slope ${slope}`);
      }
    });

    t.test('a blank image gives zeros on every layer', async (t) => {
      const blank = draw(61, 47, () => 200, Uint8Array);
      const faded = (await sift(blank, { layers: 4, epsilon: 0.005 })).flat();
      near(t, faded, Array(faded.length).fill(0), 1e-4);
      t.strictSame(new Set((await sift(blank)).flat()), new Set([0]), 'with no epsilon too');
    });

    t.test('a mirror swaps the columns of cells, and reflects the orientations', async (t) => {
      const mirror = repaint(picture, (_, x, y) => pixelAt(picture, picture.width - 1 - x, y));
      const original = await sift(picture);
      const wanted = original.map((_, patch) => {
        const source = original[patch + 6 - 2 * (patch % 7)]; // Seven patches fit across.
        return times(128, (index) => source[((index ^ 24) & ~7) | ((4 - index) & 7)]);
      });
      near(t, await sift(mirror), wanted, 2e-5);
    });

    t.test('contrast, brightness and sample type do not matter', async (t) => {
      const wanted = await sift(picture);
      near(t, await sift(repaint(picture, ([grey]) => 0.6 + grey / 4)), wanted, 1e-4, 'dimmed');
      const deep = repaint(picture, ([grey]) => Math.round(65535 * grey), Uint16Array);
      near(t, await sift(deep), wanted, 1e-3, '16 bits');
    });

    t.test('root SIFT is the square root of a unit sum', async (t) => {
      const shares = (await sift(picture)).map((row) => row.map((value) => value / sum(row)));
      const roots = await sift(picture, { root: true });
      const squares = roots.flat().map((value) => value ** 2);
      near(t, squares, shares, 1e-6);
    });
  });
}

t.test("the paper's pyramid at 320x240", async (t) => {
  const blank = { data: new Uint8Array(320 * 240), width: 320, height: 240 };
  const { descriptors, frames } = await denseSift(blank, { ...ONE_LAYER, layers: 10 });
  const patches = (side, layer) => Math.floor((Math.round(side / 2 ** (layer / 3)) - 16) / 8) + 1;
  const wanted = times(10, (layer) => patches(320, layer) * patches(240, layer));
  const places = rowsOf(frames);
  const found = times(10, (layer) => places.filter((place) => place[3] === layer).length);
  t.strictSame(found, wanted, 'patches on each layer');
  near(t, [descriptors.rows, descriptors.cols], [sum(wanted), 128], 0, 'a row for each');
  near(t, descriptors.rows, 2800, 50, 'about 2,800');
  t.strictSame(places[0], [8, 8, 16, 0], 'the first lies in the corner');
  t.equal(places.at(-1)[2], 128, 'the last is eight times as large');
});

t.test('bad pixels', async (t) => {
  const sift = (image) => denseSift(image, ONE_LAYER);
  await refuses(t, sift(draw(15, 40, () => 0)), 'IMAGE_TOO_SMALL', /15x40/);
  await refuses(t, sift({ ...picture, width: 65 }), 'INVALID_DATA', /length/);
  await refuses(t, sift({ ...picture, width: 2 ** 16, height: 2 ** 16 }), 'INVALID_DATA');
  const holed = repaint(picture, ([grey], x, y) => (x === 5 && y === 0 ? Number.NaN : grey));
  await refuses(t, sift(holed), 'INVALID_DATA', /x 5, y 0 /);
});

t.test("it correlates with VLFeat's dense SIFT", needsPython, async (t) => {
  const image = lumaOf(scene(2, 128, 96));
  // An odd cell sits on VLFeat's own grid; an even one is half a pixel off it.
  for (const [cellSize, least] of [
    [4, 0.99],
    [5, 0.999],
  ]) {
    const { descriptors, frames } = await denseSift(image, { ...ONE_LAYER, cellSize });
    const centres = rowsOf(frames).map(([x, y]) => [x, y]);
    const theirs = oracle('vlfeat', 'dense_sift', {
      image: planeOf(image),
      cell_size: cellSize,
      centres,
    });
    const each = rowsOf(descriptors).map((row, patch) => correlation(row, theirs[patch]));
    const [mean, worst] = [sum(each) / each.length, Math.min(...each)];
    t.ok(mean >= least, `cells of ${cellSize}: the mean correlation is ${mean.toFixed(4)}`);
    t.ok(worst >= 0.95, `and the worst is ${worst.toFixed(4)}`);
  }
});

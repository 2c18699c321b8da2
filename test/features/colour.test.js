import t from 'tap';
import { near } from '../support/checks.js';
import { lumaOf, repaint, scene } from '../support/images.js';
import { smallModel } from '../support/models.js';
import { norm, times } from '../support/numbers.js';

const COLOUR = { words: [8], colour: [8, 4], colourWeight: 0.5 };

/** Each leaves the luma as it is. */
const TINTS = { red: [0.2, -0.0598 / 0.587, 0], blue: [0, -0.0228 / 0.587, 0.2], grey: [0, 0, 0] };

const greyScene = (seed) => lumaOf(scene(seed));
const tinted = (seed, tint) =>
  repaint(greyScene(seed), ([grey]) => TINTS[tint].map((shift) => grey + shift));

/** The same scenes in every class. The grey ones have a single channel. */
const examplesFrom = (first) =>
  Object.keys(TINTS).flatMap((label) =>
    times(6, (index) => ({
      label,
      image: label === 'grey' ? greyScene(first + index) : tinted(first + index, label),
    })),
  );

const [training, test] = [examplesFrom(0), examplesFrom(20)];
const model = await smallModel({ ...COLOUR, task: 'classify' }, training);

t.test('pictures that differ only in colour', async (t) => {
  t.equal((await model.evaluate(test)).accuracy, 1, 'are told apart');
  const blind = await smallModel({ words: [8], task: 'classify' }, training);
  near(t, await blind.encode(tinted(1, 'red')), await blind.encode(greyScene(1)), 1e-3, 'or not');
});

t.test('a grey picture is the same in 1, 3 or 4 channels', async (t) => {
  const grey = repaint(greyScene(9), ([value]) => 255 * value, Uint8Array);
  const wanted = await model.encode(grey);
  near(t, await model.encode(repaint(grey, ([v]) => [v, v, v])), wanted, 1e-4);
  near(t, await model.encode(repaint(grey, ([v]) => [v, v, v, 255])), wanted, 1e-4);
});

t.test('each colour level has the length colourWeight', async (t) => {
  const vector = await model.encode(scene(3));
  const lengths = model.inspect().levels.map(({ columns }) => norm(vector.subarray(...columns)));
  near(t, lengths, [1, 0.5, 0.5], 1e-5);
});

t.test('a model that saw only grey takes colour', async (t) => {
  for (const outputs of ['histogram', 'fisher']) {
    const grey = await smallModel({ ...COLOUR, outputs }, times(4, greyScene));
    near(t, norm(await grey.encode(scene(3))), Math.sqrt(1.5), 1e-4, outputs);
  }
});

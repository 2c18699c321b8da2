// Scientific images: channels that say nothing of the labels, and copies with other bit depths.

import path from 'node:path';
import { type Example, listImages, type Pixels, train } from 'hyperfeatures';
import sharp from 'sharp';
import { mean, range } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import { type Experiment, each, listOf, percent, table, trainOn } from './shared.ts';

interface Labelled extends Example {
  image: Pixels;
}

async function pixelsOf(input: string, space: 'b-w' | 'srgb'): Promise<Labelled[]> {
  const examples: Labelled[] = [];
  for await (const { image, label } of listImages(input)) {
    const decoding = sharp(image as string)
      .toColourspace(space)
      .raw();
    const { data, info } = await decoding.toBuffer({ resolveWithObject: true });
    examples.push({ label, image: { data, width: info.width, height: info.height } });
  }
  return examples;
}

/** Grey pictures of one size, as the channels of one. */
function stacked(planes: Pixels[]): Pixels {
  const [{ width, height }] = planes;
  const data = new Uint8Array(planes.length * width * height).map(
    (_, at) => planes[at % planes.length].data[Math.floor(at / planes.length)],
  );
  return { data, width, height };
}

/** Each tile as the fifth of six channels. The others are tiles that are drawn at random. */
const amongOthers = (examples: Labelled[], random: Random) =>
  examples.map(({ label, image }) => {
    const other = () => examples[random.below(examples.length)].image;
    return { label, image: stacked(range(6).map((channel) => (channel === 4 ? image : other()))) };
  });

/** With a fourth channel of zeros, pixels are channels and no longer colours. */
const asChannels = (examples: Labelled[]) =>
  examples.map(({ label, image: { data, width, height } }) => {
    const wider = new Uint8Array(4 * width * height).map((_, at) =>
      at % 4 < 3 ? data[at - Math.floor(at / 4)] : 0,
    );
    return { label, image: { data: wider, width, height, alpha: false } };
  });

function fewOf(examples: Labelled[], count: number, random: Random): Labelled[] {
  const mixed = random.shuffle([...examples]);
  const labels = [...new Set(mixed.map(({ label }) => label))];
  return labels.flatMap((own) => mixed.filter(({ label }) => label === own).slice(0, count));
}

export const compareChannels: Experiment = async ({ data, seeds }) => {
  const [grey, colour] = await each(['b-w', 'srgb'] as const, (space) =>
    each(['train', 'test'], (part) => pixelsOf(path.join(data, 'eurosat', part), space)),
  );
  const same = (examples: Labelled[]) => examples;
  const forms = [
    ['the grey tile alone', grey, same],
    ['the grey tile as the fifth of six channels', grey, amongOthers],
    ['RGB', colour, same],
    ['red, green and blue as channels', colour, asChannels],
  ] as const;
  const counts = [10, 40, 200];
  const rows = await each(forms, async ([name, [training, test], form]) => {
    const figures = await each(counts, async (count) => {
      const accuracies = await each(seeds, async (seed) => {
        const random = new Random(seed);
        const model = await train(form(fewOf(training, count, random), random), {
          task: 'classify',
          seed,
        });
        return (await model.evaluate(form(test, random))).accuracy;
      });
      return percent(mean(accuracies), 1);
    });
    return [name, ...figures];
  });
  return table(['input', ...counts.map((count) => `${count} a class`)], rows);
};

export const compareBitDepths: Experiment = async ({ data, seeds }) => {
  const test = await pixelsOf(listOf(data, 'kth', 'test'), 'b-w');
  const models = await each(seeds, (seed) => trainOn(data, 'kth', { seed }));
  const inBits = (bits: number) =>
    test.map(({ label, image }) => {
      const deep = Uint16Array.from(image.data, (value) =>
        Math.round((value * (2 ** bits - 1)) / 255),
      );
      return { label, image: { ...image, data: deep } };
    });
  const accuracyOn = async (examples: Labelled[]) =>
    percent(
      mean(await each(models, async (model) => (await model.evaluate(examples)).accuracy)),
      1,
    );
  const depths = [8, 10, 12, 14, 16];
  const figures = [
    await accuracyOn(test),
    ...(await each(depths, (bits) => accuracyOn(inBits(bits)))),
  ];
  return table(['originals', ...depths.map((bits) => `${bits} bits in 16`)], [figures]);
};

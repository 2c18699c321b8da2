// Regions (section 5 of the hyperfeatures paper): the image is tiled with overlapping squares, and
// each is described by the features, of every level and scale, whose support lies inside it.

import { readTruth } from '../annotations/truth.js';
import { invalid } from '../errors.js';
import { type Encoder, encodeImage } from '../hyperfeatures/levels.js';
import type { Example } from '../images/example.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageTask } from '../images/stream.js';
import {
  decodeImage,
  scaleToOriginal,
  type WorkingImage,
  workingImage,
} from '../images/working.js';
import { type Matrix, takeRows } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { type Shared, sharing, unpack } from '../runtime/shared.js';
import { move } from '../runtime/task.js';
import { patchOf } from '../stages/descriptor.js';
import { evenAxis, framesOf, type Grid, type Nodes } from '../stages/nodes.js';
import { trapezoids } from '../stages/pooling.js';
import { pyramidOf } from '../stages/pyramid.js';
import type { Training } from '../training.js';
import { learnClassifier } from './classifier.js';
import { dealFolds, FOLDS } from './folds.js';
import { RowCollector } from './rows.js';
import { type Labelling, labelSites } from './sites.js';

/** In the working image's pixels. */
export interface Regions {
  size: number;
  stride: number;
  /** How many levels have features small enough to fit in a region. */
  levels: number;
}

/** The side of the smallest support that each level's votes have, away from the borders. */
function supportsOf(encoder: Encoder, side: number): number[] {
  const [{ descriptor, levels }] = encoder.streams;
  let { grids } = pyramidOf({ width: side, height: side }, patchOf(descriptor), descriptor);
  return levels.map(({ neighbourhood, topics }) => {
    const pooled = trapezoids(grids, neighbourhood).grids;
    const [{ x }] = topics?.document === 'neighbourhood' ? pooled : grids;
    grids = pooled;
    return x.to[x.count >> 1] - x.from[x.count >> 1];
  });
}

export function planRegions(encoder: Encoder, size: number, stride: number): Regions {
  const supports = supportsOf(encoder, Math.min(2 * size + 64, 1024));
  const levels = supports.filter((support) => support <= size + 1e-3).length;
  if (levels > 0) return { size, stride, levels };
  throw invalid('region', `at least ${Math.ceil(supports[0])}, to hold a feature`, size);
}

/** The encoder without the levels that regions cannot hold. */
export const regionEncoder = ({ preparation, streams }: Encoder, regions: Regions): Encoder => ({
  preparation,
  streams: streams.map((stream) => ({ ...stream, levels: stream.levels.slice(0, regions.levels) })),
});

/** Centres every `stride` pixels over the whole image. Regions are clipped at its borders. */
function regionGrid({ rows, cols }: Matrix, { size, stride }: Regions): Grid {
  const [x, y] = [cols, rows].map((side) => {
    const count = Math.max(1, Math.round(side / stride));
    return evenAxis(count, (side - (count - 1) * stride) / 2, stride, size, side);
  });
  return { layer: 0, first: 0, x, y };
}

export function describeRegions(
  context: Context,
  { encoder, regions }: { encoder: Encoder; regions: Regions },
  image: WorkingImage,
): Nodes<Matrix> {
  const grid = regionGrid(image.grey, regions);
  return {
    grids: [grid],
    values: encodeImage(context, regionEncoder(encoder, regions), image, grid),
  };
}

interface RegionTraining {
  encoder: Encoder;
  regions: Regions;
  labelling: Labelling;
}

const labelledRegions = defineImageTask(
  import.meta.url,
  'labelled regions',
  async (context, subject, settings: { model: Shared<RegionTraining>; limits: ImageLimits }) => {
    const model = unpack(settings.model);
    const decoded = await decodeImage(subject.image, model.encoder.preparation, settings.limits);
    const truth = await readTruth(
      subject,
      decoded.original,
      model.labelling.palette,
      settings.limits,
    );
    const image = workingImage(context, decoded);
    const { grids, values } = describeRegions(context, model, image);
    const { sites, labels } = labelSites(
      framesOf(grids, scaleToOriginal(image)),
      truth,
      model.labelling,
    );
    const rows = takeRows(values, sites);
    move(rows.data);
    return { rows, labels };
  },
);

/** `examples` are in random order. */
export async function learnRegionClassifier(
  training: Training,
  examples: Example[],
  model: RegionTraining,
) {
  const folds = dealFolds(examples, FOLDS);
  const collector = new RowCollector(training, regionEncoder(model.encoder, model.regions));
  try {
    await sharing(model, async (shared) => {
      const results = training.mapImages('encoding regions', labelledRegions, examples, {
        model: shared,
      });
      for await (const { index, value } of results)
        await collector.add(value.rows, value.labels, folds[index]);
    });
    return await learnClassifier(training, await collector.finish(true));
  } finally {
    await collector.close();
  }
}

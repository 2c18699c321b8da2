import { copyMatrix, sliceRows } from '../../base/matrix.js';
import { gridsOf } from '../../features/descriptors/descriptor.js';
import { nodeAt } from '../../features/nodes.js';
import { MARGINS_PER_STRIP, stepGrowth } from '../../features/strips.js';
import { defineStripOperation } from '../../images/strips.js';
import { scaleToOriginal } from '../../images/working.js';
import { unpack } from '../../runtime/shared.js';
import { type Located, mapsOf, type ScoreMap } from '../../scoring/maps.js';
import {
  joinStrips,
  type Localiser,
  locate,
  type SiteScorer,
  stripSteps,
} from '../shared/localiser.js';
import type { Predicting } from '../task.js';
import { type CloudModel, scorePatches } from './apply.js';
import { type ChosenCloud, explain } from './explain.js';

export interface CloudLocaliser extends Localiser {
  cloud: CloudModel;
}

export interface Localisation extends Located {
  /** For 'cloud': the maps of every pyramid layer. `maps` is the first, and finest. */
  layers?: Record<string, ScoreMap>[];
  /** For 'cloud', with the option `parts`: one patch of each class, and the parts that it chose. */
  clouds?: ChosenCloud[];
}

/** About how many patches of the finest layer are scored at once. Their distances take some 40 MB. */
const CLOUDS_PER_STRIP = 2 ** 12;

export const patchScorer: SiteScorer<CloudLocaliser> = {
  unit: 'patches',
  preparation: ({ cloud }) => cloud.preparation,
  classes: ({ cloud }) => cloud.classes,
  grids: ({ cloud }, size) => gridsOf(cloud.descriptor, size),
  layout({ cloud: { descriptor, classifiers } }, { width }) {
    const { stride } = descriptor;
    const radius = Math.max(...classifiers.map((one) => one.radius));
    const rows = Math.ceil((stepGrowth(descriptor, 1) * radius) / stride);
    const height = Math.max(
      (CLOUDS_PER_STRIP * stride ** 2) / width,
      MARGINS_PER_STRIP * rows * stride,
    );
    return { reach: 0, rows, height };
  },
  scoreStrip(context, { cloud }, image) {
    const { grids, values } = scorePatches(context, cloud, image);
    const { top = 0, bottom = image.size.height } = image.strip ?? {};
    const owned = grids.map(({ first, x, y }) => {
      const firstAt = (position: number) => first + nodeAt(y, position) * x.count;
      return copyMatrix(sliceRows(values, firstAt(top), firstAt(bottom)));
    });
    return [owned];
  },
};

export const predictClouds = defineStripOperation(import.meta.url, 'predict', {
  ...stripSteps(patchScorer, ({ model }: Predicting<CloudLocaliser>) => unpack(model)),
  join(context, strips, image, { threshold, parts, ...settings }): Localisation {
    const model = unpack(settings.model);
    const [values] = joinStrips(strips);
    const grids = patchScorer.grids(model, image.size);
    return {
      ...locate(context, patchScorer, model, image, values, threshold),
      layers: grids.map((grid) =>
        mapsOf(model.cloud.classes, grid, values, scaleToOriginal(image)),
      ),
      ...(parts && { clouds: explain(context, model.cloud, image, { grids, values }, parts) }),
    };
  },
});

// A classifier of regions, and its predictions.

import { memoised } from '../../base/collections.js';
import { integer } from '../../base/options.js';
import { orAuto, setting } from '../../base/settings.js';
import { defineStripOperation } from '../../images/strips.js';
import type { Classifier } from '../../learn/svm/classifier.js';
import { unpack } from '../../runtime/shared.js';
import { scoreRows, withoutUnusedLevels } from '../shared/head.js';
import {
  joinStrips,
  type Localiser,
  locate,
  type SiteScorer,
  stripSteps,
} from '../shared/localiser.js';
import type { Predicting } from '../task.js';
import {
  describeRegions,
  type RegionCoder,
  regionEncoder,
  regionGrid,
  regionStripLayout,
} from './regions.js';

const pixels = orAuto(integer(1, 65_536), 'a number of pixels');

export const REGIONS = {
  heading: 'Regions',
  settings: {
    region: setting(
      pixels,
      'auto',
      "the side of a region, in the working image's pixels; auto is 96, or less for small annotations",
    ),
    regionStride: setting(
      pixels,
      'auto',
      'pixels between regions; auto is a quarter of their side',
    ),
  },
};

export interface RegionModel extends RegionCoder, Localiser {
  classifier: Classifier;
}

export const regionScorer: SiteScorer<RegionModel> = {
  unit: 'regions',
  preparation: ({ encoder }) => encoder.preparation,
  classes: ({ classifier }) => classifier.classes,
  grids: ({ regions }, size) => [regionGrid(size, regions)],
  layout: regionStripLayout,
  scoreStrip: (context, model, image) =>
    scoreRows(context, model.classifier, describeRegions(context, model, image).rows).map(
      (scores) => [scores],
    ),
};

const pruned = memoised((model: RegionModel) => withoutUnusedLevels(model, regionEncoder(model)));
const modelIn = ({ model }: Predicting<RegionModel>) => pruned(unpack(model));

export const predictRegions = defineStripOperation(import.meta.url, 'predict', {
  ...stripSteps(regionScorer, modelIn),
  join: (context, strips, image, settings) =>
    locate(
      context,
      regionScorer,
      modelIn(settings),
      image,
      joinStrips(strips)[0],
      settings.threshold,
    ),
});

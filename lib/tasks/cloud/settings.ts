import { z } from 'zod';
import { integer, number, oneOf } from '../../base/options.js';
import { orAuto, setting, type ValuesOf } from '../../base/settings.js';
import { freePartsSchema, partitionsSchema } from '../../features/neighbour-graph.js';
import type { CLUSTERING } from '../../features/settings.js';
import type { LEARNING } from '../../learn/settings.js';
import { REGRESSIONS } from './basis.js';
import { OBJECTIVES } from './search.js';

export const CLOUDS = {
  heading: 'Clouds',
  settings: {
    architecture: setting(
      z.union([integer(1, 4), z.literal('auto')], '1, 2, 3, 4 or auto'),
      'auto',
      "a cloud's parts: 1 none, 2 details, 3 context, 4 both, or auto to choose for each class",
    ),
    partitions: setting(
      partitionsSchema,
      [],
      'in place of an architecture, the partitions (0 to 11) that give a part each',
    ),
    freeParts: setting(
      freePartsSchema,
      0,
      'in place of an architecture, parts that may be any neighbour',
    ),
    radius: setting(
      orAuto(number(1, 4096), 'a number of pixels'),
      'auto',
      "how far a cloud's parts may be from its root, or auto to choose for each class",
    ),
    models: setting(integer(1, 4096), 128, "L-KMEANS's K: the models of each class"),
    configurations: setting(
      integer(1, 64),
      5,
      "L-KMEANS's M: a model's positive anchors, and its negative ones",
    ),
    objective: setting(
      oneOf(OBJECTIVES),
      'nearest',
      "L-KMEANS's cost: of the nearest anchor, or the sum over all",
    ),
    regression: setting(
      oneOf(REGRESSIONS),
      'joint',
      'one joint regression on all anchors, or a mixture of one a model',
    ),
    basisWidth: setting(
      number(0.01, 100),
      0.3,
      "the width of the regression's Gaussians, in mean squared distances",
    ),
    ridge: setting(number(0, 1e6), 0.1, "the penalty on the regression's weights"),
  },
};

export type CloudSettings = ValuesOf<typeof CLOUDS | typeof CLUSTERING | typeof LEARNING>;

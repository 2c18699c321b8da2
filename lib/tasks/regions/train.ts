import type { ValuesOf } from '../../base/settings.js';
import type { Inputs } from '../../datasets/inputs.js';
import type { EncoderSettings } from '../../features/settings.js';
import { learnEncoder } from '../../features/training/learn.js';
import type { Run } from '../../images/run.js';
import { validationFolds } from '../../learn/folds.js';
import type { SvmSettings } from '../../learn/settings.js';
import type { DETECTIONS } from '../shared/localiser.js';
import { defineSiteTester } from '../shared/localiser-testing.js';
import {
  annotatedUnits,
  localiserOf,
  readAnnotatedSet,
  trainLocaliser,
} from '../shared/localiser-training.js';
import type { Trained, TrainingOptions } from '../task.js';
import { learnRegionClassifier } from './mining.js';
import { type REGIONS, type RegionModel, regionScorer } from './model.js';
import { planRegions } from './regions.js';

export const tester = defineSiteTester(import.meta.url, regionScorer);

export async function trainRegions(
  whole: Run,
  inputs: Inputs,
  given: EncoderSettings & SvmSettings & ValuesOf<typeof REGIONS | typeof DETECTIONS>,
  options: TrainingOptions,
): Promise<Trained<RegionModel>> {
  if (options.encoder && given.coordinates.some(Boolean)) {
    whole.warn(
      "The encoder has `coordinates`, so a region's score depends on where in the image it is.",
    );
  }
  const set = await readAnnotatedSet(whole, inputs, given, options);
  const { labelling, geometry } = set;
  const regionStride =
    given.regionStride === 'auto' ? Math.ceil(geometry.region / 4) : given.regionStride;
  const chosen = { ...geometry, regionStride };
  const settings = { ...given, ...chosen };

  const trained = await trainLocaliser(
    whole,
    set,
    { ...options, ...settings },
    tester,
    async (run, examples, checkpoint) => {
      const source = {
        list: () => examples,
        isRepeatable: true,
        masks: labelling.masks,
        checkpoint,
      };
      const encoder = options.encoder?.encoder ?? (await learnEncoder(run, settings, source));
      const regions = planRegions(encoder, settings.region, settings.regionStride);
      const folds = validationFolds(run.warn, annotatedUnits(examples));
      const { classifier, foldScorers } = await learnRegionClassifier(
        run,
        settings,
        { examples, folds },
        { encoder, regions, labelling },
      );
      const model = { encoder, regions, classifier, ...localiserOf(labelling) };
      const trials = foldScorers.map((scorer, fold) => ({
        model: { ...model, classifier: { ...classifier, scorer, byDepth: [] } },
        examples: examples.filter((_, index) => folds[index] === fold),
      }));
      return { model, trials };
    },
  );
  return { ...trained, chosen };
}

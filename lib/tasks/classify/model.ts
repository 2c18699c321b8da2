// A classifier of whole images, and its predictions.

import { memoised } from '../../base/collections.js';
import { argMax } from '../../base/matrix.js';
import { defineVectorOperation } from '../../features/encode.js';
import type { Encoder } from '../../features/levels.js';
import { decide, probabilitiesOf } from '../../learn/calibration.js';
import type { NoveltyDetector } from '../../learn/novelty.js';
import type { Classifier } from '../../learn/svm/classifier.js';
import { unpack } from '../../runtime/shared.js';
import { byClass } from '../../scoring/maps.js';
import { scoreRows, withoutUnusedLevels } from '../shared/head.js';
import type { Predicting } from '../task.js';
import { isFamiliar } from './familiarity.js';

export interface ImageClassifier {
  encoder: Encoder;
  classifier: Classifier;
  /** Models of format 2 and earlier have none. */
  familiarity?: NoveltyDetector;
}

export interface Classification {
  /** The likeliest class. */
  label: string;
  /** For a multi-label model: the classes whose probability is over a half, likeliest first. */
  labels?: string[];
  /** Whether the image is like those that the model learned from. If not, its label means little. */
  isFamiliar?: boolean;
  /** Each class's probability. They sum to 1, unless the model is multi-label. */
  probabilities: Record<string, number>;
  /** Each class's logit: the probabilities are their softmax or, if multi-label, their sigmoids. */
  scores: Record<string, number>;
}

const pruned = memoised<ImageClassifier, ImageClassifier>(withoutUnusedLevels);
const modelIn = ({ model }: Predicting<ImageClassifier>) => pruned(unpack(model));

export const classifyImages = defineVectorOperation(
  import.meta.url,
  'classify',
  (settings: Predicting<ImageClassifier>) => modelIn(settings).encoder,
  (context, vector, settings): Classification => {
    const { encoder, classifier, familiarity } = modelIn(settings);
    const { classes, isMultiLabel } = classifier;
    const [{ data: scores }] = scoreRows(context, classifier, vector);
    const probabilities = probabilitiesOf(scores, isMultiLabel);
    return {
      label: classes[argMax(scores)],
      ...(isMultiLabel && { labels: decide(scores, classifier).map((index) => classes[index]) }),
      ...(familiarity && { isFamiliar: isFamiliar(context, encoder, familiarity, vector.data) }),
      probabilities: byClass(classes, (index) => probabilities[index]),
      scores: byClass(classes, (index) => scores[index]),
    };
  },
);

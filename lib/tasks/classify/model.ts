// A classifier of whole images, and its predictions.

import { memoised } from '../../base/collections.js';
import { argMax } from '../../base/matrix.js';
import { defineVectorOperation } from '../../features/encode.js';
import type { Encoder } from '../../features/levels.js';
import { softmax } from '../../learn/calibration.js';
import type { Classifier } from '../../learn/svm/classifier.js';
import { unpack } from '../../runtime/shared.js';
import { byClass } from '../../scoring/maps.js';
import { scoreRows, withoutUnusedLevels } from '../shared/head.js';
import type { Predicting } from '../task.js';

export interface ImageClassifier {
  encoder: Encoder;
  classifier: Classifier;
}

export interface Classification {
  /** The likeliest class. */
  label: string;
  /** Each class's probability. They sum to 1. */
  probabilities: Record<string, number>;
  /** Each class's one-against-rest score, of which the probabilities are the softmax. */
  scores: Record<string, number>;
}

const pruned = memoised<ImageClassifier, ImageClassifier>(withoutUnusedLevels);
const modelIn = ({ model }: Predicting<ImageClassifier>) => pruned(unpack(model));

export const classifyImages = defineVectorOperation(
  import.meta.url,
  'classify',
  (settings: Predicting<ImageClassifier>) => modelIn(settings).encoder,
  (context, vector, settings): Classification => {
    const { classifier } = modelIn(settings);
    const { classes } = classifier;
    const [{ data: scores }] = scoreRows(context, classifier, vector);
    const probabilities = softmax(scores, false);
    return {
      label: classes[argMax(scores)],
      probabilities: byClass(classes, (index) => probabilities[index]),
      scores: byClass(classes, (index) => scores[index]),
    };
  },
);

import { z } from 'zod';
import { flag, integer, number, oneOf, seed } from '../base/options.js';
import { perLevel, setting, type ValuesOf } from '../base/settings.js';

export const LEARNING = {
  heading: 'Learning',
  settings: {
    seed: setting(seed, 0, 'the same seed and images give the same model'),
    memory: setting(integer(1, 8000), 512, 'megabytes of training rows to hold'),
  },
};

export const SVM = {
  heading: 'The SVMs',
  settings: {
    cost: setting(
      z.union(
        [number(1e-9, 1e9), oneOf(['auto', 'svm-light'])],
        'a positive number, auto or svm-light',
      ),
      'auto',
      "the SVM's C: auto to cross-validate it, svm-light for that program's rule, or a number",
    ),
    loss: setting(
      oneOf(['squared-hinge', 'hinge']),
      'squared-hinge',
      "the SVM's loss: squared-hinge or hinge",
    ),
    balance: setting(flag(), true, 'let every class count equally, however few examples it has'),
    levelWeights: setting(
      perLevel(number(0.01, 100)),
      [0.5, 1],
      'weights of the higher levels to try for each class',
    ),
  },
};

export type SvmSettings = ValuesOf<typeof LEARNING | typeof SVM>;

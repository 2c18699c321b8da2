import type { Case } from '../harness/case.js';
import { cloudCases } from './cloud.js';
import { gmmCases } from './gmm.js';
import { kMeansCases } from './kmeans.js';
import { ldaCases } from './lda.js';
import { overheadCases } from './overheads.js';
import { pipelineCases } from './pipeline.js';
import { poolingCases } from './pooling.js';
import { siftCases } from './sift.js';
import { svmCases } from './svm.js';
import { trainingCases } from './training.js';
import { writerCases } from './writers.js';

export const CASES: Case[] = [
  ...siftCases,
  ...kMeansCases,
  ...gmmCases,
  ...poolingCases,
  ...ldaCases,
  ...svmCases,
  ...cloudCases,
  ...pipelineCases,
  ...trainingCases,
  ...writerCases,
  ...overheadCases,
];

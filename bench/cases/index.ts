import type { Case } from '../harness/case.ts';
import { anomalyCases } from './anomaly.ts';
import { cloudCases } from './cloud.ts';
import { gmmCases } from './gmm.ts';
import { kMeansCases } from './kmeans.ts';
import { ldaCases } from './lda.ts';
import { overheadCases } from './overheads.ts';
import { pipelineCases } from './pipeline.ts';
import { poolingCases } from './pooling.ts';
import { segmentCases } from './segment.ts';
import { siftCases } from './sift.ts';
import { svmCases } from './svm.ts';
import { trainingCases } from './training.ts';
import { writerCases } from './writers.ts';

export const CASES: Case[] = [
  ...siftCases,
  ...kMeansCases,
  ...gmmCases,
  ...poolingCases,
  ...ldaCases,
  ...svmCases,
  ...cloudCases,
  ...pipelineCases,
  ...anomalyCases,
  ...segmentCases,
  ...trainingCases,
  ...writerCases,
  ...overheadCases,
];

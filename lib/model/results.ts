// The files that an evaluation or a cross-validation writes.

import { saveFile } from '../formats/atomic.js';
import type { Run } from '../images/run.js';
import type { Evaluated } from '../scoring/evaluation.js';
import type { ModelSummary } from './summary.js';

export async function writeReport(
  run: Run,
  file: string,
  summary: ModelSummary,
  { evaluation, testSet }: Evaluated,
) {
  const pageOf = testSet.inspection
    ? (await import('../report/inspection.js')).inspectionPage
    : (await import('../report/evaluation.js')).evaluationPage;
  await saveFile(file, await pageOf(run, summary, evaluation, testSet));
}

// The table of `train --folds --scores`: each image's probabilities, from the model that did not see it.

import { failureFrom, invalid } from '../base/errors.js';
import { range, rowOf, takeRows } from '../base/matrix.js';
import type { GroupedExample } from '../datasets/groups.js';
import { holdingLock } from '../formats/lock.js';
import { checkHoldsVectors, STDOUT } from '../formats/tables/index.js';
import { numberLabels, type Results, writeOutput } from '../formats/tables/output.js';
import { checkSiblings, filesOf } from '../formats/tables/record.js';
import type { Table } from '../formats/tables/table.js';
import { nameOf } from '../images/example.js';
import type { Run } from '../images/run.js';
import { probabilitiesOf } from '../learn/calibration.js';
import type { TestSet } from '../scoring/evaluation.js';
import { labelsOfRow } from '../scoring/mistakes.js';

const SOURCE = 'cross-validation';

/** Refuses, before any training, a table that could not be written. */
export async function checkScoresFile(file: string): Promise<void> {
  checkHoldsVectors(file);
  if (file === STDOUT) throw invalid('scores', 'a file', file);
  await checkSiblings(file, { model: '', content: 'probabilities' }, SOURCE);
}

/** Its rows are in the order of the input. */
export function writeScores(
  run: Run,
  file: string,
  model: string,
  { testSet, folds }: { testSet: TestSet; folds: number[] },
) {
  const { classes, scores, labelSets } = testSet;
  const examples = testSet.examples as GroupedExample[];
  const rows = range(examples.length).sort((a, b) => examples[a].position - examples[b].position);
  async function* chunks(): AsyncGenerator<Results> {
    const failures = run.skipped.map(({ name, error }) => ({ path: name, ...failureFrom(error) }));
    const names = rows.map((row) => {
      return {
        path: nameOf(examples[row], row),
        id: examples[row].id,
        ...labelsOfRow(testSet, row),
        fold: `${folds[row] + 1}`,
      };
    });
    const vectors = takeRows(scores, rows);
    for (const row of rows.keys())
      rowOf(vectors, row).set(probabilitiesOf(rowOf(vectors, row), labelSets !== undefined));
    yield { names, vectors, failures };
  }
  const ids = examples.some(({ id }) => id !== undefined) ? (['id'] as const) : [];
  const table: Table = {
    model,
    content: 'probabilities',
    columns: classes,
    nameColumns: ['path', 'label', ...ids, 'predicted', 'fold'],
    labelNumbers: numberLabels(classes),
  };
  return holdingLock(filesOf(file).workspace, file, () =>
    writeOutput(run.job, file, table, chunks(), { source: SOURCE, directory: process.cwd() }),
  );
}

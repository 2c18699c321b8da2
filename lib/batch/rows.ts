// Computes what a request asks for, an image at a time.

import { type Failure, failureFrom } from '../base/errors.js';
import type { RowName } from '../formats/tables/table.js';
import { type Example, nameOf } from '../images/example.js';
import { textOfLabels } from '../learn/labels.js';
import type { Streamed } from '../model/calls.js';
import type { Model } from '../model/model.js';
import type { Prediction } from '../model/tasks.js';
import type { AnyIterable, Job } from '../runtime/job.js';
import { ANOMALY, GOOD } from '../scoring/inspection.js';
import { Drawings } from './drawings.js';
import type { Request } from './request.js';

export interface Row {
  /** Absent where the numbers are in the document, as detections are. */
  vector?: ArrayLike<number>;
  /** What a prediction says of the image, in place of what its list says. */
  cells?: Pick<RowName, 'label' | 'isFamiliar'>;
  document?: object;
}

/** What became of an image: it has a row or a failure. */
export interface Outcome {
  listed: RowName & Pick<Example, 'coco'>;
  row?: Row;
  failure?: Failure;
  warning?: string;
  /** Why an image that has a row has no overlay, or no mask. */
  drawingFailure?: string;
}

export interface Computer {
  model: Model;
  job: Job;
}

function outcomeOf({ index, input, error, warning }: Streamed<Example, object>): Outcome {
  const { label, id } = input;
  const listed = { path: nameOf(input, index), label, id };
  return { listed, warning, failure: error && failureFrom(error) };
}

function predictedRow(model: Model, request: Request, prediction: Prediction, more?: object): Row {
  const { label, labels, isFamiliar, probabilities, score, isAnomalous } = prediction;
  // The detections' outlines say all that a label map does, in far less text.
  const dropped = {
    labelMap: undefined,
    ...(!request.maps && { maps: undefined, layers: undefined }),
  };
  return {
    ...(isAnomalous === undefined
      ? {
          vector: probabilities && model.classes.map((name) => probabilities[name]),
          cells: { label: textOfLabels(labels ?? label), isFamiliar },
        }
      : { vector: [score], cells: { label: isAnomalous ? ANOMALY : GOOD } }),
    document: request.documents ? { ...prediction, ...dropped, ...more } : undefined,
  };
}

/** Yields an outcome for each example, in order. Names are relative to `directory`. */
export async function* computeRows(
  { model, job }: Computer,
  request: Request,
  examples: AnyIterable<Example>,
  directory: string,
): AsyncGenerator<Outcome> {
  const { signal } = job;
  if (request.content === 'features') {
    for await (const result of model.encodeAll(examples, { signal })) {
      yield { ...outcomeOf(result), row: result.vector && { vector: result.vector } };
    }
    return;
  }
  const { parts, threshold } = request;
  const drawings = new Drawings(request, directory);
  yield* job.ordered(model.predictAll(examples, { signal, parts, threshold }), async (result) => {
    if (result.error) return outcomeOf(result);
    const drawn = await drawings.draw(model, job, result.input, result.prediction);
    const row = predictedRow(model, request, result.prediction, drawn);
    return {
      ...outcomeOf(result),
      row,
      drawingFailure: (drawn.overlayError ?? drawn.maskError)?.message,
    };
  });
}

/** Refuses a request that the model cannot meet, before any image is listed. */
export async function checkRequest(computer: Computer, request: Request): Promise<void> {
  await computeRows(computer, request, [], '.').next();
}

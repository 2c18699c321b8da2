import { counted } from '../base/wording.js';
import type { EvaluateOptions } from '../model/options.js';
import { inspectionTables, locationTables, scoreTables } from '../report/wording.js';
import type { Evaluation } from '../scoring/evaluation.js';
import { checkReport, interruption, openModel, type RunFlags } from './common.js';
import { ProgressDisplay } from './progress.js';
import { EXIT, say, table } from './status.js';

interface Flags extends RunFlags, EvaluateOptions {
  model: string;
  json?: boolean;
  report?: string;
}

export function describeEvaluation(evaluation: Evaluation): string {
  const tables = evaluation.byLabel
    ? inspectionTables(evaluation)
    : [...locationTables(evaluation), ...scoreTables(evaluation)];
  return tables.map(table).join('\n\n');
}

export async function run(inputs: string[], flags: Flags): Promise<number> {
  const { report, annotations, palette, instances, threshold } = flags;
  if (report !== undefined) await checkReport(report, [...inputs, flags.model]);
  const model = await openModel(flags.model, flags);
  const display = new ProgressDisplay(flags.quiet);
  const options = {
    report,
    annotations,
    palette,
    instances,
    threshold,
    signal: interruption(),
    onProgress: display.progress,
  };
  const evaluation = await model.evaluate(inputs, options).finally(() => display.stop());

  console.log(flags.json ? JSON.stringify(evaluation) : describeEvaluation(evaluation));
  for (const { input, message } of evaluation.skipped) say(`skipped ${input}: ${message}`);
  for (const warning of evaluation.warnings) display.warn(warning);
  const unknown = Object.entries(evaluation.unknownLabels);
  const leavesOut = evaluation.leftOut > 0;
  for (const [label, count] of unknown) {
    const images = counted(count, 'image');
    const outcome = leavesOut
      ? `skipped ${images} labelled ${label}`
      : `ignored the label ${label} in ${images}`;
    say(`${outcome}: the model has no such class`);
  }
  const hasSkipped = evaluation.skipped.length > 0 || leavesOut;
  return hasSkipped ? EXIT.skipped : EXIT.done;
}

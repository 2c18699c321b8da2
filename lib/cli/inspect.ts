import { HyperfeaturesError } from '../base/errors.js';
import type { Intensity, Range } from '../images/intensity.js';
import { backendOf } from '../model/release.js';
import type { ModelSummary } from '../model/summary.js';
import { checkReport, interruption, openModel, type RunFlags } from './common.js';
import { flagOf } from './flags.js';
import { ProgressDisplay } from './progress.js';
import { EXIT, table } from './status.js';

interface Flags extends RunFlags {
  json?: boolean;
  report?: string;
}

/** Records as the rows of a table, under their keys. */
const withHeading = (records: object[]) =>
  records.length === 0 ? [] : [Object.keys(records[0]), ...records.map(Object.values)];

const rangeText = ({ low, high }: Range) => `from ${low.toPrecision(5)} to ${high.toPrecision(5)}`;

const intensityRows = (intensity: Intensity) => [
  ['intensity', `${intensity.depth} ${rangeText(intensity)}; white is ${intensity.white}`],
  ...(intensity.channels ?? []).map((own, index) => [`channel ${index + 1}`, rangeText(own)]),
];

function describe(summary: ModelSummary, backend: string): string {
  const { threshold, intensity } = summary;
  const facts = [
    ['task', summary.multiLabel ? `${summary.task}, multi-label` : summary.task],
    ['preset', summary.preset],
    ...(summary.dimensions > 0 ? [['dimensions', summary.dimensions]] : []),
    ...(threshold === undefined ? [] : [['threshold', threshold.toFixed(2)]]),
    ...(summary.fitsBoxes ? [['boxes', 'fitted, and scored by probability']] : []),
    ...(summary.alignment ? [['alignment', summary.alignment]] : []),
    ...(intensity ? intensityRows(intensity) : []),
    ['format', summary.formatVersion],
    ['hash', summary.hash],
    ...(summary.encoderHash ? [['encoder hash', summary.encoderHash]] : []),
    ['runs here on', backend],
  ];
  const levels = withHeading(
    summary.levels.map((level) => ({ ...level, columns: level.columns.join(':') })),
  );

  const settings = Object.entries(summary.settings).map(([name, value]) => [
    flagOf(name),
    `${value}` || 'none',
  ]);
  const tables = [facts, levels, withHeading(summary.detectors ?? summary.classes), settings];
  return tables
    .filter((rows) => rows.length > 0)
    .map(table)
    .join('\n\n');
}

export async function run(file: string, inputs: string[], flags: Flags): Promise<number> {
  const { report } = flags;
  if (report !== undefined) await checkReport(report, [file, ...inputs]);
  else if (inputs.length > 0) {
    throw new HyperfeaturesError('INVALID_OPTION', 'Images are used only with --report');
  }
  const model = await openModel(file, flags);
  if (report !== undefined) {
    const display = new ProgressDisplay(flags.quiet);
    const images = inputs.length > 0 ? inputs : undefined;
    const options = { images, signal: interruption(), onProgress: display.progress };
    await model.report(report, options).finally(() => display.stop());
  }
  const summary = model.inspect();
  console.log(flags.json ? JSON.stringify(summary) : describe(summary, backendOf(model)));
  return EXIT.done;
}

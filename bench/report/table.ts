// The results as text. Columns have fixed widths, so each row can appear as soon as it is measured.

import { type Row, type Timing, timingOf } from '../harness/measure.ts';

const COLUMNS = [
  { title: 'case', width: 15, isText: true },
  { title: 'size', width: 31, isText: true },
  { title: 'native ms', width: 12 },
  { title: 'fallback ms', width: 13 },
  { title: 'ratio', width: 6 },
  { title: 'peer ms', width: 12 },
  { title: 'ratio', width: 6 },
  { title: 'peak', width: 5 },
  { title: ' best peer', width: 0, isText: true },
];

const line = (cells: string[]) =>
  COLUMNS.map(({ width, isText }, at) => cells[at][isText ? 'padEnd' : 'padStart'](width))
    .join(' ')
    .trimEnd();

export const TABLE_HEAD = line(COLUMNS.map(({ title }) => title));

export const LEGEND = [
  'Times are medians of CPU time on one thread, for one image where a case runs on images.',
  '± is half the interquartile range. A ratio is that time over the native time.',
  '~ marks a time that was measured on part of the work and scaled up.',
  "Peak is the textbook algorithm's arithmetic a second, as a share of the measured peak.",
].join('\n');

const threeDigits = (value: number) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));
const percent = (share?: number) => (share === undefined ? '' : `${Math.round(100 * share)}%`);

export const ratio = (value?: number) =>
  value === undefined ? '' : `${value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0)}×`;

function time(timing?: Timing): string {
  if (!timing) return '';
  const { median, spread, share } = timing;
  const range = spread === undefined ? 'once' : `±${percent(spread)}`;
  return `${share < 1 ? '~' : ''}${threeDigits(median)} ${range.padStart(4)}`;
}

/** One line of figures, and beneath it the other contenders, the quality and any remarks. */
export function formatRow(row: Row): string {
  const [native, fallback, peer] = (['native', 'fallback', 'peer'] as const).map((role) =>
    timingOf(row, role),
  );
  const figures = line([
    row.name,
    row.size,
    time(native),
    time(fallback),
    ratio(row.overFallback),
    time(peer),
    ratio(row.overPeer),
    percent(row.shareOfPeak),
    ` ${peer?.name ?? ''}`,
  ]);
  const others = row.timings
    .filter((timing) => ![native, fallback, peer].includes(timing))
    .map(({ name, median }) => `${name} ${threeDigits(median)} ms`);
  const scores = [native, fallback, peer].flatMap((timing) =>
    timing?.quality === undefined ? [] : `${timing.name} ${Number(timing.quality.toPrecision(5))}`,
  );
  const details = [
    others.join('; '),
    scores.length > 1 ? `${row.qualityName}: ${scores.join('; ')}` : '',
    ...row.remarks,
  ];
  return [figures, ...details.filter(Boolean)].join('\n    ');
}

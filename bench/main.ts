// `npm run bench`: measures the cases of ./cases/, and reports them.

import { mkdtempSync, rmSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import path from 'node:path';
import { readNpy } from 'hyperfeatures/kernels';
import { loadBackend } from '../dist/backend/load.js';
import { messageOf } from '../dist/base/errors.js';
import { findImages } from './data/images.ts';
import { Workload } from './data/workload.ts';
import type { Case } from './harness/case.ts';
import { type Bench, measure, type Row } from './harness/measure.ts';
import { measurePeak } from './harness/peak.ts';
import { findPython, Python } from './harness/python.ts';
import { type Options, parseCommandLine } from './options.ts';
import { formatRow, LEGEND, TABLE_HEAD } from './report/table.ts';

const NO_PEERS = 'left out; `npm run peers` installs them, or HYPERFEATURES_PYTHON names a Python';

/** npm runs scripts in the package's root, but a user's paths start from where they typed. */
const usersPath = (file: string) => path.resolve(process.env.INIT_CWD ?? '', file);

async function save(file: string, text: string): Promise<void> {
  await mkdir(path.dirname(usersPath(file)), { recursive: true });
  await writeFile(usersPath(file), text);
}

function reportFailure(message: string): void {
  console.error(message);
  process.exitCode = 1;
}

/** Gathers the data and the peers, and prints what the figures will have been measured on. */
async function setUp(options: Options, scratch: string, python?: Python) {
  // Through the environment it also reaches the commands that the cases start.
  if (options.simd) process.env.HYPERFEATURES_SIMD = options.simd;
  const { simd } = loadBackend('native');
  const matrix = options.matrix ? await readNpy(usersPath(options.matrix)) : undefined;
  const { origin, files } = await findImages(options.images && usersPath(options.images), scratch);
  const peers = await python?.versions();
  const peak = await measurePeak(python, options.repeats);

  const machine = `${cpus()[0]?.model.trim()}, ${simd}, Node.js ${process.versions.node}`;
  const data = `${files.length} images (${origin})${matrix ? `, rows of ${options.matrix}` : ''}`;
  const versions = peers && Object.entries(peers).map((entry) => entry.join(' '));
  console.log(`Machine  ${machine}`);
  console.log(`Peak     ${(peak.rate / 1e9).toFixed(0)} GFLOP/s in float32 (${peak.by})`);
  console.log(`Data     ${data}`);
  if (options.peers) console.log(`Peers    ${versions?.join(', ') ?? NO_PEERS}`);

  const { fallback, repeats } = options;
  const workload = new Workload(files, scratch, matrix);
  const bench: Bench = { workload, python, fallback, repeats, peak: peak.rate };
  return { bench, setting: { date: new Date().toISOString(), machine, peak, data, peers } };
}

/** A case that fails is named, and does not cost the others their results. */
async function measureAll(cases: Case[], bench: Bench): Promise<Row[]> {
  const rows: Row[] = [];
  console.log(`\n${TABLE_HEAD}`);
  for (const definition of cases) {
    try {
      const row = await measure(definition, bench);
      console.log(formatRow(row));
      rows.push(row);
    } catch (error) {
      reportFailure(`${definition.name} failed: ${messageOf(error)}`);
    }
  }
  console.log(`\n${LEGEND}`);
  return rows;
}

async function main(): Promise<void> {
  const { options, cases } = parseCommandLine();
  const executable = options.peers ? findPython() : undefined;
  if (options.chart && !executable)
    throw new Error(`The chart needs the peers, which are ${NO_PEERS}`);

  const scratch = mkdtempSync(path.join(tmpdir(), 'hyperfeatures-bench-'));
  process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
  const python = executable ? new Python(executable, path.join(scratch, 'arrays')) : undefined;
  try {
    const { bench, setting } = await setUp(options, scratch, python);
    const rows = await measureAll(cases, bench);
    if (options.json)
      await save(options.json, `${JSON.stringify({ ...setting, rows }, null, 2)}\n`);
    if (options.chart) {
      const { drawChart } = await import('./report/chart.ts');
      await save(
        options.chart,
        await drawChart(rows, `CPU time on one thread. ${setting.machine}`),
      );
    }
  } finally {
    python?.close();
  }
}

await main().catch((error) => reportFailure(messageOf(error)));

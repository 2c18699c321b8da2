// Runs that are stopped in every way, and then resumed.

import assert from 'node:assert/strict';
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import * as fc from 'fast-check';
import t from 'tap';
import { Checkpoint } from '../../dist/batch/checkpoint.js';
import { holds, near, refuses, until } from '../support/checks.js';
import { contentsOf, longList, outputsOf, shardsIn, thumbnails } from '../support/jobs.js';
import { folderOf, SMALL, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { flagsOf, runCommand, startCommand } from '../support/processes.js';

const IMAGES = 4000;
const model = await smallModel();
const other = await smallModel({ seed: 2 });
const files = { ...longList(IMAGES, 1000), model: model.toBuffer(), other: other.toBuffer() };
const at = folderOf(t, files);
const cwd = at();

const lineFor = (folder, flags = '') => `encode list.csv -m model -o ${folder}/x.npy ${flags}`;
const encode = (folder, flags, options) => runCommand(lineFor(folder, flags), { cwd, ...options });
const shardsOf = (folder) => shardsIn(at(folder, 'x.checkpoint'));

await encode('calm', '--threads 1');
const calm = contentsOf(at('calm'));

const isAsCalm = (t, folder) =>
  t.ok(JSON.stringify(contentsOf(at(folder))) === JSON.stringify(calm), 'the same files and bytes');

/** Leaves a checkpoint of three whole shards. */
async function withoutMount(folder, flags) {
  renameSync(at('mount'), at('away'));
  return encode(folder, flags).finally(() => renameSync(at('away'), at('mount')));
}

t.test('an undisturbed run', async (t) => {
  const { vectors, rows } = outputsOf(at('calm/x'));
  const kinds = await Promise.all(thumbnails.map((bytes) => model.encode(bytes)));
  const ids = times(IMAGES, (row) => row).filter((row) => row !== 5);
  t.equal(
    rows
      .slice(1)
      .map((row) => row[2])
      .join(),
    ids.join(),
  );
  near(
    t,
    vectors,
    ids.map((id) => kinds[id % kinds.length]),
    0,
    'every row is its own image',
  );
  t.strictSame(Object.keys(calm), ['x.errors.csv', 'x.meta.json', 'x.npy', 'x.rows.csv']);
});

t.test('Ctrl-C and kill -9', async (t) => {
  const statuses = [];
  for (const signal of ['SIGINT', 'SIGKILL', 'SIGKILL']) {
    const before = shardsOf('killed').length;
    const run = startCommand(lineFor('killed', '--resume --threads 1'), { cwd });
    await until(() => shardsOf('killed').length > before || run.isOver());
    run.child.kill(signal);
    statuses.push((await run.ended).status);
    t.notOk(existsSync(at('killed/x.npy')), 'no output appears');
  }
  t.strictSame(statuses, [1, 'SIGKILL', 'SIGKILL']);
  appendFileSync(at('list.csv'), 'local/0.jpg,late\n');
  t.equal((await encode('killed', '--resume --threads 3')).status, 3);
  writeFileSync(at('list.csv'), files['list.csv']);
  isAsCalm(t, 'killed');
});

t.test('a mount that drops', async (t) => {
  t.match(await withoutMount('dropped'), { status: 1, stderr: /--resume.*TOO_MANY_ERRORS/ });
  t.strictSame(readdirSync(at('dropped')), ['x.checkpoint']);
  t.match(await encode('dropped'), { status: 1, stderr: /CHECKPOINT_EXISTS/ });
  for (const line of ['list.csv -m other', 'local -m model']) {
    const result = await runCommand(`encode ${line} -o dropped/x.npy --resume`, { cwd });
    t.match(result, { status: 1, stderr: /CHECKPOINT_MISMATCH/ }, line);
  }

  const shard = at('dropped/x.checkpoint/1.shard');
  writeFileSync(shard, readFileSync(shard).fill(0, statSync(shard).size - 99));
  // These rows can now come only from the checkpoint, and the damaged shard cannot.
  renameSync(at('local'), at('away'));
  const lacking = await encode('dropped', '--resume');
  renameSync(at('away'), at('local'));
  t.match(lacking, { status: 1, stderr: /skipped local/ }, 'a damaged shard is computed again');
  const kept = statSync(at('dropped/x.checkpoint/0.shard')).mtimeMs;
  await withoutMount('dropped', '--resume');
  t.equal(statSync(at('dropped/x.checkpoint/0.shard')).mtimeMs, kept, 'a whole one is not');
  t.equal((await encode('dropped', '--resume')).status, 3);
  isAsCalm(t, 'dropped');
});

t.test('--max-errors and --restart', async (t) => {
  t.match(await encode('strict', '--max-errors 0'), { status: 1, stderr: /limit is 0/ });
  const result = await runCommand('encode local -m other -o strict/x.npy --restart', { cwd });
  t.equal(result.status, 0);
  t.match(outputsOf(at('strict/x')).record, { model: other.hash, rows: thumbnails.length });
});

t.test('images that passed a limit are tried again', async (t) => {
  const line = 'encode local -m model -o raised/x.npy';
  const strict = await runCommand(`${line} --max-pixels 100 --max-errors 0`, { cwd });
  t.match(strict, { status: 1, stderr: /TOO_MANY_ERRORS/ });
  t.equal((await runCommand(`${line} --resume`, { cwd })).status, 0);
  t.equal(outputsOf(at('raised/x')).record.rows, thumbnails.length);
});

t.test('a mount that drops just before the end', async (t) => {
  const at = folderOf(t, { ...longList(60, 30), model: files.model });
  renameSync(at('mount'), at('away'));
  const result = await runCommand(lineFor('out'), { cwd: at() });
  t.match(result, { status: 1, stderr: /last 30 files.*TOO_MANY_ERRORS/ });
});

t.test('a full disk', { skip: process.platform === 'win32' && 'needs ulimit' }, async (t) => {
  // No file may pass about 300 kB, which holds the list and a shard, and not the output.
  const wrapper = ['bash', '-c', 'ulimit -f 300 && exec "$@"', 'bash'];
  t.match(await encode('full', '', { wrapper }), { status: 1, stderr: /--resume.*OUTPUT_FAILED/s });
  t.strictSame(readdirSync(at('full')), ['x.checkpoint']);
  await withoutMount('full', '--resume');
  isAsCalm(t, 'full');
});

t.test('two runs cannot write one output', async (t) => {
  const first = startCommand('encode - -m model -o both/x.npy', { cwd });
  await until(
    () => existsSync(at('both/x.checkpoint')) && readdirSync(at('both/x.checkpoint')).length > 1,
  );
  t.match(await encode('both', '--restart'), { status: 1, stderr: /process \d+.*OUTPUT_LOCKED/ });
  first.child.stdin.end('local/0.jpg\n');
  t.equal((await first.ended).status, 0, 'and the first goes on');
});

t.test('a damaged checkpoint is never taken for a whole one', async (t) => {
  await withoutMount('fuzzed');
  const folder = at('fuzzed/x.checkpoint');
  async function read() {
    const checkpoint = await Checkpoint.open(folder);
    return [checkpoint.manifest, await checkpoint.entries(0), await checkpoint.read(0)];
  }
  const whole = await read();
  t.equal(whole[2].vectors.length, 255 * model.dimensions);

  const name = fc.constantFrom('manifest', 'list.jsonl', '0.shard');
  const damage = fc.tuple(name, fc.noBias(fc.nat(700)), fc.nat(7), fc.boolean());
  async function check([name, place, bit, isCut]) {
    const bytes = readFileSync(`${folder}/${name}`);
    const damaged = Buffer.from(bytes);
    damaged[place % bytes.length] ^= 1 << bit;
    writeFileSync(`${folder}/${name}`, isCut ? bytes.subarray(0, place % bytes.length) : damaged);
    await read()
      .then(
        (found) => assert.deepEqual(found, [whole[0], whole[1], undefined]),
        (error) => assert.match(error.code, /^CHECKPOINT_/),
      )
      .finally(() => writeFileSync(`${folder}/${name}`, bytes));
  }
  await holds(t, 'it is refused, or its shard is still to do', damage, check, 400);
});

t.test('online training', async (t) => {
  const at = folderOf(t, longList(1500));
  const settings = flagsOf({ ...SMALL, online: true });
  const lineFor = (model, flags = '') => `train list.csv -o ${model} ${settings} ${flags}`;
  const train = (model, flags) => runCommand(lineFor(model, flags), { cwd: at() });
  await train('calm');
  const run = startCommand(lineFor('stopped'), { cwd: at() });
  await until(() => existsSync(at('stopped.checkpoint')));
  run.child.kill('SIGKILL');
  await run.ended;
  t.match(await train('stopped'), { status: 1, stderr: /CHECKPOINT_EXISTS/ });
  t.match(await train('stopped', '--resume --seed 2'), { status: 1, stderr: /seed 1.*MISMATCH/ });

  // The library goes on from there, and is stopped half-way.
  const controller = new AbortController();
  const onProgress = ({ done }) => done > 700 && controller.abort();
  const options = { online: true, checkpoint: at('stopped.checkpoint'), onProgress };
  await refuses(
    t,
    smallModel({ ...options, signal: controller.signal }, at('list.csv')),
    'ABORTED',
  );
  t.match(readFileSync(at('stopped.checkpoint'), 'latin1'), /batches\\":4\d,/);
  await train('stopped', '--resume');
  t.ok(readFileSync(at('stopped')).equals(readFileSync(at('calm'))), 'the same model');
  t.notMatch(readdirSync(at()).join(), /stopped\./, 'and nothing else is left');
});

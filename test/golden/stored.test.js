// What release 0.1.0 stored keeps its identity, and its unfinished runs resume.

import { cpSync, readFileSync, rmSync } from 'node:fs';
import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { near } from '../support/checks.js';
import { outputsOf } from '../support/jobs.js';
import { folderOf } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runCommand } from '../support/processes.js';
import { fileAt } from './results.js';
import { encodeInputs, onlineImages, onlineSettings } from './unfinished.js';

const readJson = (name) => JSON.parse(readFileSync(fileAt(name), 'utf8'));

for (const name of ['encode', 'search', 'classify', 'regions', 'cloud']) {
  t.test(`${name} saves as the file that it came from`, async (t) => {
    const file = readFileSync(fileAt(`${name}.safetensors`));
    const lent = Buffer.from(file);
    const model = await loadModel(lent);
    lent.fill(0);
    model.toBuffer().fill(0);
    t.ok(model.toBuffer().equals(file), 'whatever the caller does to its own buffers');
    t.equal((await loadModel(model.toBuffer())).hash, model.hash);
    t.equal(model.inspect().formatVersion, 1);
  });
}

t.test('an unfinished encode resumes', async (t) => {
  const at = folderOf(t, encodeInputs);
  cpSync(fileAt('encode.checkpoint'), at('x.checkpoint'), { recursive: true });
  rmSync(at('done.png')); // Its rows can now come only from the checkpoint.
  const result = await runCommand('encode list.csv -m model -o x.npy --resume', { cwd: at() });
  t.match(result, { status: 0, stderr: /Resuming/ });
  const { vectors, rows } = outputsOf(at('x'));
  const { vector } = readJson('results.json').search;
  near(t, vectors, Array(257).fill(vector), 1e-3);
  t.strictSame(rows.slice(1).map(String), [...times(256, () => 'done.png,a'), 'to-do.png,b']);
});

t.test('an unfinished online training resumes', async (t) => {
  const at = folderOf(t, onlineImages);
  cpSync(fileAt('online.checkpoint'), at('checkpoint'));
  const stages = new Set();
  const onProgress = ({ stage }) => stages.add(stage);
  const model = await train(at('in'), {
    ...onlineSettings,
    checkpoint: at('checkpoint'),
    onProgress,
  });
  t.strictSame([...stages], ['learning online'], 'it does not start again');
  near(t, await model.encode(fileAt('picture.png')), readJson('online.json'), 1e-3);
});

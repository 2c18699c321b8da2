// `predict` to a file: it resumes and runs in parts, as `encode` does.

import { cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { until } from '../support/checks.js';
import { contentsOf, editRecord, outputsOf, shardsIn } from '../support/jobs.js';
import { folderOf } from '../support/models.js';
import { predictorFiles } from '../support/predictors.js';
import { patchedCommand, runCommand, startCommand } from '../support/processes.js';

const at = folderOf(t, predictorFiles);
const cwd = at();
const run = (line) => runCommand(line, { cwd });

const haveSameFiles = (t, one, other) =>
  t.ok(JSON.stringify(contentsOf(at(one))) === JSON.stringify(contentsOf(at(other))), one);

for (const [name, line, file] of [
  ['labels', 'list.csv -m classifier', 'x.csv'],
  ['documents', 'list.csv -m classifier', 'x.jsonl'],
  ['maps', 'pictures -m cloud --parts --threshold 0.01', 'x.jsonl'],
]) {
  t.test(`a killed run of ${name} resumes`, async (t) => {
    const lineFor = (folder) => `predict ${line} -o ${name}/${folder}/${file} --threads 1`;
    const killed = startCommand(lineFor('killed'), { cwd });
    await until(() => shardsIn(at(name, 'killed/x.checkpoint')).length > 0 || killed.isOver());
    killed.child.kill('SIGKILL');
    t.equal((await killed.ended).status, 'SIGKILL');
    t.match(await run(`${lineFor('killed')} --resume`), { status: 3, stderr: /Resuming/ });
    await run(lineFor('calm'));
    haveSameFiles(t, `${name}/killed`, `${name}/calm`);
    if (file !== 'x.jsonl') return;
    const { stdout } = await run(`predict ${line}`);
    t.ok(readFileSync(at(name, 'calm', file), 'utf8') === stdout, 'a shard loses nothing');
  });
}

t.test('a shard keeps large maps, and fields that it does not know', async (t) => {
  const patched = patchedCommand(`
    const { predictAll } = prototype;
    prototype.predictAll = async function* (...given) {
      for await (const result of predictAll.apply(this, given)) {
        const data = new Float32Array(40_000).fill(result.index / 7);
        const more = { heat: { width: 200, data, height: 200 }, score: 1 / 3 };
        yield { ...result, prediction: { ...result.prediction, ...more } };
      }
    }`);
  writeFileSync(at('patched.mjs'), patched);
  const predict = (output) =>
    runCommand(`predict pictures -m regions -o ${output}`, { cwd, command: at('patched.mjs') });
  await predict('large/x.jsonl');
  const { stdout } = await predict('-');
  t.ok(stdout.includes('"heat"') && stdout === readFileSync(at('large/x.jsonl'), 'utf8'));
});

t.test('a resume must ask for the same', async (t) => {
  const line = 'pictures -m regions -o asked/x.jsonl --max-errors 0';
  t.match(await run(`predict ${line} --threshold 2`), { stderr: /TOO_MANY_ERRORS/ });
  t.match(await run(`predict ${line} --threshold 2`), { stderr: /CHECKPOINT_EXISTS/ });
  const stderr = /made by `predict --threshold 2`.*CHECKPOINT_MISMATCH/;
  for (const other of [
    'encode',
    'predict',
    'predict --threshold 1',
    'predict --threshold 2 --no-maps',
    'predict --threshold 2 --overlays drawn',
  ]) {
    t.match(await run(`${other} ${line} --resume`), { status: 1, stderr }, other);
  }
  t.equal((await run(`predict ${line} --restart --max-errors 1`)).status, 3);

  const labels = 'predict list.csv -m classifier --max-errors 0 --resume -o asked/y';
  await run(`${labels}.csv`);
  t.match(await run(`${labels}.jsonl`), { stderr: /other than JSON Lines.*CHECKPOINT_MISMATCH/ });
});

t.test('a request that the model cannot meet leaves nothing', async (t) => {
  const line = 'predict list.csv -m classifier -o unmet/x.csv --threshold 1';
  t.match(await run(`${line} --redis nowhere`), { status: 2, stderr: /is for the task/ });
  t.strictSame(contentsOf(at('unmet')), {});
});

t.test('overlays, resumed from another folder', async (t) => {
  const at = folderOf(t, { ...predictorFiles, 'drawn/pictures/1.overlay.png/in the way': '' });
  const lineFrom = (up) =>
    `predict ${up}pictures -m ${up}regions --no-maps -o ${up}x.jsonl --overlays ${up}drawn`;
  const stopped = await runCommand(`${lineFrom('')} --max-errors 0`, { cwd: at() });
  t.match(stopped, { status: 1, stderr: /skipped the overlay of pictures.1\.png/ });
  cpSync(at('x.checkpoint'), at('kept'), { recursive: true });
  const resume = () => runCommand(`${lineFrom('../')} --resume`, { cwd: at('local') });
  t.match(await resume(), { status: 3, stderr: /Skipped 1 overlay/ }, 'a stored failure counts');

  renameSync(at('kept'), at('x.checkpoint'));
  rmSync(at('drawn'), { recursive: true });
  t.notMatch((await resume()).stderr, /overlay/, 'and is tried again');
  const text = readFileSync(at('x.jsonl'), 'utf8');
  const lines = text.trim().split('\n').map(JSON.parse);
  t.ok(lines.every(({ overlay }) => existsSync(at(overlay))));
  t.ok(text === (await runCommand(lineFrom('').replace('x.jsonl', '-'), { cwd: at() })).stdout);
});

for (const [model, flags] of [
  ['classifier', ''],
  ['regions', '--no-maps'],
]) {
  t.test(`parts of ${model}`, async (t) => {
    const stem = (name) => `parts/${model}-${name}`;
    const predict = (input, name, more = '') =>
      run(`predict ${input} -m ${model} ${flags} -o ${stem(name)}.csv ${more}`);
    const namesIn = (name) =>
      outputsOf(at(stem(name)))
        .rows.slice(1)
        .map(([file]) => file);
    const earlier = `${stem('first')}.csv`;
    await predict('pictures/0.png pictures/1.png gone.png', 'first');
    await predict('pictures/1.png pictures/2.png', 'new', `--only-new ${earlier}`);
    t.strictSame(namesIn('new'), [at('pictures/2.png')]);
    cpSync(at('pictures/0.png'), at('gone.png'));
    await predict('pictures/2.png gone.png', 'retried', `--only-skipped ${earlier}`);
    rmSync(at('gone.png'));
    t.strictSame(namesIn('retried'), [at('gone.png')]);

    const other = await run(`predict pictures -m cloud --only-new ${earlier}`);
    t.match(other, { status: 1, stderr: /CHECKPOINT_MISMATCH/ });
    const encoding = `encode pictures/0.png -m ${model} -o - --only-new ${earlier}`;
    t.match(await run(encoding), { status: 1, stderr: /this run gives features.*MISMATCH/ });
    editRecord(at(stem('first')), { content: undefined });
    t.match(await run(encoding), { status: 0, stdout: /^$/ }, 'an older record is accepted');
  });
}

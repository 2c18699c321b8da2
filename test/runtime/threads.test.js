// Pool threads that cannot start, or that die.

import t from 'tap';
import { folderOf, smallModel } from '../support/models.js';
import { after, copyPackage, needsShell, runScript } from '../support/processes.js';

// A copy of the package, from which files can go missing.
const at = folderOf(t, { model: (await smallModel()).toBuffer() });
copyPackage(at());

/** Gives the outcomes of three calls at once after `harm`, and of three more after `mend`. */
async function outcomesOf(harm, mend, options) {
  const source = `
    import fs from 'node:fs';
    import { loadModel } from './dist/index.js';
    const model = await loadModel('model', { threads: 3, backend: 'typescript' });
    const image = { data: new Uint8Array(32 * 32), width: 32, height: 32 };
    const call = () => model.encode(image).then(() => 'done', (error) => error.code + ' ' + error.message);
    const calls = () => Promise.all([call(), call(), call()]);
    ${harm};
    const harmed = await calls();
    ${mend};
    console.log(JSON.stringify([harmed, await calls()]));`;
  const { status, stdout, stderr } = await runScript(source, { cwd: at(), ...options });
  return status === 0 ? JSON.parse(stdout) : [[`${status} ${stderr}`]];
}

const thrice = (outcome) => Array(3).fill(outcome);

for (const file of ['runtime/worker.js', 'runtime/libuv.js', 'features/encode.js']) {
  t.test(`${file} is missing`, async (t) => {
    const outcomes = await outcomesOf(
      `fs.renameSync('dist/${file}', 'away')`,
      `fs.renameSync('away', 'dist/${file}')`,
    );
    t.match(outcomes, [thrice(new RegExp(`^THREAD_FAILED .*${file}`)), thrice('done')]);
  });
}

t.test('a thread exits as it starts', async (t) => {
  const outcomes = await outcomesOf(
    `fs.renameSync('dist/runtime/worker.js', 'away');
     fs.writeFileSync('dist/runtime/worker.js', 'process.exit(0)')`,
    `fs.renameSync('away', 'dist/runtime/worker.js')`,
  );
  t.match(outcomes, [thrice(/^THREAD_FAILED .*exited/), thrice('done')]);
});

// With none, the pool's own modules do not load. With two, a thread gets no event loop.
for (const spare of [0, 2]) {
  t.test(`${spare} file descriptors are left`, needsShell, async (t) => {
    const outcomes = await outcomesOf(
      `const held = [];
       try { for (;;) held.push(fs.openSync('model')); } catch {}
       for (const one of held.splice(0, ${spare})) fs.closeSync(one)`,
      'for (const one of held) fs.closeSync(one)',
      after('ulimit -n 256'),
    );
    t.match(outcomes, [thrice(/^THREAD_FAILED/), thrice('done')]);
  });
}

t.test('a thread dies in an operation, and fails no other', async (t) => {
  const source = `
    import { Job } from './dist/runtime/job.js';
    import { misbehave } from './test/support/operations.js';
    const job = Job.start({ threads: 4 });
    const run = (how) => job.run(misbehave, how).catch((error) => error.code ?? error.name);
    const first = await Promise.all(['exit', 'crash', 'throw', 'behave'].map(run));
    console.log(...first, await run(() => {}), await run('behave'));`;
  const { stdout } = await runScript(source);
  t.equal(stdout, 'THREAD_FAILED THREAD_FAILED RangeError behave INVALID_DATA behave\n');
});

// Which backend a process gets.

import t from 'tap';
import { targets } from '../support/backends.js';
import { runScript } from '../support/processes.js';

/** Trains twice on the pool, and prints the backend that ran or the error. */
async function trainWith(options, env) {
  const { stdout, stderr } = await runScript(
    `import { smallModel } from './test/support/models.js';
    const options = { words: 4, threads: 2, ...${JSON.stringify(options)} };
    const outcome = await smallModel(options).then(() => smallModel(options)).then(
      (model) => model.backend,
      ({ code, message }) => ({ code, message }),
    );
    console.log(JSON.stringify(outcome));`,
    { env: { HYPERFEATURES_SIMD: '', ...env } },
  );
  return { outcome: JSON.parse(stdout), stderr };
}

t.test('without the addon', async (t) => {
  // node-gyp-build looks for the addon in this folder, and in no other.
  const env = { HYPERFEATURES_PREBUILD: t.testdir() };
  const cure = /npm rebuild hyperfeatures/g;

  const automatic = await trainWith({}, env);
  t.equal(automatic.outcome.name, 'typescript', 'the fallback runs');
  t.equal(automatic.stderr.match(cure)?.length, 1, 'with one warning, which names the cure');

  const { outcome } = await trainWith({ backend: 'native' }, env);
  t.match(outcome, { code: 'BACKEND_UNAVAILABLE', message: cure }, 'asking for native fails');

  const asked = await trainWith({ backend: 'typescript' }, env);
  t.strictSame([asked.outcome.name, asked.stderr], ['typescript', ''], 'no warning if asked for');
});

t.test('HYPERFEATURES_SIMD', async (t) => {
  const runsOn = (simd) => ({ outcome: { name: 'native', simd }, stderr: '' });
  t.strictSame(await trainWith({}), runsOn(targets[0].simd), 'unset, the fastest target runs');

  const { simd } = targets.at(-1);
  const forced = await trainWith({}, { HYPERFEATURES_SIMD: simd.toUpperCase() });
  t.strictSame(forced, runsOn(simd), 'it forces a target');

  const { outcome } = await trainWith({}, { HYPERFEATURES_SIMD: 'mmx' });
  t.match(outcome, { code: 'INVALID_OPTION', message: simd }, 'a wrong one gets the choices');
});

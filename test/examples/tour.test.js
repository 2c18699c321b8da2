// examples/tour.ts, which `npm start` runs.

import { mkdirSync, readdirSync } from 'node:fs';
import t from 'tap';
import { folderOf, photo } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runNode } from '../support/processes.js';

const photosIn = (folder, firstSeed) =>
  Object.fromEntries(times(4, (index) => [`${folder}/${index}.png`, photo(firstSeed + index)]));

const at = folderOf(t, {
  ...photosIn('own/pets/cats', 0),
  ...photosIn('own/pets/dogs', 10),
  'own/pets/dogs/cut.png': photo(1).subarray(0, 200),
});
mkdirSync(at('temporary'));

const env = { TMPDIR: at('temporary'), TEMP: at('temporary'), INIT_CWD: at('own') };
const tour = (...words) => runNode(['examples/tour.ts', ...words], { env, timeout: 200_000 });

t.test('on generated pictures, the levels gain', async (t) => {
  const { status, stdout, stderr } = await tour();
  t.match({ status, stderr }, { status: 0, stderr: /^$/ });
  const [flat, stacked, gain] = stdout.match(/[\d.]+(?=%| points)/g).map(Number);
  t.ok(stacked > 70 && stacked > flat + 20, `from ${flat}% to ${stacked}%`);
  t.ok(Math.abs(gain - (stacked - flat)) < 0.11);
  t.match(stdout, /good: [01] of 10 rejected.*missing: (9|10) of 10 rejected.*heat-map.png/s);
});

t.test("on the user's own", async (t) => {
  const before = readdirSync(at('own'), { recursive: true });
  t.match(await tour('pets'), { status: 0, stdout: /cut.png is skipped.*2 classes.*two levels/s });
  t.match(await tour('pets/cats'), { status: 0, stdout: /0.png: \d.*To classify too/s });
  t.match(await tour('absent'), { status: 1, stderr: /^No file or folder matches .*absent\n$/ });
  t.strictSame(readdirSync(at('own'), { recursive: true }), before, 'it writes nothing there');
});

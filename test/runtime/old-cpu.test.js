// The command, its decoders and the addon, on an emulated CPU without AVX.

import { spawnSync } from 'node:child_process';
import t from 'tap';
import { near } from '../support/checks.js';
import { outputsOf, thumbnails } from '../support/jobs.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { cosine } from '../support/numbers.js';
import { runCommand } from '../support/processes.js';

const canEmulate = process.arch === 'x64' && spawnSync('qemu-x86_64', ['--version']).status === 0;

t.test('Nehalem', { skip: !canEmulate && 'needs qemu-x86_64 on x64' }, async (t) => {
  const model = await smallModel();
  const at = folderOf(t, {
    model: model.toBuffer(),
    'in/a.jpg': thumbnails[0],
    'in/b.png': photo(1),
  });
  const wrapper = ['qemu-x86_64', '-cpu', 'Nehalem'];
  const result = await runCommand('encode in -m model -o x.npy', { cwd: at(), wrapper });
  t.match(result, { status: 0, stderr: /native sse2/ });
  const wanted = [...(await model.encode(thumbnails[0])), ...(await model.encode(photo(1)))];
  near(t, cosine(outputsOf(at('x')).vectors, wanted), 1, 1e-4);
});

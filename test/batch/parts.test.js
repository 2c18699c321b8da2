// Daily runs, which encode only what is new or was skipped.

import { readFileSync, writeFileSync } from 'node:fs';
import { asyncBufferFromFile, parquetMetadataAsync } from 'hyparquet';
import { train } from 'hyperfeatures';
import t from 'tap';
import { outputsOf, thumbnails } from '../support/jobs.js';
import { folderOf, scenes, smallModel } from '../support/models.js';
import { runCommand } from '../support/processes.js';

const [image] = thumbnails;
const at = folderOf(t, {
  model: (await smallModel()).toBuffer(),
  other: (await smallModel({ seed: 2 })).toBuffer(),
  '=in/a.jpg': image,
  '=in/ b, "c" .jpg': image,
  '=in/copying.jpg': image.subarray(0, 300),
  '=in/empty.jpg': '',
});

/** The names of the images that it encoded, and of those that it skipped. */
async function encode(input, stem, flags = '', cwd = at()) {
  const line = `encode ${input} -m ${at('model')} -o ${at(stem)}.npy ${flags}`;
  const { stderr } = await runCommand(line.replaceAll(at(), cwd === at() ? '.' : '..'), { cwd });
  t.notMatch(stderr, /error:/);
  const { rows, errors } = outputsOf(at(stem));
  return [rows, errors].map((lines) => lines.slice(1).map(([file]) => file.split(/[\\/]/).at(-1)));
}

t.strictSame(await encode('=in', 'first'), [
  [' b, "c" .jpg', 'a.jpg'],
  ['copying.jpg', 'empty.jpg'],
]);

writeFileSync(at('=in/copying.jpg'), image);
writeFileSync(at('=in/new.jpg'), image);
t.strictSame(await encode('=in', 'second', '--only-skipped first.npy'), [
  ['copying.jpg'],
  ['empty.jpg'],
]);
t.strictSame(
  await encode('.', 'third', '--only-new ../first.npy --only-new ../second.npy', at('=in')),
  [['new.jpg'], ['empty.jpg']],
  'paths match from another working folder',
);

const earlier = ['first', 'second', 'third'].map((stem) => `--only-new ${stem}.npy`).join(' ');
t.strictSame(await encode('=in', 'fourth', earlier), [[], ['empty.jpg']], 'only a known bad image');
t.strictSame(await encode('=in/a.jpg', 'fifth', earlier), [[], []], 'nothing at all');

for (const [line, stderr] of [
  ['-m other --only-new first.npy', /another encoder/],
  ['-m model --only-new absent.npy', /not a finished output/],
]) {
  t.match(await runCommand(`encode =in -o x.npy ${line}`, { cwd: at() }), { status: 1, stderr });
}

writeFileSync(at('none.csv'), 'path\n');
t.match(
  await runCommand('encode none.csv -m model -o x.npy --only-new first.npy', { cwd: at() }),
  { status: 1, stderr: /NO_IMAGES/ },
  'an input with no image at all is not a quiet day',
);

t.test('features follow their encoder, whatever its model', async (t) => {
  const examples = scenes(4).map((one, index) => ({ image: one, label: 'ab'[index % 2] }));
  const classifier = await train(examples, { encoder: at('model') });
  await classifier.save(at('classifier'));
  const run = (line) => runCommand(`encode =in/a.jpg ${line}`, { cwd: at() });
  for (const format of ['parquet', 'jsonl']) await run(`-m model -o shared.${format}`);
  const { encoderHash } = classifier;
  const metadata = await parquetMetadataAsync(await asyncBufferFromFile(at('shared.parquet')));
  t.strictSame(metadata.key_value_metadata[1], {
    key: 'hyperfeatures.encoder',
    value: encoderHash,
  });
  t.equal(JSON.parse(readFileSync(at('shared.jsonl'))).encoder, encoderHash);
  t.equal(outputsOf(at('shared')).record.encoder, encoderHash);
  t.match(await run('-m classifier -o - --only-new shared.jsonl'), { status: 0, stdout: /^$/ });
  t.match(await run('-m other -o - --only-new shared.jsonl'), {
    status: 1,
    stderr: /another encoder/,
  });
});

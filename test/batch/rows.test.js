// OUT.rows.csv reads back as a list of the same images and labels.

import assert from 'node:assert/strict';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { listImages } from 'hyperfeatures';
import t from 'tap';
import { writeOutput } from '../../dist/formats/tables/output.js';
import { Job } from '../../dist/runtime/job.js';
import { collect, holds, refuses } from '../support/checks.js';
import { outputsOf, thumbnails } from '../support/jobs.js';
import { folderOf, smallModel } from '../support/models.js';
import { needsShell, runCommand } from '../support/processes.js';

const model = await smallModel();

t.test('from any folder, and through links', needsShell, async (t) => {
  const names = ['=cat/a\\b.jpg', ' dog / "b",\n.jpg', "'=cat/c.jpg"].map((name) => `p/in/${name}`);
  const images = Object.fromEntries(names.map((name, index) => [name, thumbnails[index]]));
  const at = folderOf(t, {
    ...images,
    model: model.toBuffer(),
    'p/run/.keep': '',
    'far/.keep': '',
  });
  symlinkSync(at('far'), at('p/linked'));
  symlinkSync(at('p/run'), at('shortcut'));
  const wanted = await collect(listImages(at('p/in')));
  for (const [cwd, input, stem, list] of [
    ['p', 'in', 'x', 'p/x'],
    ['p', 'in', 'out/deep/x', 'p/out/deep/x'],
    ['p', 'in', 'linked/x', 'far/x'],
    ['p/run', '../in', 'x', 'shortcut/x'],
  ]) {
    const model = path.relative(at(cwd), at('model'));
    await runCommand(`encode ${input} -m ${model} -o ${stem}.npy`, { cwd: at(cwd) });
    t.strictSame(await collect(listImages(at(`${list}.rows.csv`))), wanted, list);
  }
  await runCommand('encode p/out/deep/x.rows.csv -m model -o again.npy', { cwd: at() });
  t.ok(readFileSync(at('again.npy')).equals(readFileSync(at('p/x.npy'))), 'the same features');
  await runCommand('encode p/in -m model -o new.npy --only-new far/x.npy', { cwd: at() });
  t.strictSame(await collect(listImages(at('new.rows.csv'))), [], 'and nothing is new');
});

t.test('whatever the names hold', async (t) => {
  const at = folderOf(t, { 'x.checkpoint/.keep': '' });
  const unit = fc.constantFrom(
    ...' \t\r\n\\"\'=-@,;|a1é\ufeff\ufffd',
    ...['path', 'label', ';path;label;id;', 's.tar/', '#3'],
  );
  const text = fc.string({ unit, minLength: 1, maxLength: 4 });
  const row = fc.record({ path: text, label: fc.option(text, { nil: undefined }), id: text });
  const job = Job.start({}).inline();
  async function check([names, hasIds]) {
    const nameColumns = hasIds ? ['path', 'label', 'id'] : ['path', 'label'];
    const table = { model: '', content: 'features', columns: [], nameColumns, mayBeEmpty: true };
    const vectors = { data: new Float32Array(), rows: names.length, cols: 0 };
    const origin = { source: '', directory: at() };
    await writeOutput(job, at('x.npy'), table, [{ names, vectors, failures: [] }], origin);
    assert.deepEqual(
      await collect(listImages(at('x.rows.csv'))),
      names.map(({ path, label, id }) => ({ image: at(path), label, ...(hasIds && { id }) })),
    );
  }
  await check([[{ path: 'path', label: 'label' }], false]);
  await holds(t, 'it reads back', fc.tuple(fc.array(row), fc.boolean()), check, 60);

  writeFileSync(at('x.rows.csv'), 'path;label\na.png;été\n', 'latin1');
  await refuses(t, collect(listImages(at('x.rows.csv'))), 'INVALID_LIST', /not UTF-8/);
});

t.test("a list's groups are kept, and only there", async (t) => {
  const list = `path,group,id\n${'a.jpg,,1\n'.repeat(300)}a.jpg,=lot,2\n`;
  const at = folderOf(t, { model: model.toBuffer(), 'a.jpg': thumbnails[0], 'list.csv': list });
  for (const format of ['csv', 'jsonl']) {
    await runCommand(`encode list.csv -m model -o x.${format}`, { cwd: at() });
    t.notMatch(readFileSync(at(`x.${format}`), 'utf8'), /group|lot/);
  }
  t.strictSame(outputsOf(at('x')).rows[0], ['path', 'label', 'id', 'group']);
  const [found, wanted] = ['x.rows.csv', 'list.csv'].map((name) => collect(listImages(at(name))));
  t.strictSame(await found, await wanted);
});

t.test('further names come before the numbers', async (t) => {
  const at = folderOf(t, { 'x.checkpoint/.keep': '' });
  const nameColumns = ['path', 'label', 'predicted', 'fold'];
  const table = { model: 'm', content: 'probabilities', columns: ['fold'], nameColumns };
  const names = [{ fold: '2', predicted: 'b', path: 'a.jpg', label: 'a' }];
  const results = [
    { names, vectors: { data: Float32Array.of(1), rows: 1, cols: 1 }, failures: [] },
  ];
  for (const [format, text] of [
    ['csv', 'path,label,predicted,fold,probabilities.fold\na.jpg,a,b,2,1\n'],
    [
      'jsonl',
      '{"path":"a.jpg","label":"a","predicted":"b","fold":"2","model":"m","probabilities":[1]}\n',
    ],
  ]) {
    const origin = { source: '', directory: at() };
    await writeOutput(Job.start({}).inline(), at(`x.${format}`), table, results, origin);
    t.equal(readFileSync(at(`x.${format}`), 'utf8'), text);
  }
});

t.test('parts follow an output of release 0.1.0, whose paths are all as given', async (t) => {
  const [image] = thumbnails;
  const at = folderOf(t, {
    model: model.toBuffer(),
    ...{ '=in/done.jpg': image, '=in/skipped.jpg': image, '=in/new.jpg': image },
    'out/old.rows.csv': "path,label\n'=in/done.jpg,\n",
    'out/old.errors.csv': "path,code,message\n'=in/skipped.jpg,IMAGE_CORRUPT,The file is empty\n",
  });
  const record = { model: model.hash, source: '', directory: at(), files: ['old.npy'] };
  writeFileSync(at('out/old.meta.json'), JSON.stringify(record));
  for (const [flag, wanted] of [
    ['--only-new', ['new.jpg', 'skipped.jpg']],
    ['--only-skipped', ['skipped.jpg']],
  ]) {
    await runCommand(`encode =in -m model -o x.npy ${flag} out/old.npy`, { cwd: at() });
    const found = outputsOf(at('x')).rows.slice(1);
    t.strictSame(
      found.map(([file]) => path.basename(file)),
      wanted,
    );
  }
});

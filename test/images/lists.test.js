// Lists, as spreadsheets and people save them.

import { writeFileSync } from 'node:fs';
import { listImages } from 'hyperfeatures';
import t from 'tap';
import { collect, refuses } from '../support/checks.js';
import { folderOf } from '../support/models.js';

const at = folderOf(t);

function read(content, name = 'list.csv') {
  writeFileSync(at(name), content);
  return collect(listImages(at(name)));
}

t.test('every dialect reads as the clean list', async (t) => {
  const clean = 'path,label\nin/a.png,007\nb c.png,été\n';
  const wanted = [
    { image: at('in/a.png'), label: '007' },
    { image: at('b c.png'), label: 'été' },
  ];
  for (const [name, content] of Object.entries({
    clean,
    'a byte-order mark': `\ufeff${clean}`,
    'UTF-16': Buffer.from(`\ufeff${clean.replaceAll(',', '\t')}`, 'utf16le'),
    CRLF: clean.replaceAll('\n', '\r\n'),
    CR: clean.replaceAll('\n', '\r'),
    'no last newline': clean.trimEnd(),
    semicolons: clean.replaceAll(',', ';'),
    "Excel's sep line": `sep=;\n${clean.replaceAll(',', ';')}`,
    'other headings': clean.replace('path,label', 'File Name, CLASS '),
    'empty rows': `\n${clean.replaceAll('\n', '\n,\n\n')}`,
    'empty columns': clean.replaceAll('\n', ',,\n'),
    'a title row': `Images, spring survey\n\n${clean}`,
    'a title that is a heading': `Image,\n${clean}`,
    'a Markdown fence': `\`\`\`csv\n${clean}\`\`\`\n`,
    'padding with NULs': clean.replace('007', '007\0\0'),
    backslashes: clean.replace('/', '\\'),
    quotes: clean.replace(/[^,\n]+/g, '"$&"'),
    'other columns, in another order': 'n,label,path\n1,007,in/a.png\n2,été,b c.png',
    'two lists joined': clean.replace('b c', 'path,label\nb c'),
    'an absolute path': clean.replace('in/a.png', at('in/a.png')),
    'decomposed accents': clean.normalize('NFD'),
  })) {
    t.strictSame(await read(content).catch(String), wanted, name);
  }
});

t.test('ids, masks and boxes', async (t) => {
  t.strictSame(await read('path,id,mask\n"a,""b"".png",01,m.png'), [
    { image: at('a,"b".png'), label: undefined, id: '01', mask: at('m.png') },
  ]);
  const rows = ['a.png;car;1;2;30,5;40', 'b.png;;;;;', 'a.png;car;5;6;7;8'];
  const boxes = [
    { label: 'car', xmin: 1, ymin: 2, xmax: 30.5, ymax: 40 },
    { label: 'car', xmin: 5, ymin: 6, xmax: 7, ymax: 8 },
  ];
  t.strictSame(await read(['path;label;xmin;ymin;xmax;ymax', ...rows].join('\n')), [
    { image: at('a.png'), label: 'car', boxes },
    { image: at('b.png'), label: undefined, boxes: [] },
  ]);
});

t.test('a cell that looks like a header with another separator', async (t) => {
  t.match(await read('path,label\na.png,b;image;c;d\n'), [{ label: 'b;image;c;d' }]);
});

t.test('plain paths', async (t) => {
  const found = await read('\ufeffa.png\r\n\r\nin\\b, c.png \r\n', 'list.txt');
  t.strictSame(found, [{ image: at('a.png') }, { image: at('in/b, c.png') }]);
});

t.test('a bad list gets its cause and its line', async (t) => {
  const corners = 'path,xmin,ymin,xmax,ymax\n';
  for (const [content, message] of [
    ['', /no header/],
    ['a.png,cat\n', /no header.*"path"/],
    ['path,label,label\n', /two columns named "label"/],
    ['path,label\na.png,cat\n\n,dog\n', /line 4: the path is empty/],
    ['path,label\r\na.png,cat\r\na,b.png,cat\r\n', /line 3: .*more cells/],
    ['path,label\n"a.png,cat\n', /quote/i],
    [Buffer.from('path\nété.png\n', 'latin1'), /line 2: .*UTF-8/],
    [`${corners}a.png,1,2,x,4\n`, /line 2: xmax is "x"/],
    [`${corners}a.png,3,2,3,4\n`, /line 2: .*is empty/],
    [`${corners}a.png,1,2,"1,200",4\n`, /line 2: .*thousands/],
    ['path;xmin;ymin;xmax;ymax\na.png;1;2;1.200;4\n', /line 2: .*thousands/],
    [`${corners}a.png,0.1,0.2,0.5,1\n`, /not fractions/],
    [corners + 'a.png,50,60,20,20\n'.repeat(3), /a width and a height/],
    ['path,xmin,ymin\na.png,1,2\n', /no xmax column/],
  ]) {
    await refuses(t, read(content), 'INVALID_LIST', message);
  }
});

// examples/similar-images.ts, on a folder that hides some edited copies.

import t from 'tap';
import { scene, sharpOf } from '../support/images.js';
import { folderOf } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runNode } from '../support/processes.js';
import { png } from '../support/writers.js';

const originals = times(40, (seed) => scene(seed, 160, 120));
const edited = (index) => sharpOf(originals[index]);
const at = folderOf(t, {
  ...Object.fromEntries(originals.map((image, index) => [`photos/${index}.png`, png(image)])),
  'photos/3-bright.png': await edited(3).linear(1.1).png().toBuffer(),
  'photos/3-small.jpg': await edited(3).resize(120).jpeg().toBuffer(),
  'photos/7-padded.png': await edited(7).extend(20).png().toBuffer(),
  'photos/broken.png': 'not an image',
  'query.jpg': await edited(11).jpeg({ quality: 40 }).toBuffer(),
});

const script = ['examples/similar-images.ts'];
const { status, stdout, stderr } = await runNode([...script, at('photos'), at('query.jpg')]);
t.match({ status, stderr }, { status: 0, stderr: /^Skipped .*broken.png/ });

const namesIn = (text) => text.match(/[\w-]+\.(png|jpg)$/gm);
const [search, ...groups] = stdout.split('Near-copies:');
t.equal(namesIn(search)[0], '11.png', "the query's original comes first");
t.strictSame(
  groups.map((group) => namesIn(group).sort()),
  [
    ['3-bright.png', '3-small.jpg', '3.png'],
    ['7-padded.png', '7.png'],
  ],
);

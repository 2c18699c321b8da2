import { readFileSync } from 'node:fs';
import t from 'tap';
import { ERROR_CODES } from '../../dist/base/errors.js';

const page = readFileSync(new URL('../../docs/errors.md', import.meta.url), 'utf8');
const explained = Array.from(page.matchAll(/^\| `([A-Z_]+)` +\|/gm), ([, code]) => code);
t.strictSame(explained.sort(), [...ERROR_CODES].sort(), 'docs/errors.md explains every code');

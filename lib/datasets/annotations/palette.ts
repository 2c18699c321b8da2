import { z } from 'zod';
import { HyperfeaturesError } from '../../base/errors.js';
import { sum } from '../../base/matrix.js';
import { integer } from '../../base/options.js';
import type { TableRow } from '../../formats/csv-reader.js';

/** A mask's colour as 0xRRGGBB, or its value in a grey or indexed mask, and what that means. */
export type PaletteEntry = { label: string; colour: number } | { label: string; index: number };

const label = z.string().min(1);
export const paletteSchema = z.array(
  z.union(
    [
      z.object({ label, colour: integer(0, 0xffffff) }),
      z.object({ label, index: integer(0, 65535) }),
    ],
    '{ label, colour } or { label, index }',
  ),
);

const COLUMNS = {
  label: ['label', 'class', 'name', 'category'],
  red: ['r', 'red'],
  green: ['g', 'green'],
  blue: ['b', 'blue'],
  colour: ['colour', 'color', 'hex'],
  index: ['index', 'value', 'id'],
};

type Row = TableRow<keyof typeof COLUMNS>;

/**
 * Whether a row is a spreadsheet's sum of the rows above. "Total" can also be a real class, as on
 * receipts, so an ambiguous row is an error.
 */
function isTotal(row: Row, above: Row[]): boolean {
  if (!/^(grand |sub)?(totals?|sum):?$/i.test(row.text('label') ?? '')) return false;
  const filled = (['red', 'green', 'blue', 'colour', 'index'] as const).filter((name) =>
    row.text(name),
  );
  if (filled.length === 0) return true;
  const numeric = row.has('red') ? (['red', 'green', 'blue'] as const) : (['index'] as const);
  const totals = numeric.map((name) => sum(above.map((one) => Number(one.text(name)))));
  const isSum = numeric.every((name, at) => Number(row.text(name)) === totals[at]);
  if (!isSum || above.length < 2) return false;
  if (row.has('red') && Math.max(...totals) > 255) return true;
  throw row.error(
    'it holds the sum of the rows above. Delete it or, if it is a class, move it to the top',
  );
}

/** Reads a CSV of `label` and then `r,g,b`, `colour` (as #rrggbb) or `index`. */
export async function readPalette(file: string): Promise<PaletteEntry[]> {
  const { readTable } = await import('../../formats/csv-reader.js');
  const entries = new Map<number, PaletteEntry>();
  const above: Row[] = [];
  for await (const row of readTable(file, COLUMNS, 'label')) {
    if (isTotal(row, above)) continue;
    above.push(row);
    const label = row.text('label')?.normalize();
    if (label === undefined) throw row.error('the label is empty');
    const whole = (name: keyof typeof COLUMNS, max: number) => {
      const value = row.number(name);
      if (Number.isInteger(value) && value >= 0 && value <= max) return value;
      throw row.error(`${name} is ${value}, and must be a whole number from 0 to ${max}`);
    };

    let entry: PaletteEntry;
    if (row.has('red')) {
      entry = {
        label,
        colour: (whole('red', 255) << 16) | (whole('green', 255) << 8) | whole('blue', 255),
      };
    } else if (row.has('colour')) {
      const [, digits] = row.text('colour')?.match(/^#?([\da-f]{6})$/i) ?? [];
      if (!digits) {
        throw row.error(`the colour is "${row.text('colour') ?? ''}", and must be like #00ff80`);
      }
      entry = { label, colour: Number.parseInt(digits, 16) };
    } else if (row.has('index')) {
      entry = { label, index: whole('index', 65535) };
    } else {
      throw row.error('a palette needs the columns r, g and b, or colour, or index');
    }

    const key = 'colour' in entry ? entry.colour : entry.index;
    const earlier = entries.get(key)?.label ?? label;
    if (earlier !== label) throw row.error(`${label} has the colour that ${earlier} has`);
    entries.set(key, entry);
  }
  if (entries.size === 0) throw new HyperfeaturesError('INVALID_LIST', `${file} names no colour`);
  return [...entries.values()];
}

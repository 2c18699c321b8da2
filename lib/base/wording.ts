// Numbers in messages.

export const percent = (rate?: number | null) =>
  typeof rate === 'number' ? `${(100 * rate).toFixed(2)}%` : '-';

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** Joins the labels of a row that has several. */
export const LABEL_SEPARATOR = ';';

// Sites are the places in an image that get a label each: regions, or patches.

import type { PaletteEntry } from '../annotations/palette.js';
import { isBackground, isVoid, type Truth } from '../annotations/truth.js';
import { type Matrix, range } from '../maths/matrix.js';

/** How annotations become the labels of sites. */
export interface Labelling {
  palette?: PaletteEntry[];
  /** If given, every other label is background. */
  classes?: string[];
}

/** The sites that count, and their labels. An undefined label is background. */
export interface SiteLabels {
  sites: number[];
  labels: (string | undefined)[];
}

/** Labels each site by its centre. `frames` is in the original's pixels. */
export function labelSites(frames: Matrix, truth: Truth, { classes }: Labelling): SiteLabels {
  const labelled: SiteLabels = { sites: [], labels: [] };
  for (const site of range(frames.rows)) {
    const label = truth.labelAt(frames.data[4 * site], frames.data[4 * site + 1]) ?? 'background';
    if (isVoid(label)) continue;
    labelled.sites.push(site);
    labelled.labels.push(
      isBackground(label) || classes?.includes(label) === false ? undefined : label,
    );
  }
  return labelled;
}

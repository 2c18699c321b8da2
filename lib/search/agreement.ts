// Judges whether two overlapping pictures are the same, apart from a caption or the like.

import { quantile } from '../base/matrix.js';
import type { Cell } from './overlap.js';
import { isOverlay } from './overlays.js';
import { toneLineOf } from './tones.js';

/** A cell has texture from this energy up, and then it either agrees or is unlike. */
const MIN_ENERGY = 2;
const MIN_CORRELATION = 0.7;
const MIN_AGREEING_CELLS = 5;
/** If more than this share of the cells is unlike, noise is not the cause. */
const MAX_NOISE = 0.05;

/**
 * `fidelity` is the least median correlation of the cells that agree, which two shots of one scene
 * seldom reach. `tone` is how many grey levels a flat cell may be off. The strict limits hold
 * where there is other reason for doubt.
 */
const LIMITS = { usual: { fidelity: 0.97, tone: 40 }, strict: { fidelity: 0.983, tone: 10 } };

/**
 * Between two prints of one form, the printed cells match almost exactly, and those with other
 * words only nearly. So a cell of some `energy` also conflicts if its correlation is short of 1 by
 * `gap`, and by `factor` times as much as the median is.
 */
const OUTLIER = { energy: 8, gap: 0.04, factor: 20 };

const isTextured = ({ energies }: Cell) => Math.max(energies[0], energies[1]) > MIN_ENERGY;
const isUnlike = (cell: Cell) => cell.correlation < MIN_CORRELATION && isTextured(cell);

/** The cells in which two copies differ. Undefined if they are not copies. */
export function conflictsIn(cells: Cell[], isDoubtful: boolean): Cell[] | undefined {
  const agreeing = cells.filter((cell) => isTextured(cell) && !isUnlike(cell));
  if (agreeing.length < MIN_AGREEING_CELLS) return undefined;
  const isPartial = cells.filter(isUnlike).length > MAX_NOISE * cells.length;
  const { fidelity } = isPartial || isDoubtful ? LIMITS.strict : LIMITS.usual;
  const median = quantile(
    agreeing.map(({ correlation }) => correlation),
    0.5,
  );
  if (median < fidelity) return undefined;

  const { tone } = isPartial ? LIMITS.strict : LIMITS.usual;
  const line = toneLineOf(agreeing.filter(({ correlation }) => correlation >= fidelity));
  const outlying = 1 - Math.max(OUTLIER.factor * (1 - median), OUTLIER.gap);
  const isOutlier = ({ correlation, energies }: Cell) =>
    correlation < outlying && Math.min(energies[0], energies[1]) > OUTLIER.energy;
  // Two plain photographs under one caption differ in little but the tones of their flat cells.
  const conflicts = cells.filter((cell) =>
    isTextured(cell) && !line.isClipped(cell)
      ? isUnlike(cell) || isOutlier(cell)
      : line.errorOf(cell) > tone,
  );
  return isOverlay(conflicts, cells) ? conflicts : undefined;
}

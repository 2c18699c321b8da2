import type { Candidates } from './backend.js';

/** The nodes that may fill one part of one root's cloud. */
export function candidatesOf(candidates: Candidates, root: number): number[] {
  const found: number[] = [];
  const addRun = (first: number, end: number) => {
    for (let node = first; node < end; node++) found.push(node);
  };
  if (!Array.isArray(candidates)) {
    const { offsets, runs } = candidates;
    for (let run = offsets[root]; run < offsets[root + 1]; run++) {
      addRun(runs[2 * run], runs[2 * run + 1]);
    }
    return found;
  }
  for (const { roots, nodes, across, down } of candidates) {
    const row = Math.floor((root - roots.first) / roots.columns);
    const column = (root - roots.first) % roots.columns;
    if (row < 0 || row >= roots.rows) continue;
    for (let y = down[2 * row]; y < down[2 * row + 1]; y++) {
      const start = nodes.first + y * nodes.columns;
      addRun(start + across[2 * column], start + across[2 * column + 1]);
    }
  }
  return found;
}

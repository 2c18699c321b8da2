// A bar for each case that has a peer: how many times as fast the native backend is.

import { parse, View } from 'vega';
import { compile, type TopLevelSpec } from 'vega-lite';
import { type Row, timingOf } from '../harness/measure.ts';
import { ratio } from './table.ts';

export async function drawChart(rows: Row[], subtitle: string): Promise<string> {
  const values = rows
    .filter(({ overPeer }) => overPeer !== undefined)
    .map((row) => ({
      work: `${row.name}: ${row.size}`,
      speedUp: row.overPeer,
      // A label starts after its bar, and after the line of equal speed.
      labelAt: Math.max(row.overPeer ?? 0, 1),
      label: `${ratio(row.overPeer)} ${timingOf(row, 'peer')?.name}`,
    }));
  const y = { field: 'work', sort: null, title: null } as const;
  const along = (field: string) =>
    ({ field, type: 'quantitative', title: 'times as fast (dashed: equal speed)' }) as const;
  const specification: TopLevelSpec = {
    title: { text: 'Speed-up over the fastest other library', subtitle, anchor: 'start' },
    width: 420,
    height: { step: 24 },
    padding: 16,
    data: { values },
    layer: [
      {
        mark: 'bar',
        encoding: {
          x: along('speedUp'),
          y,
          color: { condition: { test: 'datum.speedUp < 1', value: '#c8553d' }, value: '#2a6f97' },
        },
      },
      {
        mark: { type: 'text', align: 'left', dx: 5 },
        encoding: { x: along('labelAt'), y, text: { field: 'label' } },
      },
      {
        data: { values: [{ equal: 1 }] },
        mark: { type: 'rule', strokeDash: [4, 3] },
        encoding: { x: along('equal') },
      },
    ],
    config: {
      view: { stroke: null },
      axisX: { grid: false },
      axisY: { labelLimit: 0, labelFontSize: 11, ticks: false, labelPadding: 6 },
    },
  };
  return new View(parse(compile(specification).spec), { renderer: 'none' }).toSVG();
}

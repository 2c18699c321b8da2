// Writing features in each format. It is CPU time, so waiting for the disk does not count.

import path from 'node:path';
import { range } from '../../dist/base/matrix.js';
import { tableFor } from '../../dist/batch/request.js';
import { AtomicFile } from '../../dist/formats/atomic.js';
import { formatFor } from '../../dist/formats/tables/index.js';
import type { Chunk } from '../../dist/formats/tables/table.js';
import { Job } from '../../dist/runtime/job.js';
import { defineCase } from '../harness/case.ts';
import { joined } from '../harness/quality.ts';
import { encodeAll } from './pipeline.ts';

const CHUNK_ROWS = 256;
const CHUNKS = 8;

async function* repeated(chunk: Chunk): AsyncGenerator<Chunk> {
  for (const _ of range(CHUNKS)) yield chunk;
}

export const writerCases = ['npy', 'parquet', 'csv', 'libsvm', 'jsonl'].map((extension) =>
  defineCase({
    name: `write ${extension}`,
    tier: 'headline',
    fallback: false,
    async prepare(workload) {
      const { files } = workload;
      const model = (await workload.model({ preset: 'default' })).native;
      const paths = range(CHUNK_ROWS).map((row) => files[row % files.length]);
      const data = joined(await encodeAll(model, paths));
      const vectors = { data, rows: CHUNK_ROWS, cols: model.dimensions };
      const output = path.join(workload.scratch, `features.${extension}`);
      return {
        output,
        table: tableFor(model, { content: 'features' }, []),
        chunk: { names: paths.map((file) => ({ path: file })), vectors },
        write: (await formatFor(output).load()).write,
      };
    },
    size: ({ table }) => `${table.columns.length} numbers a row`,
    images: () => CHUNKS * CHUNK_ROWS,
    async run({ output, table, chunk, write }, engine) {
      const file = await AtomicFile.create(output);
      await write(Job.start(engine), table, repeated(chunk), file);
      await AtomicFile.commit([file]);
    },
  }),
);

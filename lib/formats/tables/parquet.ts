// Parquet: the row's names as strings, and its vector as one list of floats.

import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import { rowOf } from '../../base/matrix.js';
import { mainColumnsOf, type RowName, type TableReader, type TableWriter } from './table.js';

type Schema = ConstructorParameters<typeof ParquetWriter>[0]['schema'];

/** The numbers in a row group. The writer needs some 50 bytes for each while it works. */
const GROUP_NUMBERS = 2 ** 19;

const MODEL_KEY = 'hyperfeatures.model';

function schemaOf(strings: string[], list: string): Schema {
  return [
    { name: 'root', num_children: strings.length + 1 },
    ...strings.map(
      (name) =>
        ({
          name,
          type: 'BYTE_ARRAY',
          converted_type: 'UTF8',
          repetition_type: 'OPTIONAL',
        }) as const,
    ),
    { name: list, converted_type: 'LIST', repetition_type: 'REQUIRED', num_children: 1 },
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    { name: 'element', type: 'FLOAT', repetition_type: 'REQUIRED' },
  ];
}

export const write: TableWriter = async (_, table, chunks, sink) => {
  const { model, encoder, content, columns } = table;
  const strings = mainColumnsOf(table);
  const writer = new ByteWriter();
  const parquet = new ParquetWriter({
    writer,
    schema: schemaOf(strings, content),
    kvMetadata: [
      { key: MODEL_KEY, value: model },
      ...(encoder ? [{ key: 'hyperfeatures.encoder', value: encoder }] : []),
    ],
    statistics: false,
  });

  // The writer counts the file's offset apart from its buffer, which can therefore be emptied.
  async function drain(): Promise<void> {
    await sink.append(new Uint8Array(writer.buffer.slice(0, writer.index)));
    writer.index = 0;
  }

  const names: RowName[] = [];
  const vectors: number[][] = [];
  async function writeGroup(): Promise<void> {
    const columnData = [
      ...strings.map((name) => ({
        name,
        data: names.map((row) => row[name] ?? null),
        offsetIndex: false,
      })),
      // Features hardly compress, and never repeat.
      {
        name: content,
        data: vectors,
        encoding: 'PLAIN',
        codec: 'UNCOMPRESSED',
        offsetIndex: false,
      } as const,
    ];
    await parquet.write({ columnData, rowGroupSize: names.length });
    names.length = 0;
    vectors.length = 0;
    await drain();
  }

  for await (const chunk of chunks) {
    for (const [row, name] of chunk.names.entries()) {
      names.push(name);
      vectors.push(Array.from(rowOf(chunk.vectors, row)));
      if (names.length * columns.length >= GROUP_NUMBERS) await writeGroup();
    }
  }
  if (names.length > 0) await writeGroup();
  await parquet.finish();
  await drain();
};

export const read: TableReader = async function* (name) {
  const { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } = await import(
    'hyparquet'
  );
  const file = await asyncBufferFromFile(name);
  const metadata = await parquetMetadataAsync(file);
  const model = metadata.key_value_metadata?.find(({ key }) => key === MODEL_KEY)?.value;
  const columns = ['path', 'features'];
  let rowStart = 0;
  for (const group of metadata.row_groups) {
    const rowEnd = rowStart + Number(group.num_rows);
    const rows = await parquetReadObjects({ file, metadata, columns, rowStart, rowEnd });
    for (const { path, features } of rows)
      yield { path, model, vector: new Float32Array(features) };
    rowStart = rowEnd;
  }
};

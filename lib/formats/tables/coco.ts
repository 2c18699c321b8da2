// COCO results: one JSON list, with an entry for each detection.

import type { Chunk, StoredDetection, TableWriter } from './table.js';

function entriesOf({ names, documents = [], origins = [] }: Chunk, classes: string[]) {
  const numbers = new Map(classes.map((label, index) => [label, index + 1]));
  return names.flatMap(({ path }, row) => {
    const { position, coco } = origins[row];
    const { detections } = documents[row] as { detections: StoredDetection[] };
    return detections.map(({ label, score, box, area, segmentation }) => {
      const isListed = coco !== undefined && Object.hasOwn(coco.categoryIds, label);
      // A class that the user's file lacks gets a negative id, which none of its categories has.
      const number = (coco ? -1 : 1) * (numbers.get(label) as number);
      return {
        image_id: coco?.imageId ?? position + 1,
        category_id: isListed ? coco.categoryIds[label] : number,
        bbox: [box.xmin, box.ymin, box.xmax - box.xmin, box.ymax - box.ymin],
        score,
        area,
        segmentation,
        file_name: coco ? undefined : path,
        category_name: isListed ? undefined : label,
      };
    });
  });
}

export const write: TableWriter = async (_, { classes = [] }, chunks, sink) => {
  let count = 0;
  await sink.append('[');
  for await (const chunk of chunks) {
    const lines = entriesOf(chunk, classes).map(
      (entry) => `${count++ > 0 ? ',' : ''}\n${JSON.stringify(entry)}`,
    );
    await sink.append(lines.join(''));
  }
  await sink.append('\n]\n');
};

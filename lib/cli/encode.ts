import { HyperfeaturesError, invalid } from '../errors.js';
import { AtomicFile } from '../formats/atomic.js';
import { csvLine } from '../formats/csv.js';
import { npyHeader } from '../formats/npy.js';
import { bytesOf } from '../formats/safetensors.js';
import { extensionOf } from '../images/formats.js';
import { listImages } from '../images/inputs.js';
import { backendOf, checkOutputs, interruption, openModel, type RunFlags } from './common.js';
import { ProgressDisplay } from './progress.js';
import { counted, EXIT, say } from './status.js';

interface Flags extends RunFlags {
  model: string;
  output: string;
}

/** Undefined for stdin, which can be read only once. */
async function countImages(inputs: string[]): Promise<number | undefined> {
  if (inputs.includes('-')) return undefined;
  let count = 0;
  for await (const _ of listImages(inputs)) count++;
  return count;
}

export async function run(inputs: string[], flags: Flags): Promise<number> {
  const { output } = flags;
  if (extensionOf(output) !== 'npy') throw invalid('output', 'a .npy file', output);
  const stem = output.slice(0, -'.npy'.length);
  const names = [output, `${stem}.rows.csv`, `${stem}.errors.csv`];
  await checkOutputs(names, [...inputs, flags.model]);
  const model = await openModel(flags.model, flags);
  const total = await countImages(inputs);

  const display = new ProgressDisplay(flags.quiet);
  const files = await Promise.all(names.map(AtomicFile.create));
  const [vectors, rows, errors] = files;
  let written = 0;
  let skipped = 0;
  try {
    await vectors.append(npyHeader(0, model.dimensions));
    await errors.append(csvLine(['path', 'code', 'message']));
    let hasIds = false;
    const results = model.encodeAll(listImages(inputs), { signal: interruption() });
    for await (const { index, input, vector, error } of results) {
      if (index === 0) {
        hasIds = input.id !== undefined;
        await rows.append(csvLine(hasIds ? ['path', 'label', 'id'] : ['path', 'label']));
      }
      if (error) {
        skipped++;
        display.note(`skipped ${input.image}: ${error.message}`);
        await errors.append(csvLine([`${input.image}`, error.code, error.message]));
      } else {
        written++;
        await vectors.append(bytesOf(vector));
        await rows.append(csvLine([`${input.image}`, input.label, ...(hasIds ? [input.id] : [])]));
      }
      display.update({ stage: 'encoding', done: index + 1, total });
    }
    if (written === 0) throw new HyperfeaturesError('NO_IMAGES', 'No image could be encoded');
    await vectors.rewriteStart(npyHeader(written, model.dimensions));
    for (const file of files) await file.finish();
    for (const file of files.toReversed()) await file.commit();
  } finally {
    display.stop();
    for (const file of files) await file.discard();
  }

  if (!flags.quiet) {
    const seconds = process.uptime().toFixed(1);
    say(`Wrote ${output}: ${counted(written, 'row')} in ${seconds} s (${backendOf(model)})`);
  }
  if (skipped > 0) say(`Skipped ${counted(skipped, 'image')}: see ${errors.file}`);
  return skipped > 0 ? EXIT.skipped : EXIT.done;
}

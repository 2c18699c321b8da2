import path from 'node:path';
import { Argument, Command } from 'commander';
import { findImages } from '../data/images.ts';
import { trainModel } from '../data/models.ts';
import { abort } from './abort.ts';
import { duplicates } from './duplicates.ts';
import { cluster, kills } from './kills.ts';
import { cores, list, memory } from './memory.ts';
import { service } from './service.ts';
import { inScratch, type Trial } from './trial.ts';

const TRIALS: Record<string, Trial> = {
  memory,
  list,
  cores,
  kills,
  cluster,
  service,
  abort,
  duplicates,
};

const command = new Command('npm run bench:scale --')
  .addArgument(new Argument('[trials...]', 'default: all').choices(Object.keys(TRIALS)))
  .option('--share <fraction>', 'run this much of each trial', Number, 1)
  .option('--images <folder>', 'default: VOC 2005 in HYPERFEATURES_DATA, or generated')
  .parse();
const { share, images } = command.opts<{ share: number; images?: string }>();

await inScratch(async (scratch) => {
  const { origin, files } = await findImages(images, scratch);
  const model = await trainModel(files, {}, path.join(scratch, 'model.safetensors'));
  const { simd } = model.native.backend;
  console.log(`The default preset on ${simd}; ${files.length} images (${origin}), over and over`);
  for (const name of command.args.length > 0 ? command.args : Object.keys(TRIALS)) {
    const sized = (full: number) => Math.ceil(full * share);
    const report = (line: string) => console.log(`${name.padEnd(8)} ${line}`);
    await TRIALS[name]({
      files: files.map((file) => path.resolve(file)),
      model,
      scratch,
      sized,
      report,
    });
  }
});

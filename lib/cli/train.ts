import { invalid } from '../errors.js';
import { hasImageExtension, hasSidecarExtension } from '../images/formats.js';
import { type TrainOptions, train } from '../train.js';
import { backendOf, checkOutputs, interruption, type RunFlags } from './common.js';
import { ProgressDisplay } from './progress.js';
import { counted, EXIT, say } from './status.js';

interface Flags extends RunFlags, TrainOptions {
  output: string;
}

export async function run(inputs: string[], flags: Flags): Promise<number> {
  const { output, quiet, maxModelBytes: _, ...options } = flags;
  // A slip such as `-o photos/*.jpg` must not turn a photo or a list into a model.
  if (hasImageExtension(output) || hasSidecarExtension(output)) {
    throw invalid('output', 'the name of a model, such as model.safetensors', output);
  }
  await checkOutputs([output], inputs);

  const display = new ProgressDisplay(quiet);
  const watching = { signal: interruption(), onProgress: display.update };
  const model = await train(inputs, { ...options, ...watching }).finally(() => display.stop());
  await model.save(output);

  for (const { input, error } of model.skipped) say(`skipped ${input}: ${error.message}`);
  for (const warning of model.warnings) say(`warning: ${warning}`);
  if (!quiet) {
    const size = `${counted(model.dimensions, 'number')} an image`;
    say(
      `Wrote ${output}: ${size}, trained in ${process.uptime().toFixed(1)} s (${backendOf(model)})`,
    );
  }
  return model.skipped.length > 0 ? EXIT.skipped : EXIT.done;
}

// The example service under load on loopback. The clients share the machine with it.

import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { range } from '../../dist/base/matrix.js';
import { fileAt, megabytes, type Setting, startNode, type Trial } from './trial.ts';

const CONNECTIONS = 64;
const SAMPLES = 6;

interface Upload {
  body: Buffer;
  /** The right reply. A bad upload has none, and must get 4xx. */
  reply?: string;
}

async function uploadsOf({ files, model: { native } }: Setting): Promise<Upload[]> {
  const uploads: Upload[] = [];
  for (const index of range(100)) {
    const body = await readFile(files[index % files.length]);
    if (index % 10 === 0) {
      uploads.push({ body: index % 20 ? body.subarray(0, body.length >> 1) : body.subarray(9) });
    } else {
      const features = Array.from(await native.encode(body));
      uploads.push({ body, reply: JSON.stringify({ model: native.hash, features }) });
    }
  }
  return uploads;
}

async function isAnsweredRightly(url: string, agent: Agent, { body, reply }: Upload) {
  const [response] = await once(request(url, { method: 'POST', agent }).end(body), 'response');
  const answer = await text(response);
  return reply ? answer === reply : response.statusCode >= 400 && response.statusCode < 500;
}

export const service: Trial = async (setting) => {
  const uploads = await uploadsOf(setting);
  const words = [fileAt('../../examples/service.js'), setting.model.file];
  const server = startNode(setting, words, { env: { HOST: '127.0.0.1', PORT: '0' } });
  const agent = new Agent({ keepAlive: true });
  const seconds = setting.sized(60);
  const counts = { sent: 0, wrong: 0 };
  const samples: { resident: number; delay: number }[] = [];

  async function sample(): Promise<void> {
    server.child.send('sample');
    samples.push((await once(server.child, 'message'))[0]);
  }
  async function watch(): Promise<void> {
    await sample();
    while (samples.length <= SAMPLES) await setTimeout((1000 * seconds) / SAMPLES).then(sample);
  }
  async function connection(url: string): Promise<void> {
    while (samples.length <= SAMPLES) {
      const upload = uploads[counts.sent++ % uploads.length];
      if (!(await isAnsweredRightly(url, agent, upload))) counts.wrong++;
    }
  }

  try {
    await server.until((said) => said.includes('\n'));
    const url = `${server.said().trim()}/encode`;
    await Promise.all([watch(), ...range(CONNECTIONS).map(() => connection(url))]);
  } finally {
    agent.destroy();
    server.child.kill('SIGTERM');
  }
  await server.succeeded();
  if (counts.wrong > 0) process.exitCode = 1;
  setting.report(
    `${counts.sent} uploads in ${seconds} s from ${CONNECTIONS} connections: ${counts.wrong} wrong answers`,
  );
  setting.report(`event loop delay, 99th percentile: ${samples[SAMPLES].delay.toFixed(1)} ms`);
  setting.report(
    `memory at even steps: ${samples.map(({ resident }) => megabytes(resident)).join(', ')}`,
  );
};

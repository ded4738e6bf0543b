// Lets a test work the Node client: a command on each line, and a line of words in answer.
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { connect, IdgenError } from 'idgen';

const trueNow = Date.now;
let offset = 0;
Date.now = () => trueNow() + offset;

let ids;
let url;
const take = (count) => Array.from({ length: count }, () => ids.next());

const commands = {
  async connect(argument) {
    ids = await connect((url = argument));
  },
  next: (count) => take(Number(count)),
  step(ms) {
    const first = take(100);
    offset += Number(ms);
    return [...first, ...take(100)];
  },
  clock(ms) {
    offset = Number(ms);
  },
  decode(id) {
    const fields = ids.decode(id);
    return fields ? Object.values(fields).filter((value) => value !== null).map(Number) : ['null'];
  },
  async parallel(count) {
    const start = () => new Worker(process.argv[1], { workerData: { url, count: Number(count) } });
    return (await Promise.all([1, 2, 3, 4].map(() => once(start(), 'message')))).flat(2);
  },
  close: () => ids.close(),
};

if (isMainThread) {
  for await (const line of createInterface({ input: process.stdin })) {
    if (line === 'quit') break;
    const [command, ...words] = line.split(' ');
    try {
      console.log(((await commands[command](words.join(' '))) ?? ['ok']).join(' '));
    } catch (error) {
      if (!(error instanceof IdgenError)) throw error;
      console.log('error', error.code, error.retryable ? 'retry' : 'stop', error.message);
    }
  }
  process.stdin.unref();
} else {
  ids = await connect(workerData.url);
  parentPort.postMessage(take(workerData.count));
}

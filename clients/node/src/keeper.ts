import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { IdgenError } from './errors.js';
import { Generator } from './generator.js';
import { Layout } from './layout.js';
import { type Lease, nonce, Registry } from './registry.js';

const RETRY_MS = 250;
const LONGEST_PAUSE_MS = 5000;
const RELEASE_TIMEOUT_MS = 3000;

/** Keeps a generator supplied with a lease. None of its timers and sockets keeps the program alive. */
export class Keeper {
  generator!: Generator;
  readonly #registry: Registry;
  readonly #stop = new AbortController();
  #token = nonce();
  #attempt = nonce();
  #lease?: Lease;
  #running?: Promise<void>;

  constructor(url: string) {
    this.#registry = new Registry(url);
  }

  /** Gives each host one try. Of their errors, it throws one that says more than "no answer". */
  async start(): Promise<void> {
    const errors: IdgenError[] = [];
    while (errors.length < this.#registry.hosts) {
      try {
        this.generator = new Generator(new Layout(await this.#registry.layout()));
        await this.#extend();
        this.#running = this.#run();
        return;
      } catch (error) {
        errors.push(error as IdgenError);
      }
    }
    throw errors.find((error) => error.code !== 'SF005') ?? errors[0];
  }

  async close(): Promise<void> {
    if (this.#stop.signal.aborted) return;
    this.#stop.abort();
    const usedUntil = this.generator.revoke();
    this.generator.failure = new IdgenError('08003', 'the generator is closed');
    // A lease that is not given back simply runs out.
    this.#registry.answerTimeoutMs = RELEASE_TIMEOUT_MS;
    const released = this.#running?.then(() => this.#lease && this.#registry.release(this.#token, this.#lease, usedUntil));
    await Promise.race([released?.catch(() => {}), sleep(RELEASE_TIMEOUT_MS, null, { ref: false })]);
    this.#lease = undefined;
    this.#registry.disconnect();
  }

  async #run(): Promise<void> {
    let pause = this.#timeToRenewal();
    while (await sleep(pause, true, { ref: false, signal: this.#stop.signal }).catch(() => false)) {
      try {
        await this.#extend();
        pause = this.#timeToRenewal();
      } catch (error) {
        this.#fail(error as IdgenError);
        pause = RETRY_MS * (1 + Math.random());
      }
    }
  }

  /** Until an answer counts, token and attempt stay the same, so that a repeat gets the same lease. */
  async #extend(): Promise<void> {
    const lease = this.#lease
      ? await this.#registry.renew(this.#token, this.#lease, this.#attempt)
      : await this.#registry.claim(this.#token, this.generator.layout.text, `${hostname().slice(0, 50)}/node/${process.pid}`);
    const isNew = !this.#lease;
    this.#lease = lease;
    this.#attempt = nonce();
    this.#registry.answerTimeoutMs = Math.min(Math.max((lease.until - Date.now()) / 3, 3000), 20_000);
    if (isNew) {
      // The registry's clock may be ahead, and next() would take that for a step back.
      await sleep(Math.min(Math.max(lease.from - Date.now(), 0), LONGEST_PAUSE_MS), null, { ref: false });
    }
    if (this.#stop.signal.aborted) return;
    this.generator.grant(lease);
    this.generator.failure = new IdgenError('SF005', 'the lease has run out');
  }

  #fail(error: IdgenError): void {
    if (this.#stop.signal.aborted) return;
    this.generator.failure = error;
    if (error.code === 'SF010') {
      this.generator.revoke();
      this.#lease = undefined;
      this.#token = nonce();
    }
  }

  #timeToRenewal(): number {
    return Math.min(Math.max(((this.#lease?.until ?? 0) - Date.now()) / 4, 0), LONGEST_PAUSE_MS);
  }
}

import { createHash, randomBytes } from 'node:crypto';
import { Socket } from 'node:net';
import pg from 'pg';
import { IdgenError } from './errors.js';

/** The times are Unix milliseconds. */
export interface Lease {
  worker: number;
  from: number;
  until: number;
}

const CONNECT_TIMEOUT_MS = 3000;
// As text, which neither a setting nor the application's type parsers can change.
const LEASE = `concat_ws(' ', worker, (extract(epoch FROM valid_from) * 1000)::bigint,
  (extract(epoch FROM valid_until) * 1000)::bigint)`;
// The registry's idgen.lease_ttl shortens it.
const TTL = '1 day';

/** A clone of a running machine draws the same random bytes, but hardly at the same nanosecond. */
export function nonce(): string {
  return createHash('sha256').update(randomBytes(16)).update(`${process.hrtime.bigint()}`).digest('hex').slice(0, 32);
}

/** One URL for each host, since node-postgres takes only one. No error may quote the URL. */
function urlsOf(url: string): string[] {
  const parts = /^(postgres(?:ql)?:\/\/(?:[^@/?#]*@)?)([^@/?#]*)([^@#]*)$/.exec(url);
  const urls = parts?.[2].split(',').map((host) => parts[1] + host + parts[3]);
  if (!urls?.every((each) => URL.canParse(each.replace('@/', '@host/')))) {
    throw new IdgenError('SN001', 'the URL must be postgres://user:password@host:port/database, with special characters percent-encoded');
  }
  return urls;
}

function translate(error: Error & { code?: string }): IdgenError {
  const code = error.code ?? '';
  if (/^S[FN]\d{3}$/.test(code)) return new IdgenError(code, error.message);
  if (code === '3F000' || code === '42883') {
    return new IdgenError('SN007', 'the database lacks the extension; run CREATE EXTENSION idgen');
  }
  if (code === '42501') {
    return new IdgenError('SN007', `${error.message}; the role needs EXECUTE on idgen.claim, idgen.renew and idgen.release`);
  }
  if (code.startsWith('28') || code === '3D000') return new IdgenError('SN007', error.message);
  return new IdgenError('SF005', `no lease from the database: ${error.message || code}`);
}

/** Sends one request at a time. After a failure, the next goes to the next host. */
export class Registry {
  answerTimeoutMs = 10_000;
  readonly #urls: string[];
  #host = 0;
  #client?: pg.Client;
  #socket?: Socket;

  constructor(url: string) {
    this.#urls = urlsOf(url);
  }

  get hosts(): number {
    return this.#urls.length;
  }

  layout(): Promise<string> {
    return this.#ask('SELECT idgen.layout()::text');
  }

  claim(token: string, layout: string, holder: string): Promise<Lease> {
    return this.#lease('claim($1, $2, $3, $4, $5)', () => [token, layout, iso(Date.now()), TTL, holder]);
  }

  renew(token: string, lease: Lease, attempt: string): Promise<Lease> {
    return this.#lease('renew($1, $2, $3, $4, $5, $6)', () => [token, lease.worker, iso(lease.until), attempt, iso(Date.now()), TTL]);
  }

  async release(token: string, lease: Lease, usedUntil: number): Promise<void> {
    await this.#ask('SELECT idgen.release($1, $2, $3, $4)::text', () => [token, lease.worker, iso(lease.until), iso(usedUntil)]);
  }

  /** Also fails a request that is under way. */
  disconnect(): void {
    this.#client?.end().catch(() => {});
    this.#socket?.destroy();
    this.#client = undefined;
  }

  async #lease(call: string, values: () => unknown[]): Promise<Lease> {
    const [worker, from, until] = (await this.#ask(`SELECT ${LEASE} FROM idgen.${call}`, values)).split(' ').map(Number);
    return { worker, from, until };
  }

  /** The values are taken once it is connected, since the clock is among them. */
  async #ask(text: string, values: () => unknown[] = () => []): Promise<string> {
    let replicated = true;
    try {
      const client = this.#client ?? (await this.#connect());
      client.removeAllListeners('notice').on('notice', (notice) => {
        if (notice.file === 'syncrep.c') replicated = false;
      });
      const result = await this.#within(this.answerTimeoutMs, client.query({ text, values: values(), rowMode: 'array' }));
      if (!replicated) throw new Error('the commit did not wait for the standby');
      return String(result.rows[0][0]);
    } catch (error) {
      this.disconnect();
      this.#host = (this.#host + 1) % this.hosts;
      throw translate(error as Error);
    }
  }

  async #connect(): Promise<pg.Client> {
    const socket = (this.#socket = new Socket().unref());
    const client = new pg.Client({ connectionString: this.#urls[this.#host], stream: () => socket });
    // The next request finds out that the connection is gone.
    client.on('error', () => {});
    await this.#within(CONNECT_TIMEOUT_MS, client.connect());
    return (this.#client = client);
  }

  #within<T>(ms: number, work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(reject, ms, new Error(`no answer within ${Math.round(ms)} ms`)).unref();
      work.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }
}

function iso(unixMs: number): string {
  return new Date(unixMs).toISOString();
}

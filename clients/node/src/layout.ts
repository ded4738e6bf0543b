import { IdgenError } from './errors.js';

export interface Decoded {
  createdAt: Date;
  worker: number;
  sequence: number;
  /** Both are null unless the layout has datacenter bits. */
  datacenter: number | null;
  machine: number | null;
}

const HOUR_MS = 3_600_000;

export class Layout {
  readonly epoch: number;
  readonly tickMs: number;
  readonly ticks: number;
  readonly idsPerTick: number;
  readonly timeShift: bigint;
  readonly workerShift: bigint;
  readonly sequenceShift: bigint;
  readonly #workerBits: number;
  readonly #datacenterBits: number;

  /** The text is as idgen.layout() prints it. */
  constructor(readonly text: string) {
    const keys = Object.fromEntries(text.split(' ').map((pair) => pair.split('=')));
    const sequenceBits = Number(keys.sequence_bits);
    const workerFirst = keys.order === 'time,worker,sequence';
    this.#workerBits = Number(keys.worker_bits);
    this.#datacenterBits = Number(keys.datacenter_bits);
    this.epoch = Date.parse(keys.epoch);
    this.tickMs = parseInt(keys.tick, 10);
    this.ticks = 2 ** Number(keys.time_bits);
    this.idsPerTick = 2 ** sequenceBits;
    this.timeShift = BigInt(this.#workerBits + sequenceBits);
    this.workerShift = BigInt(workerFirst ? sequenceBits : 0);
    this.sequenceShift = BigInt(workerFirst ? 0 : this.#workerBits);
  }

  startOf(tick: number): number {
    return this.epoch + tick * this.tickMs;
  }

  firstTickFrom(unixMs: number): number {
    return Math.ceil((unixMs - this.epoch) / this.tickMs);
  }

  decode(id: bigint): Decoded | null {
    const tick = Number(id >> this.timeShift);
    if (tick >= this.ticks) {
      throw new IdgenError('22003', `${id} is too large for the layout`);
    }
    // A key from a sequence holds no time.
    if (tick <= Number(0x7fff_ffffn >> this.timeShift) || tick * this.tickMs < HOUR_MS) {
      return null;
    }
    const worker = Number(BigInt.asUintN(this.#workerBits, id >> this.workerShift));
    const machines = 2 ** (this.#workerBits - this.#datacenterBits);
    return {
      createdAt: new Date(this.startOf(tick)),
      worker,
      sequence: Number((id >> this.sequenceShift) % BigInt(this.idsPerTick)),
      datacenter: this.#datacenterBits ? Math.floor(worker / machines) : null,
      machine: this.#datacenterBits ? worker % machines : null,
    };
  }
}

/** What a socket may hold in each direction without drawing on the budget. A client's usual batch fits. */
export const OWN_BYTES = 128 * 1024;
const SWEEP_MS = 1000;
/** Time is counted in sweeps, so that a pause of the broker itself makes no client look stalled. */
const STALLED_SWEEPS = 3;
/** A socket that waits for the broker gets longer, but not for ever: it may hold what the broker waits for. */
const HELD_UP_SWEEPS = 30;
/** Less than this is no progress, or a trickle could hold the budget for hours. */
const PROGRESS_BYTES = 64 * 1024;

/** The connection behind a share. None of these may throw. */
export interface ShareHolder {
  /** The wait that `mayTake` began is over. */
  resume(): void;
  /** Closes the connection, since others need what it holds. */
  evict(): void;
  /** Whether it is the broker that keeps its bytes from moving. */
  isHeldUp(): boolean;
  /** Asks the client to show that it reads. Its answer leads to `vouch`. */
  probe?(): void;
}

/** What one socket holds of a pool. */
export class Share {
  readonly holder: ShareHolder;
  /** What it holds beyond its own bytes. */
  drawnBytes = 0;
  /** Set aside for it between its wake and its taking, so that a little room does not wake all who wait. */
  turnBytes = 0;
  /** What it drew the last time, which is the best guess at its next turn. */
  usualBytes = 0;
  idleSweeps = 0;
  readonly #pool: SocketPool;
  #bytes = 0;
  #movedBytes = 0;
  #provenUntil = 0;
  #isClosed = false;

  constructor(pool: SocketPool, holder: ShareHolder) {
    this.#pool = pool;
    this.holder = holder;
  }

  /** While this is true, a socket should hold no more than it must. */
  get isTight(): boolean {
    return this.#pool.isTight;
  }

  get isProven(): boolean {
    return performance.now() < this.#provenUntil;
  }

  /** If not, its holder is resumed when it may. */
  mayTake(): boolean {
    return !this.#pool.isTight || (!this.#isClosed && this.#pool.admits(this));
  }

  /** A negative number gives bytes back. */
  add(bytes: number): void {
    this.#bytes += bytes;
    const drawnBytes = this.#isClosed ? 0 : Math.max(this.#bytes - OWN_BYTES, 0);
    if (drawnBytes === this.drawnBytes) return;
    if (this.drawnBytes === 0) this.idleSweeps = 0;
    if (drawnBytes > this.drawnBytes) this.usualBytes = drawnBytes;
    this.#pool.draw(this, drawnBytes);
  }

  moved(bytes = PROGRESS_BYTES): void {
    this.#movedBytes += bytes;
    if (this.#movedBytes < PROGRESS_BYTES) return;
    this.#movedBytes = 0;
    this.idleSweeps = 0;
  }

  /** The client has shown that it is not stalled, which opens the second half of the pool to it. */
  vouch(milliseconds: number): void {
    this.#provenUntil = Math.max(this.#provenUntil, performance.now() + milliseconds);
    this.#pool.promote(this);
  }

  close(): void {
    this.#isClosed = true;
    this.add(0);
    this.#pool.forget(this);
  }
}

/**
 * The bytes that all sockets hold in one direction. Anyone may fill its first half, and only those that have shown
 * life its second, so stalled clients leave room for healthy ones. If those must wait even so, the stalled are closed.
 */
export class SocketPool {
  readonly #limitBytes: number;
  readonly #holding = new Set<Share>();
  readonly #provenWaiting = new Set<Share>();
  readonly #othersWaiting = new Set<Share>();
  readonly #turns = new Set<Share>();
  /** It may pass the limit to finish what it holds part of. Otherwise all could wait, each with half a message. */
  #favoured: Share | undefined;
  #usedBytes = 0;
  #sweeper: NodeJS.Timeout | undefined;
  #isServing = false;

  constructor(limitBytes: number) {
    this.#limitBytes = limitBytes;
  }

  get isTight(): boolean {
    return this.#usedBytes >= this.#limitBytes / 2;
  }

  get #isFull(): boolean {
    return this.#usedBytes >= this.#limitBytes;
  }

  admits(share: Share): boolean {
    if (share.turnBytes > 0 || share === this.#favoured) return true;
    if (this.#provenWaiting.has(share) || this.#othersWaiting.has(share)) return false;
    if (!share.isProven) {
      this.#othersWaiting.add(share);
      share.holder.probe?.();
      return false;
    }
    if (!this.#isFull && this.#provenWaiting.size === 0) return true;
    this.#provenWaiting.add(share);
    this.#serveSoon();
    return false;
  }

  draw(share: Share, drawnBytes: number): void {
    const growth = drawnBytes - share.drawnBytes;
    this.#usedBytes += growth;
    share.drawnBytes = drawnBytes;
    if (drawnBytes > 0) this.#holding.add(share);
    else this.#holding.delete(share);
    if (drawnBytes === 0 && share === this.#favoured) this.#favoured = undefined;
    if (growth > 0) this.#endTurn(share);
    else this.#serveSoon();
    if (this.isTight) this.#keepSweeping();
  }

  promote(share: Share): void {
    if (!this.#othersWaiting.delete(share)) return;
    this.#provenWaiting.add(share);
    this.#serveSoon();
  }

  forget(share: Share): void {
    this.#provenWaiting.delete(share);
    this.#othersWaiting.delete(share);
    this.#endTurn(share);
  }

  #keepSweeping(): void {
    this.#sweeper ??= setInterval(() => this.#sweep(), SWEEP_MS).unref();
  }

  #endTurn(share: Share): void {
    if (!this.#turns.delete(share)) return;
    this.#usedBytes -= share.turnBytes;
    share.turnBytes = 0;
    this.#serveSoon();
  }

  /** Never at once, since bytes are given back from within dispatch. */
  #serveSoon(): void {
    if (this.#isServing || this.#provenWaiting.size + this.#othersWaiting.size === 0) return;
    this.#isServing = true;
    setImmediate(() => {
      this.#isServing = false;
      this.#serve();
    });
  }

  #serve(): void {
    for (const share of [...this.#provenWaiting]) {
      if (this.#isFull && (this.#favoured || share.drawnBytes === 0)) continue;
      if (this.#isFull) this.#favoured = share;
      if (this.#provenWaiting.delete(share)) this.#giveTurn(share);
    }
    if (this.isTight) return;
    // The newest go first, since those that have waited long are likely to be the stalled.
    for (const share of [...this.#othersWaiting].reverse())
      if (!this.isTight && this.#othersWaiting.delete(share)) this.#giveTurn(share);
  }

  #giveTurn(share: Share): void {
    share.turnBytes = Math.max(share.usualBytes, 1);
    this.#usedBytes += share.turnBytes;
    this.#turns.add(share);
    this.#keepSweeping();
    share.holder.resume();
  }

  /** A client that leaves its probe unanswered is stalled itself, and nobody is closed for its sake. */
  get #lacksRoom(): boolean {
    if (this.#isFull) return true;
    return this.isTight && [...this.#othersWaiting].some(({ holder }) => !holder.probe);
  }

  #sweep(): void {
    const lacksRoom = this.#lacksRoom;
    for (const share of this.#turns) {
      share.usualBytes = 0;
      this.#endTurn(share);
    }
    for (const share of [...this.#holding]) {
      const patience = share.holder.isHeldUp() ? HELD_UP_SWEEPS : STALLED_SWEEPS;
      if (++share.idleSweeps <= patience || !lacksRoom) continue;
      share.close();
      share.holder.evict();
    }
    if (this.isTight) return;
    clearInterval(this.#sweeper);
    this.#sweeper = undefined;
  }
}

/** The memory that all of a broker's sockets share. Each direction has half, so that neither can starve the other. */
export class SocketBudget {
  readonly incoming: SocketPool;
  readonly outgoing: SocketPool;

  constructor(limitBytes: number) {
    this.incoming = new SocketPool(limitBytes / 2);
    this.outgoing = new SocketPool(limitBytes / 2);
  }
}

export class IdgenError extends Error {
  override readonly name = 'IdgenError';
  /** Whether the same call may succeed later. */
  readonly retryable: boolean;

  constructor(
    /** The SQLSTATE that the extension gives to the same error. */
    readonly code: string,
    message: string,
  ) {
    super(message);
    this.retryable = code.startsWith('SF');
  }
}

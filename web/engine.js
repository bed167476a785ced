// The page's handle on the worker.

export class Engine {
  #worker = null;
  #job = null;

  constructor() {
    /** The core's models and options. */
    this.description = new Promise((resolve, reject) => this.#start(resolve, reject));
  }

  /** Resolves to the core's tables, or to null if it is stopped. Stops any earlier forecast. */
  forecast(request, onProgress) {
    this.stop();
    if (!this.#worker) this.#start();
    this.#worker.postMessage(request);
    return new Promise((resolve, reject) => (this.#job = { resolve, reject, onProgress }));
  }

  /** A busy worker reads no messages, so it is ended. The next forecast starts another. */
  stop() {
    if (this.#job) this.#discard().resolve(null);
  }

  #start(onReady, onFailure) {
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    this.#worker = worker;
    worker.onmessage = ({ data: { description, result, stage, fraction } }) => {
      if (worker !== this.#worker) return;
      if (description) onReady?.(description);
      else if (!result) this.#job.onProgress(stage, fraction);
      else if (result.error) this.#finish().reject(new Error(result.error));
      else this.#finish().resolve(result);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      if (worker !== this.#worker) return;
      const error = new Error(`the WebAssembly core failed: ${event.message ?? "it did not load"}`);
      onFailure?.(error);
      this.#discard()?.reject(error);
    };
  }

  #finish() {
    const job = this.#job;
    this.#job = null;
    return job;
  }

  #discard() {
    this.#worker.terminate();
    this.#worker = null;
    return this.#finish();
  }
}

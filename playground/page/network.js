// One instance of engine.cpp, and the copying of arrays into and out of it.

class EngineFailure extends Error {}

class Network {
  /** @param {WebAssembly.Module} module @param {number} inputs @param {Recipe} recipe */
  constructor(module, inputs, { depth, width, activation, optimizer, rate, momentum, seed }) {
    const fail = (/** @type {number} */ address) => {
      const bytes = new Uint8Array(this.engine.memory.buffer, address);
      throw new EngineFailure(new TextDecoder().decode(bytes.slice(0, bytes.indexOf(0))));
    };
    // The C library is linked for printing, which the page never asks for.
    const noFiles = new Proxy({}, { get: () => () => 8 });
    /** @type {Record<string, (...values: number[]) => number> & {memory: WebAssembly.Memory}} */
    this.engine = /** @type {any} */ (
      new WebAssembly.Instance(module, { page: { fail }, wasi_snapshot_preview1: noFiles }).exports);
    this.engine._initialize();
    const name = this.put(new TextEncoder().encode(`${activation}\0`));
    this.parameterCount = this.engine.create(inputs, depth, width, name, seed);
    if (optimizer === "adam") this.engine.use_adam(rate);
    else this.engine.use_sgd(rate, momentum);
    this.scores = this.room(2);
  }

  /** @param {Uint8Array | Int32Array | Float32Array} array @returns {number} Its copy's address. */
  put(array) {
    const address = this.engine.allocate(array.byteLength);
    new Uint8Array(this.engine.memory.buffer, address).set(new Uint8Array(array.buffer));
    return address;
  }

  /** @param {number} floats */
  room(floats) {
    return this.engine.allocate(4 * floats);
  }

  /** @param {number} address @param {number} floats */
  take(address, floats) {
    return new Float32Array(this.engine.memory.buffer, address, floats).slice();
  }

  /** @param {number} address @param {number} count @param {number} floats In each. */
  takeEach(address, count, floats) {
    return Array.from({ length: count }, (_, i) => this.take(address + 4 * i * floats, floats));
  }

  /** @param {number} set */
  score(set) {
    this.engine.score(set, this.scores);
    const [loss, accuracy] = this.take(this.scores, 2);
    return { loss, accuracy };
  }

  parameters() {
    return this.take(this.engine.parameters(), this.parameterCount);
  }
}

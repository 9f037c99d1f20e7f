// Trains away from the page's thread, which therefore stays smooth at any size of network.

const BOUNDARY_SIDE = 100;
const UNIT_SIDE = 32;
const EPOCHS_AT_ONCE = 5;
/** Scores are kept at epochs that grow by this factor, since the chart's axis is logarithmic. */
const HISTORY_GROWTH = 1.04;

/** @type {WebAssembly.Module} */
let compiled;

/** @param {number} side @param {number} extent */
function gridOf(side, extent) {
  const place = (/** @type {number} */ cell) => extent * ((2 * cell + 1) / side - 1);
  return Float32Array.from({ length: 2 * side * side }, (_, i) =>
    (i % 2 === 0 ? place((i / 2) % side) : -place(Math.floor(i / 2 / side))));
}

class Lesson {
  /** @param {PointsJob} job */
  constructor(job) {
    this.job = job;
    this.epoch = 0;
    /** @type {Progress[]} */
    this.history = [];
    const network = (this.network = new Network(compiled, 2, job.recipe));
    job.sets.forEach(({ places, labels }, set) => network.engine.use_points(
      set, network.put(Float32Array.from(places)), network.put(Int32Array.from(labels)), labels.length));
    this.unitCount = job.recipe.depth * job.recipe.width;
    this.boundaryGrid = network.put(gridOf(BOUNDARY_SIDE, job.extent));
    this.unitGrid = network.put(gridOf(UNIT_SIDE, job.extent));
    this.out = network.room(Math.max(BOUNDARY_SIDE ** 2, this.unitCount * UNIT_SIDE ** 2));
  }

  /** @returns {Progress} */
  progress() {
    return { epoch: this.epoch, scores: this.job.sets.map((_, set) => this.network.score(set)) };
  }

  /** @param {number} epochs @param {number} patience */
  trainTo(epochs, patience) {
    const deadline = performance.now() + patience;
    while (this.epoch < epochs) {
      const due = Math.floor((this.history.at(-1)?.epoch ?? 0) * HISTORY_GROWTH) + 1;
      const count = Math.min(EPOCHS_AT_ONCE, epochs - this.epoch, due - this.epoch);
      this.network.engine.train(count, this.job.recipe.batch);
      this.epoch += count;
      if (this.epoch === due) this.history.push(this.progress());
      if (performance.now() > deadline) break;
    }
  }

  /** @returns {Frame} */
  frame() {
    const { network, out } = this;
    network.engine.predict(this.boundaryGrid, BOUNDARY_SIDE ** 2, out);
    const logits = { side: BOUNDARY_SIDE, values: network.take(out, BOUNDARY_SIDE ** 2) };
    network.engine.hidden_units(this.unitGrid, UNIT_SIDE ** 2, out);
    const units = network.takeEach(out, this.unitCount, UNIT_SIDE ** 2).map((values) => ({ side: UNIT_SIDE, values }));
    const { history, job: { key } } = this;
    return { ...this.progress(), key, diverged: false, history, logits, units, parameters: network.parameters() };
  }
}

/** @type {Lesson | undefined} */
let lesson;

/** @type {Jobs} */
const jobs = {
  start(hexadecimal) {
    compiled = new WebAssembly.Module(Uint8Array.from({ length: hexadecimal.length / 2 },
      (_, i) => parseInt(hexadecimal.slice(2 * i, 2 * i + 2), 16)));
  },

  points(job) {
    if (lesson?.job.key !== job.key || lesson.epoch > job.epochs) lesson = new Lesson(job);
    try {
      if (job.sets.length > 0) lesson.trainTo(job.epochs, job.patience);
      return lesson.frame();
    } catch (error) {
      if (!(error instanceof EngineFailure && error.message.includes("diverged"))) throw error;
      // Training is repeatable, so a new instance can go back to the last sound weights.
      const sound = lesson.epoch;
      lesson = new Lesson(job);
      lesson.trainTo(sound, Infinity);
      return { ...lesson.frame(), diverged: true };
    }
  },

  curve({ recipe, x, y, slope, epochs }) {
    const network = new Network(compiled, 1, recipe);
    const { engine } = network;
    const inputs = network.put(Float32Array.from(x));
    const out = network.room(recipe.width * x.length);
    engine.use_curve(inputs, network.put(Float32Array.from(y)), x.length);
    engine.spread_bends(slope);
    engine.train(epochs, recipe.batch);
    engine.predict(inputs, x.length, out);
    const fitted = network.take(out, x.length);
    engine.pieces(inputs, x.length, out);
    const pieces = network.takeEach(out, recipe.width, x.length);
    return { error: Math.sqrt(network.score(0).loss), fitted, pieces, parameters: network.parameters() };
  },
};

onmessage = (/** @type {MessageEvent<[keyof Jobs, any]>} */ { data: [name, job] }) => postMessage(jobs[name](job));

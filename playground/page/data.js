// The points and curves to learn. They depend on the state alone, so that a link repeats them.

/** The plane runs from minus this to this, which gives the points a spread of about 1. */
const EXTENT = 3;
const TRAINING_POINTS = 300;
const TEST_POINTS = 200;
const CURVE_SAMPLES = 128;

/**
 * Each gives the point of class `label` at `along`, from 0 to 1; `across` is a second such number.
 * @type {Record<string, {blur: number, place: (label: number, along: number, across: number) => number[]}>}
 */
const SHAPES = {
  moons: {
    blur: 1.3,
    place: (label, along) => {
      const side = label ? 1 : -1;
      return [1.7 * side * (Math.cos(Math.PI * along) - 0.5), 2.9 * side * (Math.sin(Math.PI * along) - 0.36)];
    },
  },
  xor: {
    blur: 1.2,
    place: (label, along, across) => {
      const side = along < 0.5 ? 1 : -1;
      return [side * (0.25 + 2.3 * ((2 * along) % 1)), side * (label ? 1 : -1) * (0.25 + 2.3 * across)];
    },
  },
  circles: {
    blur: 1.5,
    place: (label, along, across) => polar(label ? 1.1 * Math.sqrt(across) : 1.9 + 0.5 * across, along),
  },
  spirals: {
    blur: 0.7,
    place: (label, along) => {
      const reach = Math.sqrt(0.01 + 0.99 * along);
      return polar(2.7 * reach, 1.75 * reach + label / 2);
    },
  },
};

/** @param {number} radius @param {number} turns */
function polar(radius, turns) {
  return [radius * Math.sin(2 * Math.PI * turns), radius * Math.cos(2 * Math.PI * turns)];
}

/** @param {string} name @param {number} noise @param {number} count @param {number} seed @returns {Points} */
function shapePoints(name, noise, count, seed) {
  const uniform = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  const { blur, place } = SHAPES[name];
  const labels = Array.from({ length: count }, (_, i) => i % 2);
  // Rounding hides the last bit of a sine, in which browsers differ.
  const places = labels.flatMap((label, i) => place(label, (i - label + 2 * uniform()) / count, uniform())
    .map((value) => +(value + (normal() * blur * noise) / 100).toFixed(4)));
  return { places, labels };
}

/**
 * The training points and the test points, leaving out a set that has none.
 * @param {Pick<State, "data" | "noise" | "points">} chosen
 */
function pointSets({ data, noise, points }) {
  if (data === "own") return ownPointSets(points);
  return [shapePoints(data, noise, TRAINING_POINTS, 20240611), shapePoints(data, noise, TEST_POINTS, 77003)];
}

/** @type {Record<string, (x: number) => number>} */
const CURVES = {
  waves: (x) => 0.5 * Math.sin(7 * x) + 0.25 * Math.sin(13 * x + 1),
  bump: (x) => 1.3 * Math.exp(-((4 * x) ** 2)) - 0.55,
  steps: (x) => [-0.6, 0.3, -0.2, 0.7][Math.min(3, Math.floor(2 * (x + 1)))],
  chirp: (x) => 0.7 * Math.sin(5.5 * (x + 1) ** 2),
};

const CURVE_X = Array.from({ length: CURVE_SAMPLES }, (_, i) => (2 * i) / (CURVE_SAMPLES - 1) - 1);

/** @param {string} name */
function curveHeights(name) {
  if (name !== "own") return CURVE_X.map(CURVES[name]);
  return CURVE_X.map((_, i) => (state.drawn.length < 2 * i + 2 ? 0 : fromLetters(state.drawn.slice(2 * i, 2 * i + 2))));
}

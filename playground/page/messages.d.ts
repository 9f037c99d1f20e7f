// What the page and its worker say to each other.

interface Points {
  /** x and y of each point in turn. */
  places: number[];
  /** 1 is teal, and 0 is ochre. */
  labels: number[];
}

interface Recipe {
  depth: number;
  width: number;
  activation: string;
  optimizer: string;
  rate: number;
  momentum: number;
  batch: number;
  seed: number;
}

interface PointsJob {
  /** The worker goes on from where it was while this stays the same and `epochs` has not fallen. */
  key: string;
  recipe: Recipe;
  sets: Points[];
  extent: number;
  epochs: number;
  /** After this many milliseconds, the worker answers with the epochs that it has reached. */
  patience: number;
}

interface Progress {
  epoch: number;
  /** For the training points, and then for any test points. */
  scores: { loss: number; accuracy: number }[];
}

/** Values over the plane, by rows from the top left. */
interface Field {
  side: number;
  values: Float32Array;
}

interface Frame extends Progress {
  key: string;
  diverged: boolean;
  history: Progress[];
  logits: Field;
  units: Field[];
  parameters: Float32Array;
}

interface CurveJob {
  recipe: Recipe;
  x: number[];
  y: number[];
  slope: number;
  epochs: number;
}

interface CurveFit {
  error: number;
  fitted: Float32Array;
  pieces: Float32Array[];
  parameters: Float32Array;
}

interface Jobs {
  start(hexadecimal: string): void;
  points(job: PointsJob): Frame;
  curve(job: CurveJob): CurveFit;
}

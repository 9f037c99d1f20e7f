// Keeps the worker's network in step with the state. Training is repeatable, so `state.epochs`
// says exactly which weights to show, and a link needs to hold no weights.

const BATCH = 32;
const FRAME_PATIENCE_MS = 11;
/** Epochs come one a frame at first, and then this much faster with each frame. */
const QUICKENING = 1 / 7;

let playing = false;
let following = false;
/** Set by Pause, so that the frame on its way is kept rather than trained for again. */
let stopping = false;
/** @type {{job: PointsJob, frame: Frame} | undefined} */
let latest;

/** @param {State} chosen @returns {Recipe} */
function recipeOf({ depth, width, activation, optimizer, rate, seed }) {
  return { depth, width, activation, optimizer, rate, seed, momentum: optimizer === "momentum" ? 0.9 : 0, batch: BATCH };
}

/** @param {State} chosen */
function keyOf(chosen) {
  return JSON.stringify([recipeOf(chosen), chosen.data, chosen.data === "own" ? chosen.points : chosen.noise]);
}

/** @param {State} chosen @returns {PointsJob} */
function pointsJob(chosen) {
  const [key, recipe, sets] = [keyOf(chosen), recipeOf(chosen), pointSets(chosen)];
  return { key, recipe, sets, extent: EXTENT, epochs: 0, patience: FRAME_PATIENCE_MS };
}

/** The next job, unless the page already shows what the state asks for. */
function nextJob() {
  if (state.view !== "points") return undefined;
  const goal = playing ? MOST_EPOCHS : state.epochs;
  const goesOn = latest?.job.key === keyOf(state) && latest.frame.epoch <= goal ? latest : undefined;
  if (goesOn && (goesOn.frame.epoch === goal || goesOn.frame.diverged || goesOn.job.sets.length === 0)) return undefined;
  const from = goesOn?.frame.epoch ?? 0;
  const atOnce = !playing && (state.data === "own" || matchMedia("(prefers-reduced-motion: reduce)").matches);
  const job = goesOn?.job ?? pointsJob(state);
  if (atOnce) return { ...job, epochs: goal, patience: 10 * FRAME_PATIENCE_MS };
  return { ...job, epochs: Math.min(goal, from + 1 + Math.floor(from * QUICKENING)), patience: FRAME_PATIENCE_MS };
}

async function followState() {
  if (following) return;
  following = true;
  for (let job = nextJob(); job; job = nextJob()) {
    showTransport();
    const [frame] = await Promise.all([ask("points", job), new Promise(requestAnimationFrame)]);
    latest = { job, frame };
    if ((playing || stopping) && job.key === keyOf(state)) state.epochs = frame.epoch;
    stopping = false;
    showFrameSoon();
  }
  following = playing = false;
  showFrameSoon();
  writeAddressSoon();
}

function pause() {
  playing = false;
  stopping = true;
}

function listenToTransport() {
  byId("play").addEventListener("click", () => {
    if (following) return pause();
    playing = true;
    followState();
  });
  byId("step").addEventListener("click", () => {
    const isStepping = !playing && state.epochs - (latest?.frame.epoch ?? 0) < 4;
    if (following && !isStepping) pause();
    else change({ epochs: Math.min(state.epochs + 1, MOST_EPOCHS) });
  });
  byId("reset").addEventListener("click", () => {
    playing = false;
    change({ epochs: 0 });
  });
  byId("reseed").addEventListener("click", () => change({ seed: (state.seed + 1) % MOST_EPOCHS }));
}

// Universal approximation: one hidden layer fits a curve, and each unit's piece is shown.

const CURVE_EPOCHS = 1500;

/** @type {{key: string, fit: CurveFit} | undefined} */
let latestCurve;
let fitting = false;
/** The sample at which the keyboard bends the curve. */
let penAt = CURVE_SAMPLES / 2;

/** @returns {CurveJob} */
function curveJob() {
  const { units: width, piece: activation } = state;
  // An S-shaped unit starts steep enough to do its turning between its neighbours' bends.
  const { slope, ...pace } = activation === "relu" ? { slope: 10, rate: 0.05, batch: 32 }
    : { slope: (width / 2 + 1) * (activation === "sigmoid" ? 2 : 1), rate: 0.02, batch: 16 };
  const recipe = { depth: 1, width, activation, optimizer: "adam", momentum: 0, seed: 1, ...pace };
  return { recipe, x: CURVE_X, y: curveHeights(state.curve), slope, epochs: CURVE_EPOCHS };
}

async function followCurve() {
  if (fitting) return;
  fitting = true;
  for (let job = curveJob(); latestCurve?.key !== JSON.stringify(job); job = curveJob()) {
    byId("curve-view").dataset.training = "true";
    latestCurve = { key: JSON.stringify(job), fit: await ask("curve", job) };
    paintFit();
  }
  fitting = false;
  byId("curve-view").dataset.training = "false";
}

/**
 * Each piece is drawn from its height at the left edge, since a constant only moves the whole sum.
 * @param {CurveFit} fit
 */
function risesOf({ pieces }) {
  return pieces.map((piece) => piece.map((height) => height - piece[0]));
}

/** @param {Float32Array[]} rises */
function paintPieces(rises) {
  const canvas = byId("pieces");
  const room = canvas.clientWidth;
  const columns = Math.min(Math.max(rises.length, 4), (room > 600 ? 8 : 4) * (rises.length > 16 ? 2 : 1));
  const [pitch, gap] = [(room + 6) / columns, 6];
  const tall = Math.min(110, 0.85 * pitch);
  canvas.style.height = `${Math.ceil(rises.length / columns) * tall - gap}px`;
  const { pen } = surface(canvas);
  const largest = Math.max(0.05, ...rises.map((rise) => Math.max(...rise.map(Math.abs))));
  rises.forEach((rise, i) => {
    const cell = { pen, width: pitch - gap, height: tall - gap };
    pen.save();
    pen.translate((i % columns) * pitch, Math.floor(i / columns) * tall);
    pen.globalAlpha = i < state.added ? 1 : 0.35;
    pen.fillStyle = colors.well;
    pen.fillRect(0, 0, cell.width, cell.height);
    paintCurve(cell, [0, 0], colors.line, 1);
    paintCurve(cell, rise.map((height) => (0.9 * height) / largest), colors.teal, 1.8);
    pen.restore();
  });
}

function paintFit() {
  if (state.view !== "curve") return;
  const on = surface(byId("fit"));
  const heights = curveHeights(state.curve);
  paintCurve(on, [0, 0], colors.line, 1);
  paintCurve(on, heights, translucent(colors.ochre, 0.75), 7);
  if (byId("fit").matches(":focus-visible")) paintCross(on, [CURVE_X[penAt], heights[penAt]]);
  if (!latestCurve) return;
  const { fit } = latestCurve;
  const rises = risesOf(fit);
  const added = rises.slice(0, state.added);
  const isPartial = added.length < rises.length;
  for (const rise of added) paintCurve(on, rise, translucent(colors.teal, rises.length > 24 ? 0.16 : 0.28), 1);
  paintCurve(on, fit.fitted, translucent(colors.teal, isPartial ? 0.45 : 1), 2.5);
  if (isPartial) paintCurve(on, CURVE_X.map((_, i) => added.reduce((sum, rise) => sum + rise[i], fit.fitted[0])), colors.ink, 2.5);
  paintPieces(rises);
  byId("partial-key").hidden = !isPartial;
  byId("curve-error").textContent = fit.error.toFixed(fit.error < 0.01 ? 4 : 3);
  byId("curve-parameters").textContent = `${fit.parameters.length}`;
}

/** @param {(height: number, sample: number) => number} reshape */
function redrawCurve(reshape) {
  change({ curve: "own", drawn: curveHeights(state.curve).map(reshape).map(toLetters).join("") });
}

function listenForDrawing() {
  const canvas = byId("fit");
  let last = [0, 0];
  const drawTo = (/** @type {number[]} */ [x, y]) => {
    const [from, to] = [last[0], x].map((place) => Math.round(((place + 1) / 2) * (CURVE_SAMPLES - 1)));
    const fromHeight = last[1];
    redrawCurve((height, i) => {
      if ((i - from) * (i - to) > 0) return height;
      return from === to ? y : fromHeight + ((y - fromHeight) * (i - from)) / (to - from);
    });
    last = [x, y];
  };
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    last = pointerPlace(event);
  });
  canvas.addEventListener("pointermove", (event) => event.buttons === 1 && drawTo(pointerPlace(event)));
  canvas.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (!arrow) return;
    event.preventDefault();
    penAt = clamp(penAt + 4 * arrow[0], 0, CURVE_SAMPLES - 1);
    if (arrow[1]) redrawCurve((height, i) => height + 0.1 * arrow[1] * Math.exp(-(((i - penAt) / 6) ** 2)));
    else paintFit();
  });
  for (const name of ["focus", "blur"]) canvas.addEventListener(name, paintFit);
}

function showCurveView() {
  for (const choice of controlsOf("curve")) {
    const on = surface(/** @type {Element} */ (choice.nextElementSibling));
    if (choice.value === "own" && !state.drawn) paintCross(on, [0, 0]);
    else paintCurve(on, curveHeights(choice.value), colors.ochre, 2);
  }
  const term = (/** @type {number | string} */ i) => `v_${i}\u2009${state.piece}(w_${i}\u2009x + b_${i})`;
  const terms = state.units > 2 ? [term(1), term(2), "…", term("n")] : [term(1), term(2)].slice(0, state.units);
  byId("curve-formula").replaceChildren(...withSubscripts(`y = c + ${terms.join(" + ")}`));
  showCurveListings(curveJob());
  paintFit();
  followCurve();
}

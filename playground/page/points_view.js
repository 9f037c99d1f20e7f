// Shows the latest frame of training: the plane, the scores, the losses and the network.

/** @type {any} */
let lossChart;
let frameIsDue = false;

function makeLossChart() {
  lossChart?.destroy();
  const powersOfTen = (/** @type {any} */ scale) => {
    scale.ticks = [1, 10, 100, 1e3, 1e4, 1e5].filter((value) => value <= scale.max).map((value) => ({ value }));
  };
  const callback = (/** @type {number} */ epoch) => (epoch === 1 ? "epoch 1" : epoch.toLocaleString("en"));
  lossChart = new Chart(byId("losses"), {
    type: "scatter",
    data: { datasets: [line("training", [], colors.teal), line("test", [], colors.ochre)] },
    options: {
      parsing: false,
      events: [],
      scales: {
        x: { type: "logarithmic", min: 1, max: 10, afterBuildTicks: powersOfTen, ticks: { maxRotation: 0, callback } },
        y: { min: 0, ticks: { maxTicksLimit: 4 } },
      },
    },
  });
}

/** @param {Frame} frame */
function showLosses(frame) {
  const history = frame.epoch > 0 ? [...frame.history, frame] : [];
  lossChart.data.datasets.forEach((/** @type {any} */ curve, /** @type {number} */ set) => {
    curve.data = history.map(({ epoch, scores }) => ({ x: epoch, y: scores[set]?.loss }))
      .filter(({ y }) => Number.isFinite(y));
  });
  lossChart.options.scales.x.max = Math.max(10, frame.epoch, state.epochs);
  lossChart.update();
}

/** @param {Frame} frame */
function showScores({ epoch, scores, parameters }) {
  const lossText = (/** @type {number} */ set) => {
    const loss = scores[set]?.loss;
    return !Number.isFinite(loss) ? "–" : loss < 100 ? loss.toFixed(3) : loss.toExponential(0);
  };
  const last = scores.at(-1);
  byId("epoch").textContent = epoch.toLocaleString("en");
  byId("accuracy").textContent = byId("nearby-accuracy").textContent = last ? percent(last.accuracy) : "–";
  byId("accuracy-of").textContent = scores.length === 1 ? "training accuracy" : "test accuracy";
  byId("train-loss").textContent = lossText(0);
  byId("test-loss").textContent = lossText(1);
  byId("parameters").textContent = parameters.length.toLocaleString("en");
}

/** @param {Recipe} recipe @param {Frame} frame */
function captionOf({ depth, width, activation }, frame) {
  if (frame.diverged) return "Training diverged: the weights grew without bound. Choose a lower learning rate.";
  if (chosenUnit in frame.units) {
    return `Unit ${(chosenUnit % width) + 1} of hidden layer ${Math.floor(chosenUnit / width) + 1}: teal where it is positive, and ochre where it is negative.`;
  }
  if (state.points.length >= POINT_LETTERS * MOST_OWN_POINTS && state.data === "own") return "That is all the points that a link can hold.";
  if (state.data === "own") return "Click, tap or drag to add points. With a keyboard, move with the arrows and press Enter.";
  if (depth === 0) return "A perceptron weighs its two inputs and adds them up, so its boundary is one straight line.";
  if (activation === "linear") return "With no activation, the layers multiply out to one matrix. The boundary is a line at any depth.";
  const how = depth === 1 ? "Each hidden unit draws one line, and the output blends them."
    : "The first layer draws lines, and each later one bends and joins what came before.";
  return `${how} Point at a unit to see it here.`;
}

/** @param {PointsJob} job @param {Frame} frame */
function paintPlane({ sets }, frame) {
  const on = surface(byId("plane"));
  if (chosenUnit in frame.units) on.pen.drawImage(shadeUnits([frame.units[chosenUnit]], 0.5), 0, 0, on.width, on.height);
  else if (sets.length > 0) paintBoundary(on, frame.logits);
  paintPoints(on, sets, on.width / (state.data === "own" ? 95 : 125));
  if (byId("plane").matches(":focus-visible")) paintCross(on, pointCursor);
}

function showTransport() {
  byId("play").textContent = following ? "Pause" : "Play";
  byId("points-view").dataset.training = `${following}`;
}

function showFrame() {
  frameIsDue = false;
  showTransport();
  if (!latest || state.view !== "points") return;
  const { job, frame } = latest;
  paintPlane(job, frame);
  paintNetwork(job.recipe, frame);
  showScores(frame);
  showLosses(frame);
  const caption = captionOf(job.recipe, frame);
  if (byId("caption").textContent !== caption) byId("caption").textContent = caption;
  if (!following) showPointsListings(job.recipe, state.epochs);
}

function showFrameSoon() {
  if (!frameIsDue) requestAnimationFrame(showFrame);
  frameIsDue = true;
}

function paintDataChoices() {
  for (const choice of controlsOf("data")) {
    const on = surface(/** @type {Element} */ (choice.nextElementSibling));
    const sets = pointSets({ data: choice.value, noise: DEFAULTS.noise, points: state.points });
    if (sets.length > 0) paintPoints(on, sets.slice(0, 1), on.width / 55);
    else paintCross(on, [0, 0]);
  }
}

function showPointsView() {
  const isOwn = state.data === "own";
  byId("brushes").hidden = !isOwn;
  controlsOf("noise")[0].disabled = isOwn;
  controlsOf("width")[0].disabled = controlsOf("activation")[0].disabled = state.depth === 0;
  byId("plane").setAttribute("role", isOwn ? "application" : "img");
  if (isOwn) byId("plane").tabIndex = 0;
  else byId("plane").removeAttribute("tabindex");
  const activation = state.depth > 0 && state.activation !== "linear" ? `, with f = ${state.activation.replace("_", " ")}` : "";
  byId("formula").replaceChildren(...formulaOf(state), activation);
  markPreset();
  paintPresets();
  paintDataChoices();
  showPointsListings(recipeOf(state), state.epochs);
  showFrameSoon();
  followState();
}

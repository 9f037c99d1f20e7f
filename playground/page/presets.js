// The three networks on the two moons with which the page opens.

const PRESETS = [
  { title: "Perceptron", depth: 0, width: DEFAULTS.width },
  { title: "One hidden layer", depth: 1, width: 3 },
  { title: "Two hidden layers", depth: 2, width: DEFAULTS.width },
].map(({ title, depth, width }) => {
  const { data, noise, activation, optimizer, rate, seed, epochs } = DEFAULTS;
  const settings = { data, noise, depth, width, activation, optimizer, rate, seed, epochs };
  return {
    title,
    settings,
    canvas: element("canvas"),
    button: element("button", { type: "button", class: "preset" }),
    job: /** @type {PointsJob | undefined} */ (undefined),
    frame: /** @type {Frame | undefined} */ (undefined),
  };
});

function paintPresets() {
  for (const { canvas, job, frame } of PRESETS) {
    if (!job || !frame) continue;
    const on = surface(canvas);
    paintBoundary(on, frame.logits);
    paintPoints(on, job.sets.slice(0, 1), on.width / 84);
  }
}

function markPreset() {
  for (const { button, job } of PRESETS) button.setAttribute("aria-pressed", `${job?.key === keyOf(state)}`);
}

function makePresets() {
  for (const preset of PRESETS) {
    const { title, settings, canvas, button } = preset;
    const [accuracy, count] = [element("b", { class: "figure" }, "–"), element("span", { class: "hint" }, "\u00a0")];
    button.append(canvas, element("span", { class: "words" }, element("span", { class: "title" }, title), accuracy,
      count, element("span", { class: "hint unit" }, "test accuracy"), element("span", { class: "formula" }, ...formulaOf(settings))));
    button.addEventListener("click", () => {
      playing = false;
      change(settings);
    });
    byId("presets").append(button);
    preset.job = { ...pointsJob({ ...DEFAULTS, ...settings }), epochs: settings.epochs, patience: Infinity };
    ask("points", preset.job).then((frame) => {
      preset.frame = frame;
      accuracy.textContent = percent(frame.scores[1].accuracy);
      count.textContent = countOf(frame.parameters.length, "parameter");
      paintPresets();
    });
  }
}

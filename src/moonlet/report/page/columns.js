// Which columns matter, and how the prediction moves with them.

const MOST_BARS = 12;

function importanceSection() {
  const title = "What the model relies on";
  const ranked = data.importance;
  if (ranked.length === 0) return section("importance", title, "The columns' importance was not measured.");
  const bars = (/** @type {typeof ranked} */ columns) => element("div", { class: "bars" },
    ...columns.flatMap(({ name, increase, text }) => [
      element("span", { title: name }, name),
      element("i", { style: `width: ${increase > 0 ? (100 * increase) / ranked[0].increase : 0}%` }),
      element("small", {}, text),
    ]));
  const rest = ranked.slice(MOST_BARS);
  const more = element("details", {}, element("summary", {}, countOf(rest.length, "more column")),
    element("div", { class: "scroll short", tabindex: "0" }, bars(rest)));
  return section("importance", title, `The rise in ${data.importanceTitle} when a column is shuffled.`,
    bars(ranked.slice(0, MOST_BARS)), rest.length > 0 ? more : "");
}

/** @param {Effect["curves"]} curves @param {number} index */
function curveColor(curves, index) {
  if (curves.length === 1) return colors.teal;
  return seriesColor(data.parts.items.length <= 10 ? curves[index].output : index);
}

/** @param {Effect} effect @param {Effect["curves"]} curves @param {object} outcome The axis. */
function numberEffect(effect, curves, outcome) {
  const values = effect.values.map(Number);
  const points = (/** @type {number[]} */ heights) => heights.map((y, i) => ({ x: values[i], y }));
  const lines = curves.map(({ output, mean }, i) => line(outputName(output), points(mean), curveColor(curves, i)));
  if (curves.length === 1) {
    const band = translucent(colors.teal, 0.14);
    lines.push(line("", points(curves[0].low), band, { borderWidth: 0, fill: "+1" }),
      line("", points(curves[0].high), band, { borderWidth: 0 }));
  }
  const x = columnAxis("", effect, values[0], values[values.length - 1]);
  return chart(`The effect of ${effect.name}`, lines, { x, y: outcome });
}

/** @param {Effect} effect @param {Effect["curves"]} curves @param {object} outcome The axis. */
function categoryEffect(effect, curves, outcome) {
  const labels = effect.values.map(String);
  const sets = curves.map(({ output, mean }, i) =>
    dots(outputName(output), mean.map((x, y) => ({ x, y })), "",
      { backgroundColor: curveColor(curves, i), pointRadius: 4, clip: false }));
  const band = curves.length > 1 ? [] : labels.map((_, y) =>
    line("", [{ x: curves[0].low[y], y }, { x: curves[0].high[y], y }], translucent(colors.teal, 0.18), { borderWidth: 8 }));
  const names = {
    min: -0.5,
    max: labels.length - 0.5,
    reverse: true,
    afterBuildTicks: (/** @type {any} */ scale) => (scale.ticks = labels.map((_, value) => ({ value }))),
    ticks: { autoSkip: false, callback: (/** @type {number} */ at) => shortened(labels[at], 16) },
  };
  const tip = (/** @type {any} */ { dataset, parsed }) => `${labels[parsed.y]}, ${dataset.label}: ${roundNumber(parsed.x)}`;
  return chart(`The effect of ${effect.name}`, [...sets, ...band], { x: outcome, y: names }, { tip });
}

/** @param {number} target Of a regressor. */
function effectsSection(target) {
  if (data.effects.length === 0) return "";
  const curvesOf = (/** @type {Effect} */ { curves }) => (data.targets ? [curves[target]] : curves);
  const figures = data.effects.map((effect) => {
    const curves = curvesOf(effect);
    const draw = effect.type === "category" ? categoryEffect : numberEffect;
    return element("figure", {}, element("h3", {}, shortened(effect.name, 80)),
      draw(effect, curves, data.targets ? axis("") : shareAxis("", { beginAtZero: true })),
      curves.length > 1 ? key(curves.map(({ output }, i) => [outputName(output), curveColor(curves, i)])) : "");
  });
  const [first, ...others] = curvesOf(data.effects[0]);
  const name = `“${shortened(outputName(first.output), 40)}”`;
  const subject = data.targets ? `predicted ${name}` : others.length > 0 ? "probabilities" : `probability of ${name}`;
  const detail = others.length === 0 ? " The band holds four fifths of the rows."
    : others.length + 1 < data.parts.items.length ? " Only those that move most are drawn." : "";
  return section("effects", "How the prediction moves",
    `The mean ${subject} over a sample of rows, as one column is changed and the others are kept.${detail}`,
    element("div", { class: "effects" }, ...figures));
}

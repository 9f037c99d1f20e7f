// A regressor's sections: predictions, residuals and the coverage of intervals.

/** @param {TargetResults} results */
function sampleHint({ points }) {
  return points.length < data.rows ? ` A sample of ${countOf(points.length, "row")}.` : "";
}

/** @param {TargetResults} results @param {string} name */
function fitSection(results, name) {
  const points = results.points.map(([x, y]) => ({ x, y }));
  const all = results.points.flat();
  const [low, high] = [Math.min(...all), Math.max(...all)];
  return section("fit", "Truth against prediction", `A perfect model lies on the diagonal.${sampleHint(results)}`,
    chart("Truth against prediction", [guide(low, low, high, high), dots("prediction, truth", points, colors.teal)],
      { x: axis(`predicted ${name}`), y: axis("truth") }));
}

/** @param {TargetResults} results @param {string} name */
function residualsSection(results, name) {
  const points = results.points.map(([x, y]) => ({ x, y: y - x }));
  const predictions = points.map(({ x }) => x);
  const zero = guide(Math.min(...predictions), 0, Math.max(...predictions), 0);
  return section("residuals", "Residuals", "A bend means that the model misses a pattern; a fan, that errors vary in size.",
    chart("Residuals", [zero, dots("prediction, residual", points, colors.ochre)],
      { x: axis(`predicted ${name}`), y: axis("truth − prediction") }));
}

/** @param {TargetResults} results */
function coverageSection({ coverage }) {
  const title = "Interval coverage";
  if (coverage.length === 0) {
    return section("coverage", title, "This model has no intervals: it was never scored on held-out rows.");
  }
  const rows = coverage.map(({ level, covered, width }) =>
    [`${Math.round(100 * level)}%`, percent(covered), roundNumber(width)]);
  return section("coverage", title, "How often the truth lay inside the model's prediction intervals.",
    table([{ title: "asked for" }, { title: "covered", style: "strong" }, { title: "mean width" }], rows));
}

/** @param {TargetResults[]} targets @param {number} chosen @param {(target: number) => void} choose */
function valueRows(targets, chosen, choose) {
  const [results, name] = [targets[chosen], outputName(chosen)];
  const charts = row(fitSection(results, name), residualsSection(results, name), coverageSection(results));
  if (targets.length === 1) return [charts];
  const picker = element("select", { id: "target" },
    ...targets.map((_, index) => element("option", {}, outputName(index))));
  picker.selectedIndex = chosen;
  picker.addEventListener("change", () => choose(picker.selectedIndex));
  const rest = targets.length < data.parts.items.length ? ` (of the first ${targets.length})` : "";
  return [element("label", {}, "Charts for ", picker, rest), charts];
}

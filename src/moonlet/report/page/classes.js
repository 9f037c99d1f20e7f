// A classifier's sections: confusion, ROC, calibration and the decision boundary.

const MOST_MATRIX_CLASSES = 30;

/** @param {ClassResults} results */
function classesInMatrix({ confusion }) {
  const all = data.parts.items.map((_, index) => index);
  const errors = all.map(() => 0);
  for (const [truth, predicted, rows] of confusion) {
    if (truth === predicted) continue;
    errors[truth] += rows;
    errors[predicted] += rows;
  }
  return all.sort((a, b) => errors[b] - errors[a]).slice(0, MOST_MATRIX_CLASSES).sort((a, b) => a - b);
}

/** @param {number} truth @param {number} predicted @param {number} rows */
function confusionCell(truth, predicted, rows) {
  const title = `${outputName(truth)} taken for ${outputName(predicted)}: ${countOf(rows, "row")}`;
  if (rows === 0) return element("td", { title });
  // The square root lets a few errors show beside a full diagonal.
  const strength = 0.12 + 0.5 * Math.sqrt(rows / data.parts.items[truth].rows);
  const color = translucent(truth === predicted ? colors.teal : colors.ochre, strength);
  const text = rows < 10000 ? `${rows}` : rows.toLocaleString("en", { notation: "compact" });
  return element("td", { title, style: `background: ${color}` }, text);
}

/** @param {ClassResults} results */
function confusionSection(results) {
  const shown = classesInMatrix(results);
  const counts = new Map(results.confusion.map(([truth, predicted, rows]) => [`${truth} ${predicted}`, rows]));
  const cell = Math.round(Math.min(80, Math.max(20, 240 / shown.length, shown.length <= 16 ? 26 : 0)));
  const turned = shown.some((index) => 7 * outputName(index).length > cell);
  const name = (/** @type {number} */ index, /** @type {string} */ scope) =>
    element("th", { scope, class: "name", title: outputName(index) }, element("span", {}, outputName(index)));
  const matrix = element("table", { class: turned ? "confusion turned" : "confusion", style: `--cell: ${cell}px` },
    element("thead", {}, element("tr", {}, element("th"), ...shown.map((index) => name(index, "col")))),
    element("tbody", {}, ...shown.map((truth) => element("tr", {}, name(truth, "row"),
      ...shown.map((predicted) => confusionCell(truth, predicted, counts.get(`${truth} ${predicted}`) ?? 0))))));
  const all = data.parts.items.length;
  const choice = shown.length < all ? ` These are the ${shown.length} most confused of ${all} classes.` : "";
  return section("confusion", "Confusion", `The truth runs down, and the prediction across.${choice}`,
    element("div", { class: "scroll", tabindex: "0" }, matrix));
}

/** @param {ClassResults} results */
function mistakesSection({ confusion }) {
  const rows = confusion
    .filter(([truth, predicted]) => truth !== predicted)
    .sort((a, b) => b[2] - a[2])
    .slice(0, 18)
    .map(([truth, predicted, count]) => [outputName(truth), outputName(predicted),
      count.toLocaleString("en"), percent(count / data.parts.items[truth].rows)]);
  if (rows.length === 0) return "";
  const columns = [{ title: "truth" }, { title: "taken for", style: "text wrong" }, { title: "rows" }, { title: "of the class" }];
  return section("mistakes", "The commonest mistakes", "", table(columns, rows));
}

/** @param {ClassResults} results */
function rocSection({ roc }) {
  if (roc.length === 0) return "";
  const named = roc.length <= 6 ? roc.length : 4;
  const lines = roc.map(({ output, auc, points }, rank) => line(
    `${shortened(outputName(output), 24)} (AUC ${auc})`, points.map(([x, y]) => ({ x, y })),
    rank < named ? seriesColor(rank) : translucent(colors.faint, 0.3),
    { borderWidth: rank < named ? 2 : 1, clip: 4 }));
  const hint = "How many of a class's rows are caught, against false alarms, as the threshold moves.";
  return section("roc", "ROC", hint + (named < roc.length ? " The weakest are named." : ""),
    chart("ROC curves", [...lines, guide(0, 0, 1, 1)],
      { x: shareAxis("false positive rate"), y: shareAxis("true positive rate") }),
    key(lines.slice(0, named).map(({ label, borderColor }) => [label, borderColor])));
}

/** @param {number} share @param {number} count */
function wilsonInterval(share, count) {
  const pull = 1.96 ** 2 / count;
  const reach = Math.sqrt(pull * Math.max(0, share * (1 - share)) + pull ** 2 / 4);
  return [-reach, reach].map((side) => (share + pull / 2 + side) / (1 + pull));
}

/** @param {ClassResults} results */
function calibrationSection({ calibration, positive }) {
  const most = Math.max(...calibration.map(({ count }) => count));
  const subject = positive >= 0 ? `“${shortened(outputName(positive), 20)}”`
    : data.task === "multilabel" ? "a label" : "the likeliest class";
  const bins = line("rows", calibration.map(({ stated, seen }) => ({ x: stated, y: seen })), colors.teal,
    { pointRadius: calibration.map(({ count }) => 2.5 + 5 * Math.sqrt(count / most)), showLine: false, clip: false });
  const doubts = calibration.map(({ stated, seen, count }) =>
    line("", wilsonInterval(seen, count).map((y) => ({ x: stated, y })), translucent(colors.teal, 0.3)));
  const tip = (/** @type {any} */ { dataIndex, parsed }) =>
    `Stated ${percent(parsed.x)}, true ${percent(parsed.y)}, in ${countOf(calibration[dataIndex].count, "case")}`;
  return section("calibration", "Calibration",
    "On the diagonal, a probability means what it says. The bars are 95% intervals.",
    chart("Calibration", [bins, ...doubts, guide(0, 0, 1, 1)],
      { x: shareAxis(`stated probability of ${subject}`), y: shareAxis("how often it was true") },
      { tip, options: { layout: { padding: { top: 8 } } } }));
}

/** @param {Boundary} boundary */
function regionsImage({ side, runs }) {
  const image = new ImageData(side, side);
  for (let run = 0, cell = 0; run < runs.length; run += 2) {
    const color = [...channels(seriesColor(runs[run])), 56];
    for (const end = cell + runs[run + 1]; cell < end; cell++) {
      image.data.set(color, 4 * ((side - 1 - Math.floor(cell / side)) * side + (cell % side)));
    }
  }
  const canvas = element("canvas", { width: `${side}`, height: `${side}` });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** @param {Boundary} boundary */
function boundarySection(boundary) {
  const image = regionsImage(boundary);
  const regions = {
    id: "regions",
    beforeDatasetsDraw: (/** @type {any} */ { ctx, chartArea: { left, top, width, height } }) =>
      ctx.drawImage(image, left, top, width, height),
  };
  const [x, y] = boundary.axes.map((column) => {
    const { name, low, high, categories } = column;
    if (column.type !== "category") return columnAxis(name, column, low, high);
    const callback = (/** @type {number} */ at) => (at in categories ? shortened(categories[at], 14) : null);
    return axis(name, { min: low, max: high, ticks: { precision: 0, callback } });
  });
  const labels = [...new Set(boundary.points.map((point) => point[2]))].sort((a, b) => a - b);
  const sets = labels.map((label) => dots(outputName(label),
    boundary.points.filter((point) => point[2] === label).map(([x, y]) => ({ x, y })), seriesColor(label),
    { backgroundColor: seriesColor(label), borderColor: colors.card, borderWidth: 0.6, pointRadius: 3 }));
  const plot = chart("Decision boundary", sets, { x, y }, { plugins: [regions] });
  plot.style.height = "min(420px, 85vw)";
  return section("boundary", "Decision boundary",
    "The shading is the model's choice, and the dots are a sample of the rows.", plot,
    key(labels.slice(0, MOST_MATRIX_CLASSES).map((label) => [outputName(label), seriesColor(label)])));
}

/** @param {ClassResults} results */
function classRows(results) {
  const boundary = results.boundary ? boundarySection(results.boundary) : "";
  const curves = [rocSection(results), calibrationSection(results)];
  if (data.task === "multilabel") return [row(...curves)];
  const confusion = confusionSection(results);
  if (data.parts.items.length > 8) {
    const errors = row(confusion, mistakesSection(results));
    errors.classList.toggle("leaning", data.parts.items.length > 16 && errors.children.length > 1);
    return [boundary, errors, row(...curves)];
  }
  return boundary ? [row(boundary, confusion), row(...curves)] : [row(confusion, ...curves)];
}

// The scores and the worst rows, and the order of all the sections.

const MOST_PARTS = 1000;

function heading() {
  const rows = countOf(data.rows, "row") + (data.dataName ? ` of ${data.dataName}` : "");
  return element("header", {}, element("h1", {}, `${data.modelName || "A model"} on ${rows}`),
    element("p", {}, data.summary));
}

function notices() {
  const notes = [...data.notes];
  if (data.rows === data.training.rows) {
    notes.push("The model learnt from just this many rows. If they are these, the results below flatter it: " +
      "expect the held-out scores on new rows.");
  }
  return notes.map((note) => element("p", { class: "notice" }, note));
}

function headline() {
  return element("div", { id: "headline", class: "headline" }, ...data.metrics.slice(0, 4).map((metric) =>
    element("div", { class: "card" }, element("h3", {}, shortened(metric.title, 40)),
      element("span", { class: "figure" }, metric.value),
      element("p", { class: "hint" }, metric.baseline && `${data.baselineTitle}: ${metric.baseline}`))));
}

function scoresSection() {
  const columns = /** @type {const} */ ([
    { field: "title", title: "" },
    { field: "value", title: "these rows", style: "strong" },
    { field: "baseline", title: data.baselineTitle },
    { field: "heldOut", title: "held out" },
    { field: "linear", title: "linear, held out" },
  ]).filter(({ field }) => data.metrics.some((metric) => metric[field]));
  const { scoredOn } = data.training;
  return section("scores", "Scores", scoredOn && `Held-out scores are from training, on ${scoredOn}.`,
    table(columns, data.metrics.map((metric) => columns.map(({ field }) => metric[field]))));
}

function partsSection() {
  const { titles, items } = data.parts;
  if (items.length < 2) return "";
  const noun = { classify: "class", multilabel: "label", regress: "target" }[data.task];
  const rows = items.slice(0, MOST_PARTS).map(({ name, rows, scores }) => [name, rows.toLocaleString("en"), ...scores]);
  const hint = rows.length < items.length ? `The first ${rows.length}; eval --json gives all ${items.length}.` : "";
  return section("parts", `Each ${noun}`, hint, table([noun, "rows", ...titles].map((title) => ({ title })), rows, true));
}

function worstSection() {
  const { columns, rows } = data.worst;
  const named = rows.some(({ target }) => target !== "");
  const answer = data.targets ? "" : "text";
  const head = [
    { title: "row" },
    ...(named ? [{ title: "target", style: "text" }] : []),
    { title: "truth", style: `${answer} strong` },
    { title: "predicted", style: `${answer} wrong` },
    { title: data.targets ? "residual" : "probability of the truth" },
    ...columns.map(({ name, type }) => ({ title: name, style: type === "number" ? "name" : "name text" })),
  ];
  const cells = rows.map(({ place, target, truth, prediction, detail, cells }) =>
    [place.slice(place.lastIndexOf("/") + 1), ...(named ? [target] : []), truth, prediction, detail, ...cells]);
  return section("worst", "The worst rows",
    "Where the model was furthest from the truth, with its leading columns. Mistakes in the data show up here.",
    table(head, cells));
}

let chosenTarget = 0;

/** @param {number} target */
function chooseTarget(target) {
  chosenTarget = target;
  render();
  byId("target").focus();
}

function render() {
  for (const old of Object.values(Chart.instances)) old.destroy();
  byId("report").replaceChildren(
    heading(),
    ...notices(),
    headline(),
    ...(data.classes ? classRows(data.classes) : []),
    ...(data.targets ? valueRows(data.targets, chosenTarget, chooseTarget) : []),
    row(scoresSection(), partsSection()),
    row(importanceSection(), learningSection()),
    effectsSection(chosenTarget),
    worstSection(),
    networkSection(),
    element("p", { class: "hint" }, `Made by moonlet ${data.version}. This page holds some of the data's rows.`));
  for (const draw of pendingCharts.splice(0)) draw();
}

if (data.modelName) document.title = `${data.modelName}: moonlet report`;
followTheme(render);

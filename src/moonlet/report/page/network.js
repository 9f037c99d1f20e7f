// The network, and how it was trained.

/** @param {string} name @param {number} width @param {string} style */
function unitsFigure(name, width, style = "layer") {
  const shown = width <= 4 ? width : Math.min(8, Math.round(1 + Math.log2(width) / 1.4) + 1);
  const units = Array.from({ length: shown }, () => element("i"));
  return element("div", { class: style }, element("span", { class: "units" }, ...units),
    element("span", {}, element("b", {}, width.toLocaleString("en")), element("small", {}, name)));
}

/** @param {...HTMLElement} steps */
function flow(...steps) {
  return element("div", { class: "flow" }, ...steps);
}

/** @param {LayerNode} layer @returns {HTMLElement[]} */
function layerFigures(layer) {
  const group = (/** @type {string} */ title, /** @type {HTMLElement[]} */ content) =>
    [element("div", { class: "group" }, element("span", { class: "hint" }, title), ...content)];
  const { kind, detail, width, count, children } = layer;
  const name = kind.replaceAll("_", " ");
  if (count > 1) return group(`${count} of these`, [flow(...layerFigures({ ...layer, count: 1 }))]);
  if (kind === "sequential") return children.flatMap(layerFigures);
  if (kind === "parallel") {
    const branches = children.reduce((sum, child) => sum + child.count, 0);
    const title = `${detail === "concat" ? "joined" : `the ${detail} of`} ${branches}`;
    if (children.length === 1) return group(`${title} like this`, [flow(...layerFigures({ ...children[0], count: 1 }))]);
    return group(detail === "concat" ? "side by side" : `${title} branches`,
      children.map((child) => flow(...layerFigures(child))));
  }
  if (children.length > 0) return group(name, [flow(...children.flatMap(layerFigures))]);
  if (kind === "dense" || kind === "category_embedding") return [unitsFigure(name, width)];
  const pill = element("span", { class: "pill", title: detail }, kind === "activation" ? detail.replaceAll("_", " ") : name);
  return [element("div", { class: "layer" }, pill)];
}

function networkSection() {
  const { network, training, columns, features } = data;
  const origin = training.preset ? `, preset ${training.preset}` : "";
  const hint = `${countOf(network.parameters, "parameter")}${origin}${training.method ? `: ${training.method}` : ""}`;
  const last = { classify: "classes", multilabel: "labels", regress: network.width > 1 ? "targets" : "target" };
  const notes = training.notes.map((note) => element("li", {}, note));
  return section("network", "The network", hint,
    flow(unitsFigure(columns > 1 ? "columns" : "column", columns, "layer end"),
      ...(features === columns ? [] : [unitsFigure("features", features)]),
      ...layerFigures(network), unitsFigure(last[data.task], network.width, "layer end")),
    notes.length > 0 ? element("div", { class: "scroll short hint", tabindex: "0" }, element("ul", {}, ...notes)) : "");
}

function learningSection() {
  const { curve } = data.training;
  const title = "Learning curves";
  if (curve.length === 0) return section("learning", title, "This model's file holds no record of its training.");
  const lines = [
    line("training rows", curve.map(([x, y]) => ({ x, y })), colors.teal),
    line("held-out rows", curve.map(([x, , y]) => ({ x, y })), colors.ochre),
  ].map((set) => ({ ...set, data: set.data.filter(({ y }) => y !== null) }))
    .filter((set) => set.data.length > 0)
    .map((set) => ({ ...set, pointRadius: set.data.length < 12 ? 3 : 0 }));
  return section("learning", title, "The loss while the model trained. A gap that widens is overfitting.",
    chart(title, lines, { x: axis("epoch", { min: 0, bounds: "data" }), y: axis("loss") }),
    key(lines.map(({ label, borderColor }) => [label, borderColor])));
}

// The data, and the parts from which the report's sections are built.

/** @type {ReportData} */
const data = JSON.parse(byId("data").textContent ?? "");

/**
 * Charts are made once their canvases are in the page.
 * @type {(() => void)[]}
 */
const pendingCharts = [];

const MORE_COLORS = ["#7a6ad8", "#d6567a", "#5a9e3a", "#3f86d9", "#b5653a", "#b657c4", "#8b9299", "#a8a520"];

/** @param {number} index */
function seriesColor(index) {
  const named = [colors.teal, colors.ochre, ...MORE_COLORS];
  if (index < named.length) return named[index];
  const hue = index * 2.4; // The golden angle keeps neighbours apart.
  const parts = [0, 2.1, 4.2].map((turn) => Math.round(140 + 80 * Math.cos(hue + turn)));
  return `#${parts.map((part) => part.toString(16).padStart(2, "0")).join("")}`;
}

/** @param {number} output */
function outputName(output) {
  return data.parts.items[output].name;
}

/** @param {string} text @param {number} most */
function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** @param {number} value */
function shortNumber(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-5)) return value.toExponential(2);
  return value.toLocaleString("en", { maximumSignificantDigits: 7, useGrouping: size >= 1e4 });
}

/** @param {number} value */
function roundNumber(value) {
  return shortNumber(Math.abs(value) >= 1000 ? Math.round(value) : +value.toPrecision(4));
}

/** @param {string} id @param {string} title @param {string} hint @param {...(Node | string)} content */
function section(id, title, hint, ...content) {
  const heading = element("header", {}, element("h2", {}, title), element("p", { class: "hint" }, hint));
  return element("section", { id, class: "card" }, heading, ...content);
}

/**
 * Sections side by side, as far as they fit.
 * @param {...(Node | string)} sections
 */
function row(...sections) {
  return element("div", { class: "row" }, ...sections);
}

/**
 * @param {{title: string, style?: string}[]} columns `style` is a class for the column's cells.
 * @param {string[][]} rows
 */
function table(columns, rows, short = false) {
  const head = columns.map(({ title, style = "" }) =>
    element("th", { scope: "col", class: style.replace(/strong|wrong/, "") }, title));
  const body = rows.map((cells) => element("tr", {}, ...cells.map((text, i) =>
    element("td", { class: columns[i].style ?? "", title: text }, text))));
  const whole = element("table", {},
    element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body));
  return element("div", { class: short ? "scroll short" : "scroll", tabindex: "0" }, whole);
}

/** @param {[label: string, color: string][]} entries */
function key(entries) {
  return element("div", { class: "key" }, ...entries.map(([label, color]) =>
    element("span", { title: label }, element("i", { style: `background: ${color}` }), shortened(label, 48))));
}

/** @param {string} title @param {object} more */
function axis(title, more = {}) {
  const ticks = { maxTicksLimit: 7, maxRotation: 0, autoSkipPadding: 14, includeBounds: false, callback: shortNumber };
  return { title: { display: title !== "", text: shortened(title, 44) }, ticks, ...more };
}

/** @param {string} title @param {object} more */
function shareAxis(title, more = { min: 0, max: 1 }) {
  const callback = (/** @type {number} */ share) => `${+(100 * share).toFixed(2)}%`;
  return axis(title, { ticks: { maxTicksLimit: 6, callback }, ...more });
}

/** @param {string} title @param {ColumnName} column @param {number} min @param {number} max */
function columnAxis(title, column, min, max) {
  if (column.type !== "date") return axis(title, { min, max });
  const callback = (/** @type {number} */ seconds) =>
    new Date(1000 * seconds).toISOString().slice(0, max - min < 5 * 86400 ? 16 : 10).replace("T", " ");
  return axis(title, { min, max, ticks: { maxTicksLimit: 4, maxRotation: 0, callback } });
}

/**
 * @param {string} label What a screen reader says.
 * @param {object[]} datasets
 * @param {{x: object, y: object}} scales
 * @param {{type?: string, labels?: string[], options?: object, plugins?: object[], tip?: (item: any) => string}} more
 */
function chart(label, datasets, scales, { type = "scatter", labels, options, plugins, tip } = {}) {
  const canvas = element("canvas", { role: "img", "aria-label": label });
  const describe = tip ?? ((/** @type {any} */ { dataset, parsed }) =>
    `${dataset.label}: ${roundNumber(parsed.x)}, ${roundNumber(parsed.y)}`);
  const tooltip = { callbacks: { label: describe }, filter: (/** @type {any} */ item) => item.dataset.label };
  pendingCharts.push(() => new Chart(canvas, {
    type,
    data: { labels, datasets },
    options: { scales, plugins: { tooltip }, ...options },
    plugins,
  }));
  return element("div", { class: "chart" }, canvas);
}

/** @param {string} label @param {{x: number, y: number}[]} points @param {string} color @param {object} more */
function dots(label, points, color, more = {}) {
  const crowded = points.length > 800;
  const look = { pointRadius: crowded ? 1.7 : 2.6, backgroundColor: translucent(color, crowded ? 0.35 : 0.6) };
  return { label, data: points, borderWidth: 0, ...look, ...more };
}

/**
 * A dashed line to compare with.
 * @param {number} x0 @param {number} y0 @param {number} x1 @param {number} y1
 */
function guide(x0, y0, x1, y1) {
  return line("", [{ x: x0, y: y0 }, { x: x1, y: y1 }], colors.faint, { borderWidth: 1, borderDash: [4, 4] });
}

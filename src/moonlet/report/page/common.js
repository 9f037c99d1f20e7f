// What the report and the playground share: elements, the theme, and the look of charts.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Strings become text nodes, so nothing that a user wrote is ever parsed as HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @param {number} share */
function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/** @param {number} count @param {string} noun */
function countOf(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The theme's colours, as #rrggbb. */
const colors = { card: "", well: "", line: "", ink: "", faint: "", teal: "", ochre: "" };

/** @param {string} color @param {number} opacity */
function translucent(color, opacity) {
  return color + Math.round(255 * opacity).toString(16).padStart(2, "0");
}

/** @param {string} color */
function channels(color) {
  return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
}

/**
 * Follows the system's theme until the button is pressed.
 * @param {() => void} redraw Called now, and after each change.
 */
function followTheme(redraw) {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = (/** @type {boolean} */ dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
    const style = getComputedStyle(root);
    for (const name of /** @type {(keyof typeof colors)[]} */ (Object.keys(colors))) {
      colors[name] = style.getPropertyValue(`--${name}`).trim();
    }
    Object.assign(Chart.defaults, {
      color: colors.faint,
      borderColor: translucent(colors.line, 0.6),
      locale: "en",
      animation: false,
      maintainAspectRatio: false,
    });
    Chart.defaults.scale.grid.color = Chart.defaults.scale.grid.borderColor = Chart.defaults.borderColor;
    Chart.defaults.font = { family: getComputedStyle(document.body).fontFamily, size: 11 };
    Chart.defaults.plugins.legend.display = false;
    redraw();
  };
  system.addEventListener("change", () => apply(system.matches));
  byId("theme").addEventListener("click", () => apply(root.dataset.theme !== "dark"));
  apply(system.matches);
}

/**
 * A Chart.js data set that is drawn as a line.
 * @param {string} label
 * @param {{x: number, y: number | null}[]} data
 * @param {string} color
 * @param {object} more
 */
function line(label, data, color, more = {}) {
  const look = { borderColor: color, backgroundColor: color, borderWidth: 2, pointRadius: 0 };
  return { label, data, showLine: true, pointHitRadius: 6, ...look, ...more };
}

// Joins the controls, the address and the two views.

/** After a long run, a new setting is trained for this long, and Play goes on from there. */
const MOST_REPLAYED_EPOCHS = 1000;

function show() {
  byId("points-view").hidden = state.view !== "points";
  byId("curve-view").hidden = state.view !== "curve";
  showControls();
  if (state.view === "points") showPointsView();
  else showCurveView();
}

/** @param {Partial<State>} changes */
function change(changes) {
  const before = keyOf(state);
  Object.assign(state, changes);
  if (keyOf(state) !== before) state.epochs = Math.min(state.epochs, MOST_REPLAYED_EPOCHS);
  if ("units" in changes || state.added >= state.units) state.added = DEFAULTS.added;
  stopping = false;
  show();
  writeAddressSoon();
}

/** @param {HTMLElement} button @param {() => string} text */
function copyOnClick(button, text) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text());
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = label), 1500);
    } catch {
      prompt("This browser does not let the page copy. Copy it from here:", text());
    }
  });
}

function dataAsCsv() {
  if (state.view === "curve") return ["x,y", ...curveHeights(state.curve).map((y, i) => `${CURVE_X[i]},${y}`)];
  const [{ places, labels } = { places: [], labels: [] }] = pointSets(state);
  return ["x1,x2,label", ...labels.map((label, i) => `${places[2 * i]},${places[2 * i + 1]},${label}`)];
}

for (const field of FIELDS) {
  for (const control of controlsOf(field)) {
    control.addEventListener("input", () => change({ [field]: checkedValue(field, control.value) }));
  }
}
for (const button of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-copies]"))) {
  copyOnClick(button, () => byId(button.dataset.copies ?? "").textContent ?? "");
}
copyOnClick(byId("share"), () => {
  writeAddress();
  return location.href;
});
byId("download").addEventListener("click", () => {
  const href = `data:text/csv,${encodeURIComponent(`${dataAsCsv().join("\n")}\n`)}`;
  element("a", { href, download: "data.csv" }).click();
});
addEventListener("hashchange", () => {
  playing = stopping = false;
  readAddress();
  show();
});
addEventListener("resize", show);
listenToTransport();
listenToNetwork(showFrameSoon);
listenForPoints();
listenForDrawing();

readAddress();
makePresets();
followTheme(() => {
  makeLossChart();
  show();
});

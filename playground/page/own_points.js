// The visitor's own points: five letters each in the state, placed by pointer or keyboard.

const POINT_LETTERS = 5;
const MOST_OWN_POINTS = 600;
/** One of this many points is held out, once there are enough to spare any. */
const TEST_EVERY = 5;

const pointCursor = [0, 0];

/** @param {string} letters @returns {Points[]} */
function ownPointSets(letters) {
  /** @type {Points[]} */
  const sets = [{ places: [], labels: [] }, { places: [], labels: [] }];
  const points = (letters.match(/.{5}/g) ?? []).slice(0, MOST_OWN_POINTS);
  points.forEach((point, i) => {
    const { places, labels } = sets[i >= 2 * TEST_EVERY && i % TEST_EVERY === 0 ? 1 : 0];
    places.push(...[0, 2].map((at) => +(EXTENT * fromLetters(point.slice(at, at + 2))).toFixed(4)));
    labels.push(point[4] === "t" ? 1 : 0);
  });
  return sets.filter(({ labels }) => labels.length > 0);
}

/** @param {number[]} place From -1 to 1. */
function addPoint(place) {
  if (state.points.length >= POINT_LETTERS * MOST_OWN_POINTS) return;
  change({ points: state.points + place.map(toLetters).join("") + state.brush[0] });
}

function listenForPoints() {
  const plane = byId("plane");
  let last = [0, 0];
  plane.addEventListener("pointerdown", (event) => {
    if (state.data === "own" && event.button === 0) addPoint((last = pointerPlace(event)));
  });
  plane.addEventListener("pointermove", (event) => {
    if (state.data !== "own" || event.buttons !== 1) return;
    const place = pointerPlace(event);
    if (Math.hypot(place[0] - last[0], place[1] - last[1]) > 0.07) addPoint((last = place));
  });
  plane.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (!arrow && event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    if (!arrow) return addPoint(pointCursor);
    arrow.forEach((step, axis) => (pointCursor[axis] = clamp(pointCursor[axis] + step / 10, -0.9, 0.9)));
    showFrameSoon();
  });
  for (const name of ["focus", "blur"]) plane.addEventListener(name, showFrameSoon);
  byId("undo").addEventListener("click", () => change({ points: state.points.slice(0, -POINT_LETTERS) }));
  byId("clear").addEventListener("click", () => change({ points: "" }));
}

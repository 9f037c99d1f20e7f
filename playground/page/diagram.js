// The network from its inputs down to its output, with each unit's picture of the plane.

const END_TILE = 34;
const CHOSEN_TILE = 72;
const WEIGHT_LEVELS = 5;

/** The hidden unit that is shown large, counted over all layers, or -1. */
let chosenUnit = -1;
/** @typedef {{x: number, y: number, size: number}} Tile Its centre. */
/** @type {Tile[]} */
let hiddenTiles = [];

/** @param {Recipe} recipe @param {number} room */
function layOutTiles({ depth, width }, room) {
  const pitch = Math.min(room / width, 58);
  const gap = depth > 3 ? 24 : depth > 1 ? 38 : 52;
  const rows = [
    { count: 2, pitch: 84, size: END_TILE },
    ...Array.from({ length: depth }, () => ({ count: width, pitch, size: Math.min(depth > 3 ? 32 : 50, pitch * 0.9) })),
    { count: 1, pitch: 0, size: END_TILE + 12 },
  ];
  let top = 2;
  const tiles = rows.map(({ count, pitch, size }) => {
    const y = top + size / 2;
    top += size + gap;
    return Array.from({ length: count }, (_, i) => ({ x: room / 2 + pitch * (i - (count - 1) / 2), y, size }));
  });
  return { tiles, height: Math.ceil(top - gap + 2) };
}

/**
 * Lines of one sign and about one strength are stroked together, which keeps thousands quick.
 * @param {Surface} on
 * @param {Tile[][]} tiles
 * @param {Float32Array} parameters Each layer's [in][out] weights, and then its biases.
 */
function paintWeights({ pen }, tiles, parameters) {
  let first = 0;
  tiles.slice(1).forEach((below, layer) => {
    const above = tiles[layer];
    const weights = parameters.subarray(first, first + above.length * below.length);
    first += weights.length + below.length;
    const largest = Math.max(1e-6, ...weights.map(Math.abs));
    const paths = Array.from({ length: 2 * WEIGHT_LEVELS + 1 }, () => new Path2D());
    weights.forEach((weight, i) => {
      const [from, to] = [above[Math.floor(i / below.length)], below[i % below.length]];
      const path = paths[WEIGHT_LEVELS + (Math.round((WEIGHT_LEVELS * weight) / largest) || 0)];
      path.moveTo(from.x, from.y + from.size / 2);
      path.lineTo(to.x, to.y - to.size / 2);
    });
    // A crowd of lines is drawn finer, and without its weakest.
    const boldness = Math.min(1, (48 / weights.length) ** 0.4);
    for (let level = boldness < 1 ? 1 : 0; level <= WEIGHT_LEVELS; level++) {
      const strength = level / WEIGHT_LEVELS;
      pen.lineWidth = boldness * (0.7 + 1.3 * strength);
      for (const sign of level % 2 ? [1, -1] : [-1, 1]) {
        pen.strokeStyle = translucent(sign < 0 ? colors.ochre : colors.teal, boldness * (0.1 + 0.8 * strength));
        pen.stroke(paths[WEIGHT_LEVELS + sign * level]);
      }
    }
  });
}

/** @param {Surface} on @param {Tile} tile @param {HTMLCanvasElement} pictures @param {number} index */
function paintTile({ pen }, { x, y, size }, pictures, index, chosen = false) {
  const side = pictures.width;
  pen.drawImage(pictures, 0.5, index * side + 0.5, side - 1, side - 1, x - size / 2, y - size / 2, size, size);
  pen.strokeStyle = chosen ? colors.ink : colors.line;
  pen.lineWidth = chosen ? 2 : 1;
  pen.strokeRect(x - size / 2, y - size / 2, size, size);
}

/** @type {Field[]} */
const INPUT_FIELDS = [(/** @type {number} */ i) => (i % 16) - 7.5, (/** @type {number} */ i) => 7.5 - Math.floor(i / 16)]
  .map((valueAt) => ({ side: 16, values: Float32Array.from({ length: 256 }, (_, i) => valueAt(i)) }));

/** @param {Recipe} recipe @param {Frame} frame */
function paintNetwork(recipe, { parameters, units, logits }) {
  const canvas = byId("network");
  const { tiles, height } = layOutTiles(recipe, canvas.clientWidth);
  canvas.style.height = `${height}px`;
  const on = surface(canvas);
  paintWeights(on, tiles, parameters);
  const [inputs, [output]] = [tiles[0], tiles[tiles.length - 1]];
  const inputPictures = shadeUnits(INPUT_FIELDS, 0.8);
  inputs.forEach((tile, i) => paintTile(on, tile, inputPictures, i));
  hiddenTiles = tiles.slice(1, -1).flat();
  paintTile(on, output, shadeLogits(logits, 0.9), 0);
  if (units.length > 0) {
    const pictures = shadeUnits(units, 0.9);
    hiddenTiles.forEach((tile, i) => paintTile(on, tile, pictures, i));
    // On a phone the plane is out of sight from here, so the unit also grows in place.
    const chosen = hiddenTiles[chosenUnit];
    const x = clamp(chosen?.x, CHOSEN_TILE / 2 + 1, on.width - CHOSEN_TILE / 2 - 1);
    if (chosen) paintTile(on, { x, y: chosen.y, size: CHOSEN_TILE }, pictures, chosenUnit, true);
  }
  Object.assign(on.pen, { fillStyle: colors.faint, font: "italic 14px Georgia, serif", textAlign: "center", textBaseline: "middle" });
  on.pen.fillText("x₁", inputs[0].x - END_TILE, inputs[0].y);
  on.pen.fillText("x₂", inputs[1].x + END_TILE, inputs[1].y);
  on.pen.fillText("p", output.x + END_TILE + 2, output.y);
}

/** @param {() => void} changed */
function listenToNetwork(changed) {
  const canvas = byId("network");
  const choose = (/** @type {number} */ unit) => {
    if (unit === chosenUnit) return;
    chosenUnit = unit;
    changed();
  };
  const point = (/** @type {PointerEvent} */ { offsetX, offsetY }) => choose(hiddenTiles.findIndex(
    ({ x, y, size }) => Math.abs(offsetX - x) <= size * 0.6 && Math.abs(offsetY - y) <= size / 2 + 8));
  canvas.addEventListener("pointermove", point);
  canvas.addEventListener("pointerdown", point);
  canvas.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && choose(-1));
  canvas.addEventListener("blur", () => choose(-1));
  canvas.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (event.key === "Escape") choose(-1);
    if (!arrow) return;
    event.preventDefault();
    const next = chosenUnit < 0 ? 0 : chosenUnit + arrow[0] - arrow[1] * state.width;
    if (next in hiddenTiles) choose(next);
  });
}

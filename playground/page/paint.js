// Drawing on canvases: fields, their zero lines, points and curves.

/**
 * Clears a canvas, and scales it so that one unit is one CSS pixel.
 * @param {Element} target
 */
function surface(target) {
  const canvas = /** @type {HTMLCanvasElement} */ (target);
  const { clientWidth: width, clientHeight: height } = canvas;
  const pixels = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (width > 0 && (canvas.width !== pixels[0] || canvas.height !== pixels[1])) [canvas.width, canvas.height] = pixels;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.globalAlpha = 1;
  pen.lineJoin = pen.lineCap = "round";
  return { pen, width, height };
}

/** @typedef {ReturnType<typeof surface>} Surface */

/**
 * One picture that holds the fields, each under the last: teal where positive, and ochre elsewhere.
 * @param {Field[]} fields Of one size.
 * @param {(field: Field) => (value: number) => number} opacityFor From the size of a value.
 */
function shade(fields, opacityFor) {
  const { side } = fields[0];
  const image = new ImageData(side, side * fields.length);
  const pixels = image.data;
  const [plain, teal, ochre] = [colors.well, colors.teal, colors.ochre].map(channels);
  let at = 0;
  for (const field of fields) {
    const opacityOf = opacityFor(field);
    for (const value of field.values) {
      const color = value > 0 ? teal : ochre;
      const opacity = opacityOf(Math.abs(value));
      for (let c = 0; c < 3; c++) pixels[at++] = plain[c] + opacity * (color[c] - plain[c]);
      pixels[at++] = 255;
    }
  }
  const canvas = element("canvas", { width: `${side}`, height: `${image.height}` });
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  return canvas;
}

/** @param {Field} logits @param {number} most */
function shadeLogits(logits, most = 0.25) {
  return shade([logits], () => (size) => (most * size) / (size + 1.5));
}

/**
 * Each unit on its own scale.
 * @param {Field[]} units
 * @param {number} most
 */
function shadeUnits(units, most) {
  return shade(units, ({ values }) => {
    let largest = 1e-6;
    for (const value of values) largest = Math.max(largest, Math.abs(value));
    return (size) => most * Math.sqrt(size / largest);
  });
}

/**
 * Marching squares: the line along which the field is zero.
 * @param {Surface} on
 * @param {Field} field
 */
function traceZero({ pen, width }, { side, values }) {
  const cell = width / side;
  const corners = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]];
  pen.beginPath();
  for (let row = 0; row < side - 1; row++) {
    for (let column = 0; column < side - 1; column++) {
      let crossings = 0;
      for (let edge = 0; edge < 4; edge++) {
        const from = corners[edge];
        const to = corners[edge + 1];
        const a = values[(row + from[1]) * side + column + from[0]];
        const b = values[(row + to[1]) * side + column + to[0]];
        if (a > 0 === b > 0) continue;
        const share = a / (a - b);
        const x = cell * (column + 0.5 + from[0] + share * (to[0] - from[0]));
        const y = cell * (row + 0.5 + from[1] + share * (to[1] - from[1]));
        if (crossings++ % 2 === 0) pen.moveTo(x, y);
        else pen.lineTo(x, y);
      }
    }
  }
  pen.strokeStyle = colors.ink;
  pen.lineWidth = width > 200 ? 1.6 : 1.1;
  pen.stroke();
}

/**
 * Test points are rings.
 * @param {Surface} on
 * @param {Points[]} sets
 * @param {number} radius
 */
function paintPoints({ pen, width }, sets, radius) {
  const scale = width / 2 / EXTENT;
  sets.forEach(({ places, labels }, isTest) => labels.forEach((label, i) => {
    const color = label ? colors.teal : colors.ochre;
    pen.beginPath();
    pen.arc(scale * (EXTENT + places[2 * i]), scale * (EXTENT - places[2 * i + 1]), radius * (isTest ? 0.8 : 1), 0, 2 * Math.PI);
    pen.fillStyle = isTest ? colors.card : color;
    pen.strokeStyle = isTest ? color : colors.card;
    pen.lineWidth = radius * (isTest ? 0.42 : 0.2);
    pen.fill();
    if (radius > 2) pen.stroke();
  }));
}

/** @param {Surface} on @param {Field} logits */
function paintBoundary(on, logits) {
  on.pen.drawImage(shadeLogits(logits), 0, 0, on.width, on.height);
  traceZero(on, logits);
}

/**
 * Heights from -1 to 1 fill the surface.
 * @param {Surface} on
 * @param {ArrayLike<number>} heights
 * @param {string} color
 * @param {number} thickness
 */
function paintCurve({ pen, width, height }, heights, color, thickness) {
  pen.beginPath();
  for (let i = 0; i < heights.length; i++) pen.lineTo((width * i) / (heights.length - 1), (height * (1 - heights[i])) / 2);
  pen.strokeStyle = color;
  pen.lineWidth = thickness;
  pen.stroke();
}

/**
 * A plus sign: a cursor, or an invitation to draw.
 * @param {Surface} on
 * @param {number[]} place From -1 to 1.
 */
function paintCross({ pen, width, height }, place) {
  const [x, y] = [(width * (1 + place[0])) / 2, (height * (1 - place[1])) / 2];
  pen.fillStyle = colors.ink;
  pen.fillRect(x - 8, y - 0.75, 16, 1.5);
  pen.fillRect(x - 0.75, y - 8, 1.5, 16);
}

/**
 * Where the pointer is on its canvas, from -1 to 1, with y upwards.
 * @param {PointerEvent} event
 */
function pointerPlace({ currentTarget, clientX, clientY }) {
  const { left, top, width, height } = /** @type {Element} */ (currentTarget).getBoundingClientRect();
  return [(2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height].map((value) => clamp(value, -1, 1));
}

/** @type {Record<string, number[] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

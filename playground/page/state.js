// All that a visitor has chosen. The controls and the address both mirror it.

const MOST_EPOCHS = 100_000;

const DEFAULTS = {
  view: "points",
  data: "moons",
  noise: 10,
  depth: 2,
  width: 16,
  activation: "relu",
  optimizer: "adam",
  rate: 0.01,
  seed: 1,
  epochs: 300,
  points: "",
  brush: "teal",
  curve: "waves",
  units: 8,
  added: 64,
  piece: "tanh",
  drawn: "",
};

/** @typedef {typeof DEFAULTS} State */
const state = { ...DEFAULTS };
const FIELDS = /** @type {(keyof State)[]} */ (Object.keys(DEFAULTS));

/** @param {string} field */
function controlsOf(field) {
  return /** @type {HTMLInputElement[]} */ ([...document.getElementsByName(field)]);
}

/**
 * The controls say which values exist, so an address can hold no others.
 * @param {keyof State} field
 * @param {string} text
 * @returns {string | number}
 */
function checkedValue(field, text) {
  const [control] = controlsOf(field);
  const usual = DEFAULTS[field];
  if (control && control.type !== "range") {
    const choices = control instanceof HTMLSelectElement ? [...control.options] : controlsOf(field);
    if (!choices.some(({ value }) => value === text)) return usual;
    return typeof usual === "number" ? Number(text) : text;
  }
  if (typeof usual === "string") return /^[0-9a-z]*$/.test(text) ? text : usual;
  if (!/^\d+$/.test(text)) return usual;
  const most = field === "added" ? DEFAULTS.added : Number(control?.max ?? MOST_EPOCHS);
  return Math.min(Math.max(Number(text), Number(control?.min ?? 0)), most);
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const field of FIELDS) {
    Object.assign(state, { [field]: checkedValue(field, given.get(field) ?? `${DEFAULTS[field]}`) });
  }
}

function writeAddress() {
  const changed = FIELDS.filter((field) => state[field] !== DEFAULTS[field]);
  const hash = new URLSearchParams(changed.map((field) => [field, `${state[field]}`])).toString();
  if (hash !== location.hash.slice(1)) history.replaceState(null, "", `#${hash}`);
}

let addressTimer = 0;

/** Browsers refuse an address that changes with every frame. */
function writeAddressSoon() {
  addressTimer ||= setTimeout(() => {
    addressTimer = 0;
    writeAddress();
  }, 350);
}

function showControls() {
  controlsOf("added")[0].max = `${state.units}`;
  for (const field of FIELDS) {
    for (const control of controlsOf(field)) {
      if (control.type === "radio") control.checked = control.value === state[field];
      else control.value = `${state[field]}`;
      if (control.type === "range") control.previousElementSibling?.replaceChildren(control.value);
    }
  }
}

// Numbers from -1 to 1 go in the address as two letters each.
const LAST_CODE = 36 * 36 - 2;

/** @param {number} value */
function toLetters(value) {
  return Math.round(((clamp(value, -1, 1) + 1) / 2) * LAST_CODE).toString(36).padStart(2, "0");
}

/** @param {string} letters */
function fromLetters(letters) {
  return (2 * parseInt(letters, 36)) / LAST_CODE - 1;
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

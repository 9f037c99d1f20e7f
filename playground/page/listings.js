// The current network as a formula, as C++ and as Python.

/** scikit-learn's names, where they are not ours. */
const PYTHON_ACTIVATIONS = new Map([["sigmoid", "logistic"], ["linear", "identity"]]);

/**
 * Shows "W_1" with a subscript.
 * @param {string} text
 */
function withSubscripts(text) {
  return text.split(/_(\w)/).map((part, i) => (i % 2 ? element("sub", {}, part) : part));
}

/** @param {Pick<Recipe, "depth" | "activation">} recipe */
function formulaOf({ depth, activation }) {
  if (depth === 0) return withSubscripts("p = σ(w·x + b)");
  let inner = "x";
  for (let layer = 1; layer <= depth; layer++) {
    inner = `${activation === "linear" ? "" : "f"}(W_${layer}${inner} + b_${layer})`;
  }
  return withSubscripts(`p = σ(w·${inner} + b)`);
}

/** @param {number} value */
function floatLiteral(value) {
  return `${Number.isInteger(value) ? value.toFixed(1) : value}f`;
}

/** @param {Recipe} recipe @param {number} inputs */
function cppModel({ depth, width, activation, seed }, inputs) {
  const sizes = [inputs, ...Array(depth).fill(width), 1].join(", ");
  return `  MLP model({${sizes}}, ActType::${activation.toUpperCase()}, /*use_softmax=*/false);
  model.initialize(/*seed=*/${seed});`;
}

/** @param {Recipe} recipe @param {number} epochs */
function cppTraining({ optimizer, rate, momentum, batch }, epochs) {
  const settings = [rate, ...(momentum > 0 ? [momentum] : [])].map(floatLiteral).join(", ");
  return `  ${optimizer === "adam" ? "Adam" : "SGD"} optimizer(${settings});
  Trainer::Config config;
  config.epochs = ${epochs};
  config.batch_size = ${batch};`;
}

/** @param {string} estimator @param {Recipe} recipe @param {number} epochs */
function pythonListing(estimator, { depth, width, activation, optimizer, rate, momentum, batch, seed }, epochs) {
  const solver = optimizer === "adam" ? '"adam"' : `"sgd", momentum=${momentum}, nesterovs_momentum=False`;
  return `import numpy as np
from moonlet import ${estimator}

data = np.loadtxt("data.csv", delimiter=",", skiprows=1, ndmin=2)
x, y = data[:, :-1], data[:, -1]
# It draws its own first weights, so its result will differ.
model = ${estimator}(
    hidden_layer_sizes=[${Array(depth).fill(width).join(", ")}], activation="${PYTHON_ACTIVATIONS.get(activation) ?? activation}",
    solver=${solver},
    learning_rate_init=${rate}, batch_size=${batch}, alpha=0,
    max_iter=${Math.max(1, epochs)}, n_iter_no_change=${Math.max(1, epochs)}, random_state=${seed},
).fit(x, y)
print(model.score(x, y))
`;
}

/** @param {string} cpp @param {string} python */
function showListings(cpp, python) {
  const whole = `#include <moonlet/moonlet.hpp>\nusing namespace moonlet;\n\n${cpp}\n`;
  for (const [id, code] of [["cpp", whole], ["python", python]]) {
    if (byId(id).textContent === code) continue;
    byId(id).replaceChildren(...code.split(/((?:\/\/|# ).*|\/\*.*?\*\/)/)
      .map((part, i) => (i % 2 ? element("span", { class: "comment" }, part) : part)));
  }
}

/** @param {Recipe} recipe @param {number} epochs */
function showPointsListings(recipe, epochs) {
  showListings(`// The model's one output is a logit: above 0 for teal.
MLP learn(const float* points, const int* labels, int rows) {
  Dataset data(points, labels, rows, /*features=*/2, /*classes=*/2);
${cppModel(recipe, 2)}
${cppTraining(recipe, epochs)}
  Trainer(&model, &optimizer, LossType::BINARY_CE).fit(data, config);
  return model;
}`, pythonListing("MLPClassifier", recipe, epochs));
}

/** @param {CurveJob} job */
function showCurveListings({ recipe, slope, epochs }) {
  const { width } = recipe;
  showListings(`MLP learn(const float* x, const float* y, int rows) {
  Dataset data(x, y, rows, /*features=*/1, /*outputs=*/1);
${cppModel(recipe, 1)}
  // Start with the units' bends spread evenly from -1 to 1.
  float* p = model.parameters().data();
  for (int i = 0; i < ${width}; ++i) {
    p[i] = ${floatLiteral(slope)};
    p[${width} + i] = -p[i] * (-1 + (2 * i + 0.5f) / ${width});
    p[${2 * width} + i] = 0;
  }
${cppTraining(recipe, epochs)}
  config.schedule.shape = Schedule::COSINE;
  Trainer(&model, &optimizer, LossType::MSE).fit(data, config);
  return model;
}`, pythonListing("MLPRegressor", recipe, epochs));
}

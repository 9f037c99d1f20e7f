// Exporters order and group a formula's terms in many ways, so an activation is known by its
// values. Only smooth steps take part: two smooth formulas this short that agree at every probe are
// the same function, whereas a kink could hide between probes.

#include "moonlet/formats/foreign/formulas.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace moonlet::foreign {
namespace {

constexpr ActType kSmooth[] = {ActType::GELU,     ActType::GELU_TANH, ActType::SILU,
                               ActType::SIGMOID,  ActType::TANH,      ActType::SOFTPLUS,
                               ActType::SOFT_CLIP};
constexpr int kMostTerms = 40;
constexpr int kMostCandidates = 8;
/// GELU and its tanh form differ by 20 times this.
constexpr double kTolerance = 1e-5;

constexpr std::array kProbes = {2.0,  -40.0, -17.0, -8.1, -5.3, -3.7, -2.7, -1.9,
                                -1.3, -0.75, -0.3,  0.01, 0.2,  0.6,  1.1,  1.6,
                                2.7,  3.4,   5.9,   9.2,  19.0, 40.0};
using Samples = std::array<double, kProbes.size()>;

Samples activated(ActType function, Samples x) {
  std::array<float, kProbes.size()> values{};
  std::ranges::copy(x, values.begin());
  const Matrix row(values.data(), 1, static_cast<int>(values.size()));
  kernels::activate(function, row, row);
  std::ranges::copy(values, x.begin());
  return x;
}

bool is_smooth(const Step& step) {
  if (step.op == Op::AFFINE) return step.scale.size() <= 1 && step.shift.size() <= 1;
  if (step.op == Op::ACTIVATION) {
    return step.is(ActType::EXP) || std::ranges::count(kSmooth, step.function) > 0;
  }
  return step.op == Op::SUM || step.op == Op::PRODUCT || step.op == Op::ERF || step.op == Op::LOG ||
         step.op == Op::POWER;
}

/// The values of `position` when `base` holds the probes.
std::optional<Samples> sample(const Trace& trace, int position, int base, int& terms) {
  if (position == base) return kProbes;
  const Step& step = trace[position];
  if (!is_smooth(step) || ++terms > kMostTerms) return std::nullopt;
  std::optional<Samples> values = sample(trace, step.inputs.front(), base, terms);
  const auto other = step.inputs.size() > 1 ? sample(trace, step.inputs[1], base, terms) : values;
  if (!values || !other) return std::nullopt;
  if (step.op == Op::ACTIVATION) return activated(step.function, *values);
  for (std::size_t i = 0; i < kProbes.size(); ++i) {
    double& x = (*values)[i];
    if (step.op == Op::AFFINE) x = x * step.scale_at(0) + step.shift_at(0);
    if (step.op == Op::SUM) x += (*other)[i];
    if (step.op == Op::PRODUCT) x *= (*other)[i];
    if (step.op == Op::ERF) x = std::erf(x);
    if (step.op == Op::LOG) x = std::log(x);
    if (step.op == Op::POWER) x = std::pow(x, step.number);
  }
  return values;
}

std::optional<double> common_factor(const Samples& values, const Samples& known) {
  double factor = values.front() / known.front();
  if (std::abs(factor - std::round(factor)) < kTolerance) factor = std::round(factor);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double error = std::abs(values[i] / factor - known[i]);
    if (!(error <= kTolerance * std::max(1.0, std::abs(known[i])))) return std::nullopt;
  }
  return factor;
}

/// The x of x − mean(x).
std::optional<int> uncentered(const Trace& trace, int step) {
  if (trace[step].op != Op::SUM) return std::nullopt;
  const int x = trace[step].inputs[0], negated = trace[step].inputs[1];
  if (trace[negated].op != Op::AFFINE) return std::nullopt;
  const int mean = trace[negated].inputs.front();
  const bool fits = factor_between(trace, negated, mean) == -1 && trace[mean].op == Op::MEAN &&
                    trace[mean].inputs.front() == x;
  return fits ? std::optional(x) : std::nullopt;
}

/// Whether the product of the two is d × (mean(d²) + epsilon)^−½.
std::optional<FoundNorm> norm_of(const Trace& trace, int d, int factor) {
  if (trace[factor].op != Op::POWER || trace[factor].number != -0.5) return std::nullopt;
  const Step& padded = trace.input_of(factor);
  if (padded.op != Op::AFFINE || padded.scales()) return std::nullopt;
  const int mean = padded.inputs.front();
  if (trace[mean].op != Op::MEAN) return std::nullopt;
  const Step& square = trace.input_of(mean);
  if (square.op != Op::PRODUCT || square.inputs[0] != square.inputs[1]) return std::nullopt;
  const std::optional<int> x = uncentered(trace, d);
  if (square.inputs[0] != d && !(x && x == uncentered(trace, square.inputs[0]))) {
    return std::nullopt;
  }
  return FoundNorm{x.value_or(d), x.has_value(), padded.shift_at(0)};
}

}  // namespace

std::optional<FoundActivation> find_activation(const Trace& trace, int step) {
  int base = step;
  for (int tried = 0; tried < kMostCandidates && base > 0; ++tried) {
    base = trace[base].dominator;
    int terms = 0;
    const std::optional<Samples> values = sample(trace, step, base, terms);
    if (!values) break;
    for (const ActType function : kSmooth) {
      const auto factor = common_factor(*values, activated(function, kProbes));
      if (factor) return FoundActivation{base, function, *factor};
    }
  }
  return std::nullopt;
}

std::optional<FoundNorm> find_norm(const Trace& trace, int step) {
  if (trace[step].op != Op::PRODUCT) return std::nullopt;
  const int a = trace[step].inputs[0], b = trace[step].inputs[1];
  const std::optional<FoundNorm> found = norm_of(trace, a, b);
  return found ? found : norm_of(trace, b, a);
}

std::optional<double> factor_between(const Trace& trace, int step, int base) {
  if (step == base) return 1;
  const Step& scaled = trace[step];
  const bool fits = scaled.op == Op::AFFINE && scaled.inputs.front() == base &&
                    scaled.scale.size() <= 1 && !scaled.shifts();
  return fits ? std::optional(scaled.scale_at(0)) : std::nullopt;
}

}  // namespace moonlet::foreign

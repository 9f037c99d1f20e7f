// Exporters order and group a formula's terms in many ways, so an activation or a norm is known
// by its values. Only smooth steps take part: two smooth formulas this short that agree at every
// probe are the same function, whereas a kink could hide between probes.

#include "moonlet/formats/foreign/formulas.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

namespace moonlet::foreign {
namespace {

constexpr ActType kSmooth[] = {ActType::GELU,     ActType::GELU_TANH, ActType::SILU,
                               ActType::SIGMOID,  ActType::TANH,      ActType::SOFTPLUS,
                               ActType::SOFT_CLIP};
constexpr int kMostTerms = 40;
constexpr int kMostCandidates = 8;
/// GELU and its tanh form differ by 20 times this.
constexpr double kTolerance = 1e-5;
constexpr double kRounding = 1e-12;  ///< Of a few steps in double precision.

constexpr std::array kProbes = {2.0,  -40.0, -17.0, -8.1, -5.3, -3.7, -2.7, -1.9,
                                -1.3, -0.75, -0.3,  0.01, 0.2,  0.6,  1.1,  1.6,
                                2.7,  3.4,   5.9,   9.2,  19.0, 40.0};

Numbers activated(ActType function, const Numbers& x) {
  std::vector<float> values(x.begin(), x.end());
  const Matrix row(values.data(), 1, static_cast<int>(values.size()));
  kernels::activate(function, row, row);
  return {values.begin(), values.end()};
}

double mean_of(const Numbers& x) {
  return std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(x.size());
}

bool is_smooth(const Step& step) {
  if (step.op == Op::AFFINE) return step.scale.size() <= 1 && step.shift.size() <= 1;
  if (step.op == Op::ACTIVATION) {
    return step.is(ActType::EXP) || std::ranges::count(kSmooth, step.function) > 0;
  }
  return step.op == Op::SUM || step.op == Op::PRODUCT || step.op == Op::ERF || step.op == Op::LOG ||
         step.op == Op::POWER;
}

bool may_be_in_norm(const Step& step) {
  // A variance that comes from two means is often kept from going below 0.
  if (step.op == Op::ACTIVATION) return step.is(ActType::RELU) && step.width == 1;
  return step.op == Op::AFFINE || step.op == Op::GATHER || step.op == Op::MEAN ||
         step.op == Op::SUM || step.op == Op::PRODUCT || step.op == Op::POWER;
}

/// The steps after `base` that lead to `position`, in order. None unless they are few and allowed.
std::set<int> terms_of(const Trace& trace, int position, int base, bool (*allows)(const Step&)) {
  std::set<int> terms{position};
  for (auto at = terms.rbegin(); at != terms.rend();) {
    const int term = *at;
    if (!allows(trace[term]) || std::ssize(terms) > kMostTerms) return {};
    for (const int in : trace[term].inputs) {
      if (in != base) terms.insert(in);
    }
    at = std::make_reverse_iterator(terms.find(term));
  }
  return terms;
}

/// The values of the last of `terms` when `base` holds `row`.
Numbers evaluate(const Trace& trace, const std::set<int>& terms, int base, const Numbers& row) {
  std::map<int, Numbers> values{{base, row}};
  for (const int term : terms) {
    const Step& step = trace[term];
    const Numbers& a = values[step.inputs.front()];
    const Numbers& b = values[step.inputs.back()];
    Numbers& out = values[term];
    out.resize(step.op == Op::GATHER ? step.columns.size() : std::max(a.size(), b.size()));
    for (std::size_t i = 0; i < out.size(); ++i) {
      double x = a[step.op == Op::GATHER ? step.columns[i] : i % a.size()];
      if (step.op == Op::AFFINE) x = x * step.scale_at(i) + step.shift_at(i);
      if (step.op == Op::SUM) x += b[i % b.size()];
      if (step.op == Op::PRODUCT) x *= b[i % b.size()];
      if (step.op == Op::ERF) x = std::erf(x);
      if (step.op == Op::LOG) x = std::log(x);
      if (step.op == Op::POWER) x = std::pow(x, step.number);
      out[i] = x;
    }
    if (step.op == Op::MEAN) out = {mean_of(a)};
    if (step.op == Op::ACTIVATION) out = activated(step.function, a);
  }
  return std::move(values[*terms.rbegin()]);
}

std::optional<double> common_factor(const Numbers& values, const Numbers& known) {
  double factor = values.front() / known.front();
  if (std::abs(factor - std::round(factor)) < kTolerance) factor = std::round(factor);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double error = std::abs(values[i] / factor - known[i]);
    if (!(error <= kTolerance * std::max(1.0, std::abs(known[i])))) return std::nullopt;
  }
  return factor;
}

/// The epsilon of the (variance + epsilon)^−½ among `terms`.
std::optional<double> epsilon_in(const Trace& trace, const std::set<int>& terms) {
  for (const int term : terms) {
    if (trace[term].op != Op::POWER || trace[term].number != -0.5) continue;
    if (trace[term].width == 1) return trace.input_of(term).shift_at(0);
  }
  return std::nullopt;
}

/// Finds each column's scale and shift from two rows, and says whether other rows agree.
bool complete(FoundNorm& norm, const Trace& trace, const std::set<int>& terms) {
  const int width = trace[norm.input].width;
  // Each row's mean and spread. The second mirrors the first; in the third, epsilon matters.
  const std::pair<double, double> probes[] = {
      {0, 1}, {0, -1}, {0, std::sqrt(norm.epsilon) + 1e-9}, {3, 0.7}, {-200, 500}};
  Numbers first;
  for (int probe = 0; probe < std::ssize(probes); ++probe) {
    Numbers row(width);
    for (int j = 0; j < width; ++j) {
      // Alternating signs keep every column of the first row away from the mean.
      const double wave = (j % 2 == 0 ? 1 : -1) * (2 + std::sin(j * std::max(probe, 1)));
      row[j] = probes[probe].first + probes[probe].second * wave;
    }
    const Numbers found = evaluate(trace, terms, norm.input, row);
    const double center = norm.centers ? mean_of(row) : 0;
    for (double& x : row) x -= center;
    const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    const double spread = std::sqrt(squares / width + norm.epsilon);
    if (probe == 0) first = found;
    for (int j = 0; probe > 0 && j < width; ++j) {
      if (probe == 1) {
        norm.shift.push_back((found[j] + first[j]) / 2);
        norm.scale.push_back((found[j] - norm.shift[j]) * spread / row[j]);
      }
      const double error = found[j] - (norm.scale[j] * row[j] / spread + norm.shift[j]);
      if (!(std::abs(error) <=
            kTolerance * std::abs(norm.scale[j]) + kRounding * std::abs(found[j])))
        return false;
    }
  }
  return true;
}

}  // namespace

std::optional<FoundActivation> find_activation(const Trace& trace, int step) {
  const Numbers probes(kProbes.begin(), kProbes.end());
  int base = step;
  for (int tried = 0; tried < kMostCandidates && base > 0; ++tried) {
    base = trace[base].dominator;
    const std::set<int> terms = terms_of(trace, step, base, is_smooth);
    if (terms.empty()) break;
    const Numbers values = evaluate(trace, terms, base, probes);
    for (const ActType function : kSmooth) {
      const auto factor = common_factor(values, activated(function, probes));
      if (factor) return FoundActivation{base, function, *factor};
    }
  }
  return std::nullopt;
}

std::optional<FoundNorm> find_norm(const Trace& trace, int step) {
  // Centring comes first, since a layer norm is also an RMS norm of the centred row.
  for (const bool centers : {true, false}) {
    int base = step;
    for (int tried = 0; tried < kMostCandidates && base > 0; ++tried) {
      base = trace[base].dominator;
      const std::set<int> terms = terms_of(trace, step, base, may_be_in_norm);
      const std::optional<double> epsilon = epsilon_in(trace, terms);
      if (!epsilon || trace[base].width != trace[step].width) continue;
      if (FoundNorm norm{base, centers, *epsilon}; complete(norm, trace, terms)) return norm;
    }
  }
  return std::nullopt;
}

std::optional<double> factor_between(const Trace& trace, int step, int base) {
  if (step == base) return 1;
  const Step& scaled = trace[step];
  const bool fits = scaled.op == Op::AFFINE && scaled.inputs.front() == base &&
                    scaled.scale.size() <= 1 && !scaled.shifts();
  return fits ? std::optional(scaled.scale_at(0)) : std::nullopt;
}

}  // namespace moonlet::foreign

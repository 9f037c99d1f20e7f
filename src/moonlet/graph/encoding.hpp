#pragma once

// The operations that turn a row's raw values into a network's features. Columns lower themselves
// to these, and prediction, the Jacobian and the writers of other formats read only them.
//
// A raw value is a double, and NaN is a gap. An operation gets its k-th input as `in(k)`, and
// writes `width()` features. One that has a derivative also has `pull_back`, which takes its input,
// its features and the derivatives by them, and gives the derivative by its input.

#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "moonlet/base/matrix.hpp"
#include "moonlet/graph/lookup_table.hpp"
#include "moonlet/kernels/raw_values.hpp"

namespace moonlet {

/// An encoded row holds all numbers, then all extras, then all indices, each in column order.
struct FeatureLayout {
  enum Block : std::uint8_t { NUMBERS, EXTRAS, INDICES };

  int numbers = 0;
  int extras = 0;
  std::vector<int> index_levels = {};  ///< For each index feature: its values are below this.
  std::vector<int> times = {};         ///< Which of the `numbers` are dates.
  int statistics = 0;  ///< How many of the last `numbers` come from texts and lookup tables.

  bool is_time(int feature) const { return std::ranges::count(times, feature) > 0; }
  int width() const { return numbers + extras + static_cast<int>(index_levels.size()); }
};

namespace op {

/// z = (x − center) × scale, clamped to ± limit, or 0 for a gap. With `soft_clips`, it then becomes
/// z / sqrt(1 + (z / 3)²).
struct Standardize {
  static constexpr auto kBlock = FeatureLayout::NUMBERS;
  double center, scale;
  float limit;
  bool soft_clips;
  bool is_time;            ///< For `FeatureLayout::times`.
  bool is_learnt = false;  ///< For `FeatureLayout::statistics`.

  static float soft_clip(float z) { return z / std::sqrt(1 + z * z * (1.0f / 9)); }

  int width() const { return 1; }
  void operator()(const auto& in, float* out) const {
    const double x = in(0);
    const float z = std::isnan(x) ? 0 : kernels::standardized(x, center, scale, limit);
    *out = soft_clips ? soft_clip(z) : z;
  }
  double pull_back(double x, const float* /*features*/, const float* gradient) const {
    const double z = (x - center) * scale;
    if (!(std::abs(z) <= limit)) return 0;
    return *gradient * scale * (soft_clips ? std::pow(1 + z * z / 9, -1.5) : 1);
  }
};

/// The sine and cosine of 2π x / period, or two zeros for a gap.
struct Cycle {
  static constexpr auto kBlock = FeatureLayout::EXTRAS;
  double period;

  double speed() const { return 2 * std::numbers::pi / period; }

  int width() const { return 2; }
  void operator()(const auto& in, float* out) const {
    const double turns = in(0) / period;
    const double angle = 2 * std::numbers::pi * (turns - std::floor(turns));
    const auto sine = static_cast<float>(std::sin(angle));
    const auto cosine = static_cast<float>(std::cos(angle));
    out[0] = std::isnan(turns) ? 0 : sine;
    out[1] = std::isnan(turns) ? 0 : cosine;
  }
  double pull_back(double /*x*/, const float* features, const float* gradient) const {
    return speed() * (features[1] * gradient[0] - features[0] * gradient[1]);
  }
};

/// 1 for a gap, and otherwise 0.
struct GapMark {
  static constexpr auto kBlock = FeatureLayout::EXTRAS;

  int width() const { return 1; }
  void operator()(const auto& in, float* out) const { *out = std::isnan(in(0)) ? 1 : 0; }
};

/// Each whole number below `codes` is its own slot. Then comes one for all other values if
/// `has_other`, and one for a gap if `has_gap`.
struct Slots {
  int codes;
  bool has_other, has_gap;

  int count() const { return codes + has_other + has_gap; }
  /// −1 for a value with no slot.
  int of(double x) const {
    if (std::isnan(x)) return has_gap ? codes + has_other : -1;
    if (x >= 0 && x < codes && static_cast<int>(x) == x) return static_cast<int>(x);
    return has_other ? codes : -1;
  }
};

/// 1 in the value's slot. It leaves the others, which must be 0 already.
struct OneHot {
  static constexpr auto kBlock = FeatureLayout::EXTRAS;
  Slots slots;

  int width() const { return slots.count(); }
  void operator()(const auto& in, float* out) const {
    if (const int slot = slots.of(in(0)); slot >= 0) out[slot] = 1;
  }
};

/// The value's slot plus 1.
struct Index {
  static constexpr auto kBlock = FeatureLayout::INDICES;
  Slots slots;

  int width() const { return 1; }
  void operator()(const auto& in, float* out) const {
    *out = static_cast<float>(slots.of(in(0)) + 1);
  }
};

/// The vector that a `LookupTable` has for one or two inputs.
struct KeyedLookup {
  static constexpr auto kBlock = FeatureLayout::NUMBERS;
  std::shared_ptr<const LookupIndex> index;

  const LookupTable& table() const { return index->table(); }

  int width() const { return table().width(); }
  void operator()(const auto& in, float* out) const {
    const float key = LookupTable::key_of(in(0));
    const float* vector = table().columns.size() == 1
                              ? index->find(key)
                              : index->find(key, LookupTable::key_of(in(1)));
    for (int j = 0; j < width(); ++j) out[j] = vector[j];
  }
};

}  // namespace op

class EncodingGraph {
 public:
  using Operation =
      std::variant<op::Standardize, op::Cycle, op::GapMark, op::OneHot, op::Index, op::KeyedLookup>;

  struct Node {
    Operation operation;
    std::vector<int> inputs;  ///< Positions in a row of raw values.
    int first = 0;            ///< Where its features start. The graph sets this.

    int width() const;
    FeatureLayout::Block block() const;
    bool is_statistic() const {
      return as<op::KeyedLookup>() || (as<op::Standardize>() && as<op::Standardize>()->is_learnt);
    }

    template <class Kind>
    const Kind* as() const {
      return std::get_if<Kind>(&operation);
    }
  };

  /// Neighbouring raw values that are standardised into neighbouring features, all with the soft
  /// clip or all without.
  struct Run {
    int input, first, count;
    bool soft_clips;
  };

  EncodingGraph() = default;
  /// Within each block, features are in the order of the nodes.
  EncodingGraph(std::vector<Node> nodes, int inputs);

  const std::vector<Node>& nodes() const { return nodes_; }
  /// All the `Standardize` nodes, in order.
  const std::vector<Run>& runs() const { return runs_; }
  const FeatureLayout& layout() const { return layout_; }
  int inputs() const { return inputs_; }

  /// Encodes `out.rows()` rows, and allocates nothing. Stops at an infinite raw value, and returns
  /// its position. `Real` is float or double.
  template <class Real>
  [[nodiscard]] std::optional<int> encode(const Real* raw, const Matrix& out) const;

  /// Sets `by_raw` to the derivatives by one row's raw values, from those by its features.
  void pull_back(const double* raw, const float* features, const float* gradient,
                 std::span<double> by_raw) const;

 private:
  void plan();

  std::vector<Node> nodes_;
  int inputs_ = 0;
  FeatureLayout layout_;

  std::vector<Run> runs_;

  // How `encode` goes through a row: the runs that are long enough for vectors, then the other
  // nodes.
  struct Step {
    int node, input;
  };
  std::vector<Run> long_runs_;
  std::vector<double> centers_, scales_;  ///< For each of the numbers.
  std::vector<float> limits_;
  std::vector<int>
      gap_marks_;  ///< For each raw value in a long run, the feature that marks its gap.
  std::vector<Step> steps_;
};

}  // namespace moonlet

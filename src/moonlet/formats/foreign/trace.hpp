#pragma once

// What another library's network computes on one row, recorded a step at a time by its reader.

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "moonlet/kernels/activation.hpp"

namespace moonlet::foreign {

/// One number for each column, or a single one for all.
using Numbers = std::vector<double>;

inline constexpr double kSeluAlpha = 1.6732632423543772;
inline constexpr double kSeluScale = 1.0507009873554805;
/// PyTorch's softplus gives its input above a threshold. From this one on, a float cannot tell.
inline constexpr double kSoftplusIsLinear = 15;

enum class Op : std::uint8_t {
  // On raw columns, these are the encoder's work.
  INPUT,
  GATHER,
  CONCAT,
  AFFINE,
  FILL_GAPS,
  ONE_HOT,  ///< The category "" is a gap.
  // Layers. One input of a sum or a product may be a single column.
  DENSE,
  ACTIVATION,
  NORM,
  SUM,
  PRODUCT,
  // No layer does these, so they must turn out to be part of a formula that one does.
  ERF,
  LOG,
  POWER,
  MEAN,
  LOG_SOFTMAX,
  TRUNCATE,
  FILL_TEXT,  ///< The first of two `categories` becomes the second. Only `one_hot` can take it.
};

struct Step {
  Op op;
  std::vector<int> inputs = {};  ///< Positions of earlier steps.
  int width = 0;

  ActType function = ActType::LINEAR;
  double number = 0;     ///< POWER's exponent, NORM's epsilon, or a folded GATHER's inputs.
  bool centers = false;  ///< Whether NORM takes off the mean.
  std::vector<float> weights = {};  ///< [in][out].
  Numbers scale = {};               ///< Empty for all 1.
  Numbers shift = {};               ///< Empty for none. DENSE's bias, and what fills gaps.
  std::vector<int> columns = {};
  std::vector<std::string> categories = {};

  std::string origin = {};  ///< Where the file has it, for messages.
  int dominator = 0;        ///< The last step that every path from the input to this one passes.

  double scale_at(std::size_t j) const { return scale.empty() ? 1 : scale[j % scale.size()]; }
  double shift_at(std::size_t j) const { return shift.empty() ? 0 : shift[j % shift.size()]; }
  bool is(ActType type) const { return op == Op::ACTIVATION && function == type; }
  bool scales() const;
  bool shifts() const;
};

/// Each method that adds steps returns the position of the result. Step 0 is the input.
class Trace {
 public:
  explicit Trace(int inputs);

  const Step& operator[](int step) const { return steps_[step]; }
  int size() const { return static_cast<int>(steps_.size()); }
  const Step& input_of(int step) const { return steps_[steps_[step].inputs.front()]; }
  /// Names the steps that follow.
  void set_origin(std::string origin) { origin_ = std::move(origin); }

  int add(Step step);
  /// For a step that keeps the width and has no settings.
  int apply(Op op, int x) { return add({op, {x}, steps_[x].width}); }
  int dense(int x, std::vector<float> weights, Numbers bias);
  int affine(int x, Numbers scale, Numbers shift = {});
  int activate(int x, ActType function);
  int norm(int x, bool centers, double epsilon);
  int batch_norm(int x, Numbers scale, Numbers shift, const Numbers& mean, const Numbers& variance,
                 double epsilon);
  int gather(int x, std::vector<int> columns);
  int concatenate(std::vector<int> parts);
  /// Of one raw column. A gap gets the category that the source's own gaps get, if there is one.
  int one_hot(int x, std::vector<std::string> categories);
  /// The step that made a column, before any picking and joining, and the column's place in it.
  std::pair<int, int> source_of(int step, int column) const;

  // These give an activation or a norm where they complete its formula.
  int sum(int a, int b);
  int product(int a, int b);
  int power(int x, double exponent);
  int log(int x);

  // Functions that are no `ActType`, in terms of those that are.
  int clip(int x, double low, double high);
  int leaky_relu(int x, const Numbers& slopes);
  int elu(int x, double alpha);
  int celu(int x, double alpha);
  int hard_sigmoid(int x, double slope, double offset);
  int hard_swish(int x);
  int mish(int x);

 private:
  int at_least(int x, double bound);
  int normed(int step);
  int recognized(int step);

  std::vector<Step> steps_;
  std::string origin_;
};

/// The [in][out] form of weights that are stored as [out][in], or the reverse.
template <class Real>
std::vector<float> transposed(std::span<const Real> values, std::size_t rows) {
  const std::size_t cols = values.size() / rows;
  std::vector<float> result(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    result[k % cols * rows + k / cols] = static_cast<float>(values[k]);
  }
  return result;
}

}  // namespace moonlet::foreign

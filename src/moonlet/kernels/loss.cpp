#include "moonlet/kernels/loss.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/loss.cpp"
#include "moonlet/kernels/each_target.hpp"

#include "moonlet/kernels/activation-inl.hpp"

MOONLET_TARGET_BEGIN

/// One row's targets as values, whichever way they are stored, after label smoothing.
class TargetRow {
 public:
  MOONLET_INLINE TargetRow(const Targets& targets, int row, int outputs, float smoothing,
                           float even)
      : values_(targets.values ? targets.row(row) : nullptr),
        kept_(splat(1 - smoothing)),
        spread_(splat(smoothing * even)) {
    // A single output stands for class 1.
    hot_column_ = splat(values_ ? 0.0f : static_cast<float>(targets.label(row) - (outputs == 1)));
  }

  template <class Lanes>
  MOONLET_INLINE Vec load(int column, const Lanes& lanes) const {
    const Vec raw = values_ ? lanes.load(values_ + column)
                            : zero_unless(count_from(column) == hot_column_, splat(1));
    return lanes.only(mul_add(raw, kept_, spread_));
  }

 private:
  const float* values_;
  Vec kept_;
  Vec spread_;
  Vec hot_column_;
};

/// A loss and its derivative in the output `y`.
template <LossType kType>
MOONLET_INLINE Activated element_loss(Vec y, Vec target, const LossOptions& options) {
  const Vec zero = splat(0);
  const Vec error = y - target;
  if constexpr (kType == LossType::BINARY_CE) {
    return {softplus(y) - target * y, sigmoid(y) - target};
  } else if constexpr (kType == LossType::MSE) {
    return {error * error, error + error};
  } else if constexpr (kType == LossType::MAE) {
    return {absolute(error), select(error > zero, splat(1), zero_unless(error < zero, splat(-1)))};
  } else if constexpr (kType == LossType::HUBER) {
    const Vec delta = splat(options.huber_delta);
    const Vec clipped = at_most(at_least(error, negate(delta)), delta);
    return {clipped * mul_add(clipped, splat(-0.5f), error), clipped};
  } else if constexpr (kType == LossType::QUANTILE) {
    const Vec slope = zero_unless(error > zero, splat(1)) - splat(options.quantile);
    return {error * slope, slope};
  } else {
    static_assert(kType == LossType::POISSON);
    const Vec rate = exponential(y).value();
    return {rate - target * y, rate - target};
  }
}

template <LossType kType>
float mean_element_loss(const LossOptions& options, const ConstMatrix& outputs,
                        const Targets& targets, float scale, const Matrix& gradient) {
  const int cols = outputs.cols();
  const float share = 1.0f / static_cast<float>(cols);
  const float smoothing = kType == LossType::BINARY_CE ? options.label_smoothing : 0;
  Vec total = splat(0);
  for (int r = 0; r < outputs.rows(); ++r) {
    const float* y = outputs.row(r);
    float* slopes = gradient.empty() ? nullptr : gradient.row(r);
    const TargetRow target(targets, r, cols, smoothing, 0.5f);
    const Vec weight = splat(targets.weight(r) * share);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      const auto loss = element_loss<kType>(lanes.load(y + c), target.load(c, lanes), options);
      total = mul_add(lanes.only(loss.value), weight, total);
      if (slopes) lanes.store(loss.slope * weight * splat(scale), slopes + c);
    });
  }
  return first_lane(sum_of_lanes(total));
}

float cross_entropy(const LossOptions& options, const ConstMatrix& outputs,
                    const Targets& all_targets, float scale, const Matrix& gradient) {
  const int cols = outputs.cols();
  const float smoothing = options.label_smoothing;
  const float even = 1.0f / static_cast<float>(cols);
  Vec total = splat(0);
  // A vector's worth of rows at a time, so that one logarithm and one division serve them all.
  for (int first = 0; first < outputs.rows(); first += kLanes) {
    const int count = std::min(kLanes, outputs.rows() - first);
    const ConstMatrix logits = outputs.slice_rows(first, count);
    const Matrix slopes = gradient.slice_rows(first, count);
    const Targets targets = all_targets.from_row(first);
    float largest[kLanes];
    float logs[kLanes];
    float shares[kLanes];
    const Vec sums = softmax_sums(logits, slopes, largest);
    AllLanes::store(splat(1) / sums, shares);
    AllLanes::store(logarithm(sums), logs);
    for (int r = 0; r < count; ++r) {
      const float* row = logits.row(r);
      float* to = slopes.empty() ? nullptr : slopes.row(r);
      const TargetRow target(targets, r, cols, smoothing, even);
      const Vec weight = splat(targets.weight(r));
      Vec share = splat(shares[r]);
      if (targets.values) {  // Soft labels need not add up to 1.
        Vec mass = splat(0);
        for_each_vector(
            cols, [&](int c, auto lanes) MOONLET_LAMBDA { mass = mass + target.load(c, lanes); });
        share = share * sum_of_lanes(mass);
      }
      for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
        const Vec wanted = target.load(c, lanes);
        const Vec surprise = splat(largest[r]) - lanes.load(row + c) + splat(logs[r]);
        total = total + wanted * weight * surprise;
        if (to) {
          lanes.store((lanes.load(to + c) * share - wanted) * (weight * splat(scale)), to + c);
        }
      });
    }
  }
  return first_lane(sum_of_lanes(total));
}

float loss(const LossOptions& options, const ConstMatrix& outputs, const Targets& targets,
           float scale, const Matrix& gradient) {
  static constexpr decltype(&cross_entropy) kByType[] = {cross_entropy,
                                                         mean_element_loss<LossType::BINARY_CE>,
                                                         mean_element_loss<LossType::MSE>,
                                                         mean_element_loss<LossType::MAE>,
                                                         mean_element_loss<LossType::HUBER>,
                                                         mean_element_loss<LossType::QUANTILE>,
                                                         mean_element_loss<LossType::POISSON>};
  static_assert(std::size(kByType) == std::size(kLossNames));
  return kByType[static_cast<int>(options.type)](options, outputs, targets, scale, gradient);
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(loss);

float loss(const LossOptions& options, const ConstMatrix& outputs, const Targets& targets,
           float scale, const Matrix& gradient) {
  return MOONLET_DISPATCH(loss)(options, outputs, targets, scale, gradient);
}

}  // namespace moonlet::kernels
#endif

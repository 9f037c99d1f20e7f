#include "moonlet/kernels/arithmetic.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/arithmetic.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

template <class Operation>
MOONLET_INLINE void combine(const ConstMatrix& a, const ConstMatrix& b, const Matrix& out,
                            const Operation& operation) {
  const int cols = out.cols();
  for (int r = 0; r < out.rows(); ++r) {
    const float* x = a.row(r);
    const float* y = b.row(r);
    float* to = out.row(r);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      lanes.store(operation(lanes.load(x + c), lanes.load(y + c)), to + c);
    });
  }
}

/// Cuts a span into runs that are short enough to count in an int and to sum in a float.
template <class Body>
MOONLET_INLINE void for_each_run(size_t size, const Body& body) {
  constexpr size_t kRun = 4096;
  for (size_t first = 0; first < size; first += kRun) {
    body(first, static_cast<int>(std::min(kRun, size - first)));
  }
}

void copy(const ConstMatrix& in, const Matrix& out) {
  combine(in, in, out, [](Vec x, Vec) MOONLET_LAMBDA { return x; });
}

void add(const ConstMatrix& a, const ConstMatrix& b, const Matrix& out) {
  combine(a, b, out, [](Vec x, Vec y) MOONLET_LAMBDA { return x + y; });
}

void multiply(const ConstMatrix& a, const ConstMatrix& b, const Matrix& out) {
  combine(a, b, out, [](Vec x, Vec y) MOONLET_LAMBDA { return x * y; });
}

void scale(const ConstMatrix& in, float factor, const Matrix& out) {
  combine(in, in, out, [factor](Vec x, Vec) MOONLET_LAMBDA { return x * splat(factor); });
}

void sum_columns(const ConstMatrix& view, float* out, bool accumulate) {
  const ConstMatrix in = view;
  for_each_vector(in.cols(), [&](int c, auto lanes) MOONLET_LAMBDA {
    Vec even = accumulate ? lanes.load(out + c) : splat(0);
    Vec odd = splat(0);
    int r = 0;
    for (; r + 1 < in.rows(); r += 2) {
      even = even + lanes.load(in.row(r) + c);
      odd = odd + lanes.load(in.row(r + 1) + c);
    }
    if (r < in.rows()) even = even + lanes.load(in.row(r) + c);
    lanes.store(even + odd, out + c);
  });
}

void blend(std::span<const float> values, float weight, std::span<float> average) {
  for_each_run(values.size(), [&](size_t first, int count) MOONLET_LAMBDA {
    const Matrix old(&average[first], 1, count);
    combine({&values[first], 1, count}, old, old,
            [weight](Vec x, Vec y) MOONLET_LAMBDA { return mul_add(x - y, splat(weight), y); });
  });
}

/// The sum of (factor × value)², as a `Total` across runs.
Total sum_of_scaled_squares(std::span<const float> values, float factor) {
  Total total = 0;
  for_each_run(values.size(), [&](size_t first, int count) MOONLET_LAMBDA {
    const auto add_square = [&](Vec& to, Vec value) MOONLET_LAMBDA {
      const Vec x = value * splat(factor);
      to = mul_add(x, x, to);
    };
    const float* from = &values[first];
    Vec sum = splat(0);
    if constexpr (kLanes > 1) {  // Four sums, so that no addition waits for the one before.
      Vec sums[] = {sum, sum, sum, sum};
      for (; count >= 4 * kLanes; count -= 4 * kLanes) {
        MOONLET_UNROLL
        for (int i = 0; i < 4; ++i, from += kLanes) add_square(sums[i], AllLanes::load(from));
      }
      sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for_each_vector(
        count, [&](int c, auto lanes) MOONLET_LAMBDA { add_square(sum, lanes.load(from + c)); });
    total += first_lane(sum_of_lanes(sum));
  });
  return total;
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(copy);
MOONLET_EXPORT(add);
MOONLET_EXPORT(multiply);
MOONLET_EXPORT(scale);
MOONLET_EXPORT(sum_columns);
MOONLET_EXPORT(blend);
MOONLET_EXPORT(sum_of_scaled_squares);

void copy(const ConstMatrix& in, const Matrix& out) { MOONLET_DISPATCH(copy)(in, out); }

void add(const ConstMatrix& a, const ConstMatrix& b, const Matrix& out) {
  MOONLET_DISPATCH(add)(a, b, out);
}

void multiply(const ConstMatrix& a, const ConstMatrix& b, const Matrix& out) {
  MOONLET_DISPATCH(multiply)(a, b, out);
}

void scale(const ConstMatrix& in, float factor, const Matrix& out) {
  MOONLET_DISPATCH(scale)(in, factor, out);
}

void sum_columns(const ConstMatrix& in, float* out, bool accumulate) {
  MOONLET_DISPATCH(sum_columns)(in, out, accumulate);
}

void blend(std::span<const float> values, float weight, std::span<float> average) {
  MOONLET_DISPATCH(blend)(values, weight, average);
}

Total sum_of_squares(std::span<const float> values) {
  return MOONLET_DISPATCH(sum_of_scaled_squares)(values, 1);
}

// Zero times anything finite is zero, and times anything else is NaN.
bool all_finite(std::span<const float> values) {
  return MOONLET_DISPATCH(sum_of_scaled_squares)(values, 0) == 0;
}

}  // namespace moonlet::kernels
#endif

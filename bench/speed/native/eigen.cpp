// Eigen on one row, with the layer sizes SIZES fixed at compile time.
#define EIGEN_STACK_ALLOCATION_LIMIT 0  // no limit on the size of a fixed matrix

#include <Eigen/Core>
#include <memory>

#include "harness.hpp"

namespace {

enum class Product { kColumns, kRows, kLazy };

template <Product kProduct, int kIn, int kOut, int... kRest>
struct Network;

template <Product kProduct, int... kSizes>
struct Tail {
  using Type = Network<kProduct, kSizes...>;
};
template <Product kProduct, int kLast>
struct Tail<kProduct, kLast> {
  using Type = const float*;  // no layer follows
};

template <Product kProduct, int kIn, int kOut, int... kRest>
struct Network {
  explicit Network(const float* parameters)
      : weights(Eigen::Map<const Eigen::Matrix<float, kOut, kIn>>(parameters)),
        bias(parameters + kIn * kOut),
        tail(parameters + (kIn + 1) * kOut) {}

  template <class Input>
  EIGEN_ALWAYS_INLINE void operator()(const Input& in, float* out) const {
    Eigen::Vector<float, kOut> sums = bias;
    if constexpr (kProduct == Product::kLazy) {
      sums.noalias() += weights.lazyProduct(in);
    } else {
      sums.noalias() += weights * in;
    }
    if constexpr (sizeof...(kRest) > 0) {
      tail(sums.cwiseMax(0.0f).eval(), out);
    } else {
      Eigen::Vector<float, kOut>::Map(out) = sums;
    }
  }

  Eigen::Matrix<float, kOut, kIn, kProduct == Product::kRows ? Eigen::RowMajor : Eigen::ColMajor>
      weights;
  Eigen::Vector<float, kOut> bias;
  typename Tail<kProduct, kOut, kRest...>::Type tail;
};

template <Product kProduct, int kIn, int... kRest>
void time_network(const bench::Trial& trial) {
  const auto parameters = trial.read("parameters");
  const auto network = std::make_unique<Network<kProduct, kIn, kRest...>>(parameters.data());
  bench::time_inference(trial, [&layers = *network](auto in, auto out) {
    layers(Eigen::Vector<float, kIn>::MapAligned(in.data()), out.data());
  });
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const bench::Trial trial(arguments);
  if (trial.variant.starts_with("columns")) time_network<Product::kColumns, SIZES>(trial);
  if (trial.variant.starts_with("rows")) time_network<Product::kRows, SIZES>(trial);
  if (trial.variant.starts_with("lazy")) time_network<Product::kLazy, SIZES>(trial);
}

// Plain C loops on one row, with the layer sizes SIZES fixed at compile time.
#include "harness.hpp"

namespace {

// A short inner loop that GCC unrolls may not be vectorised; `kRolled` prevents that.
template <bool kRolled, int kIn, int kOut, int... kRest>
inline void forward(const float* __restrict weights, const float* __restrict in,
                    float* __restrict out) {
  const float* bias = weights + kIn * kOut;
  float sums[kOut];
  for (int o = 0; o < kOut; ++o) sums[o] = bias[o];
  for (int i = 0; i < kIn; ++i) {
    if constexpr (kRolled) {
#pragma GCC unroll 1
      for (int o = 0; o < kOut; ++o) sums[o] += in[i] * weights[i * kOut + o];
    } else {
      for (int o = 0; o < kOut; ++o) sums[o] += in[i] * weights[i * kOut + o];
    }
  }
  if constexpr (sizeof...(kRest) > 0) {
    for (int o = 0; o < kOut; ++o) sums[o] = sums[o] > 0 ? sums[o] : 0;
    forward<kRolled, kOut, kRest...>(bias + kOut, sums, out);
  } else {
    for (int o = 0; o < kOut; ++o) out[o] = sums[o];
  }
}

template <bool kRolled>
void time_network(const bench::Trial& trial) {
  const auto parameters = trial.read("parameters");
  bench::time_inference(trial, [weights = parameters.data()](auto in, auto out) {
    forward<kRolled, SIZES>(weights, in.data(), out.data());
  });
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const bench::Trial trial(arguments);
  trial.variant.starts_with("rolled") ? time_network<true>(trial) : time_network<false>(trial);
}

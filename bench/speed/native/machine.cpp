// The machine's limits. `machine THREADS` prints the peak FLOP/s of fused multiply-adds;
// `machine THREADS int8|bfloat16` prints that of the type's dot product, if the CPU has one;
// `machine THREADS BYTES` prints the bytes read per second when each thread has that many.
#include <barrier>
#include <thread>

#include "harness.hpp"

namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kChains = 24;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32, kChains = 12;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kChains = 24;
#else
constexpr int kVectorBytes = 16, kChains = 12;
#endif
using Vector = float __attribute__((vector_size(kVectorBytes)));

/// Makes the compiler hold `value` in a register, and forget what it knows of it.
inline void keep(Vector& value) {
#if defined(__aarch64__)
  asm volatile("" : "+w"(value));
#else
  asm volatile("" : "+v"(value));
#endif
}

// Each adds to `sum`, and returns the products in a lane.
int add_floats(Vector& sum, Vector factor) {
  sum = sum * factor + factor;
  return 1;
}

int add_bfloat16(Vector& sum, Vector factor) {
#if defined(__AVX512BF16__)
  asm("vdpbf16ps %1, %1, %0" : "+v"(sum) : "v"(factor));
#elif defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
  asm("bfdot %0.4s, %1.8h, %1.8h" : "+w"(sum) : "w"(factor));
#else
  return add_floats(sum, factor);
#endif
  return 2;
}

int add_int8(Vector& sum, Vector factor) {
#if defined(__AVX512VNNI__)
  asm("vpdpbusd %1, %1, %0" : "+v"(sum) : "v"(factor));
#elif defined(__AVXVNNI__) && !defined(__AVX512F__)
  asm("%{vex%} vpdpbusd %1, %1, %0" : "+x"(sum) : "x"(factor));
#elif defined(__ARM_FEATURE_DOTPROD)
  asm("sdot %0.4s, %1.16b, %1.16b" : "+w"(sum) : "w"(factor));
#else
  return add_floats(sum, factor);
#endif
  return 4;
}

template <auto kAdd>
double multiply_and_add() {
  int products = 0;
  constexpr int kRounds = 500'000;
  Vector sums[kChains] = {}, factor = Vector{} + 0.5f;
  keep(factor);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 24
    for (Vector& sum : sums) {
      products = kAdd(sum, factor);
      keep(sum);
    }
  }
  return 2.0 * products * kRounds * kChains * kVectorBytes / sizeof(float);
}

double read(const bench::Array<float>& values) {
  constexpr std::size_t kUnroll = 8;
  const auto* vectors = reinterpret_cast<const volatile Vector*>(values.data());
  const std::size_t count = values.size() * sizeof(float) / kVectorBytes / kUnroll * kUnroll;
  const std::size_t passes = 1 + 200'000'000 / (count * kVectorBytes);
  for (std::size_t pass = 0; pass < passes; ++pass) {
    for (std::size_t i = 0; i < count; i += kUnroll) {
#pragma GCC unroll 8
      for (std::size_t j = 0; j < kUnroll; ++j) {
        Vector value = vectors[i + j];
        keep(value);
      }
    }
  }
  return double(passes * count * kVectorBytes);
}

}  // namespace

int main(int count, char** arguments) {
  using Clock = std::chrono::steady_clock;
  const int threads = std::stoi(arguments[1]);
  const std::string what = count > 2 ? arguments[2] : "";
  const std::size_t bytes = std::strtoul(what.c_str(), nullptr, 10);
  const auto arithmetic = what == "int8"       ? multiply_and_add<add_int8>
                          : what == "bfloat16" ? multiply_and_add<add_bfloat16>
                                               : multiply_and_add<add_floats>;
  std::barrier together(threads);
  double best = 0;
  const auto work = [&](bool times) {
    const bench::Array<float> values(bytes / sizeof(float), 1.0f);
    for (int sample = 0; sample < 20; ++sample) {
      together.arrive_and_wait();
      const auto start = Clock::now();
      together.arrive_and_wait();  // no thread starts before the clock does
      const double done = bytes > 0 ? read(values) : arithmetic();
      together.arrive_and_wait();
      const std::chrono::duration<double> taken = Clock::now() - start;
      if (times) best = std::max(best, done * threads / taken.count());
    }
  };
  std::vector<std::jthread> others;
  for (int thread = 1; thread < threads; ++thread) others.emplace_back(work, false);
  work(true);
  std::printf("%g\n", best);
}

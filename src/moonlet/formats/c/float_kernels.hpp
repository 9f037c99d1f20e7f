#pragma once

// The C functions that an exported float network calls, as patterns for `Source`.

#include <string_view>
#include <utility>

namespace moonlet::c {

/// The most floats by which a vector may reach past the last parameter.
inline constexpr int kOverreach = 7;

inline constexpr const char* kDense = R"(
#if defined(__GNUC__) && (defined(__SSE2__) || defined(__ARM_NEON) || defined(__wasm_simd128__) || \
                          (defined(__ARM_FEATURE_MVE) && __ARM_FEATURE_MVE & 2))
#ifdef __AVX__
#define @_LANES 8
#else
#define @_LANES 4
#endif
#define @_BLOCK 6 /* sums that stay in registers */
typedef float $_lanes __attribute__((vector_size(4 * @_LANES), aligned(4), may_alias));
@_INLINE void $_store($_lanes sum, int relu, int count, float* y) {
  const $_lanes zero = {0.0f};
  int k;
  if (relu) sum = ($_lanes)((__typeof__(sum > zero))sum & (sum > zero));
  if (count >= @_LANES) {
    *($_lanes*)y = sum;
  } else {
    @_UNROLL for (k = 0; k < count; ++k) y[k] = sum[k];
  }
}
#else
#define @_LANES 1
#define @_BLOCK 16
typedef float $_lanes;
@_INLINE void $_store(float sum, int relu, int count, float* y) {
  $_pun pun; /* The sign bit is cheaper to test than the float. */
  pun.value = sum;
  if (relu) pun.bits &= (pun.bits >> 31) - 1;
  *y = pun.value;
  (void)count;
}
#endif

/* Sets "count" neighbouring outputs. The bias is the row after the weights. */
@_INLINE void $_dense_block(const float* w, const float* x, int inputs, int outputs, int count,
                            int relu, float* y) {
  const $_lanes zero = {0.0f};
  const int vectors = (count + @_LANES - 1) / @_LANES;
  /* A few vectors would each wait for their last sum, so inputs take turns at separate sums. */
  const int turns = @_LANES > 1 && vectors <= 2 && inputs > 4 ? 4 / vectors : 1;
  const float* bias = w + (long)inputs * outputs;
  $_lanes sums[@_BLOCK];
  int i, t, v;
  @_UNROLL for (v = 0; v < @_BLOCK; ++v) {
    sums[v] = v < vectors ? *(const $_lanes*)(bias + v * @_LANES) : zero;
  }
  @_UNROLL_INPUTS for (i = 0; i < inputs; i += turns) {
    @_UNROLL for (t = 0; t < turns; ++t) {
      if (inputs % turns != 0 && i + t == inputs) break;
      @_UNROLL for (v = 0; v < vectors; ++v) {
        sums[t * vectors + v] += x[i + t] * *(const $_lanes*)(w + v * @_LANES);
      }
      w += outputs;
    }
  }
  @_UNROLL for (v = 0; v < vectors; ++v) {
    if (turns > 1) sums[v] += sums[vectors + v];
    if (turns > 2) sums[v] += sums[2] + sums[3];
    $_store(sums[v], relu, count - v * @_LANES, y + v * @_LANES);
  }
}

@_INLINE void $_dense(const float* w, const float* x, int inputs, int outputs, int relu, float* y) {
  const int block = @_BLOCK * @_LANES, rest = outputs % block;
  int j;
  for (j = 0; j < outputs - rest; j += block) {
    $_dense_block(w + j, x, inputs, outputs, block, relu, y + j);
  }
  if (rest > 0) $_dense_block(w + j, x, inputs, outputs, rest, relu, y + j);
})";

/// Each element-wise activation of `x`, by its name in `kActivationNames`.
inline constexpr std::pair<std::string_view, const char*> kActivationFormulas[] = {
    {"relu", "x > 0.0f ? x : 0.0f"},
    {"leaky_relu", "x > 0.0f ? x : 0.01f * x"},
    {"sigmoid", "1.0f / (1.0f + $_power(-x))"},
    {"tanh", "tanhf(x)"},
    {"gelu", "0.5f * x * erfcf(-0.70710677f * x)"},
    {"gelu_tanh", "x / (1.0f + $_power(-1.5957692f * x * (1.0f + 0.044715f * x * x)))"},
    {"silu", "x / (1.0f + $_power(-x))"},
    {"elu", "x > 0.0f ? x : expm1f(x)"},
    {"softplus", "(x > 0.0f ? x : 0.0f) + log1pf(expf(-fabsf(x)))"},
    {"exp", "$_power(x)"},
    {"cos", "cosf(x)"},
    {"soft_clip", "x / sqrtf(1.0f + x * x * (1.0f / 9.0f))"},
};

inline constexpr const char* kPower = R"(
@_INLINE float $_power(float x) { return expf(x > 88.0f ? 88.0f : x); })";

inline constexpr const char* kSoftmax = R"(
@_INLINE void $_softmax(const float* x, int count, float* y) {
  float largest = x[0], total = 0.0f;
  int i;
  for (i = 1; i < count; ++i) largest = x[i] > largest ? x[i] : largest;
  for (i = 0; i < count; ++i) {
    y[i] = x[i] >= largest ? 1.0f : expf(x[i] - largest);
    total += y[i];
  }
  for (i = 0; i < count; ++i) y[i] /= total;
})";

inline constexpr const char* kAffine = R"(
/* The shifts follow the scales. */
@_FUNCTION void $_affine(const float* scales, const float* x, int count, float* y) {
  int i;
  for (i = 0; i < count; ++i) y[i] = x[i] * scales[i] + scales[count + i];
})";

inline constexpr const char* kNorm = R"(
@_FUNCTION void $_norm(const float* x, int count, int centers, float epsilon, float* y) {
  float mean = 0.0f, squares = 0.0f, scale;
  int i;
  for (i = 0; centers && i < count; ++i) mean += x[i];
  mean /= (float)count;
  for (i = 0; i < count; ++i) squares += (x[i] - mean) * (x[i] - mean);
  scale = 1.0f / sqrtf(squares / (float)count + epsilon);
  for (i = 0; i < count; ++i) y[i] = (x[i] - mean) * scale;
})";

inline constexpr const char* kGather = R"(
@_FUNCTION void $_gather(const int* columns, const float* x, int count, float* y) {
  int i;
  for (i = 0; i < count; ++i) y[i] = x[columns[i]];
})";

inline constexpr const char* kLookup = R"(
@_FUNCTION void $_lookup(const float* table, long rows, float x, int count, float* y) {
  const int known = x >= 0.0f && x < (float)rows && !((float)(long)x < x);
  int i;
  for (i = 0; i < count; ++i) y[i] = known ? table[(long)x * count + i] : 0.0f;
})";

inline constexpr const char* kAdd = R"(
@_FUNCTION void $_add(const float* a, const float* b, int count, float* y) {
  int i;
  for (i = 0; i < count; ++i) y[i] = a[i] + b[i];
})";

inline constexpr const char* kMultiply = R"(
@_FUNCTION void $_multiply(const float* a, const float* b, int count, float* y) {
  int i;
  for (i = 0; i < count; ++i) y[i] = a[i] * b[i];
})";

inline constexpr const char* kCopy = R"(
@_FUNCTION void $_copy(const float* x, long count, float* y) {
  long i;
  for (i = 0; i < count; ++i) y[i] = x[i];
})";

}  // namespace moonlet::c

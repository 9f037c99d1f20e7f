#pragma once

// The C functions that an exported float network calls, as patterns for `Source`.

#include <string_view>
#include <utility>

namespace moonlet::c {

/// The most floats by which a vector may reach past the last parameter.
inline constexpr int kOverreach = 15;

inline constexpr const char* kDense = R"(
#if defined(__GNUC__) && (defined(__SSE2__) || defined(__ARM_NEON) || defined(__wasm_simd128__) || \
                          (defined(__ARM_FEATURE_MVE) && __ARM_FEATURE_MVE & 2))
#if defined(__AVX512F__) && __GNUC__ >= 12 && !defined(__clang__)
#define @_LANES 16
#elif defined(__AVX__)
#define @_LANES 8
#else
#define @_LANES 4
#endif
#define @_BLOCK 6 /* sums that stay in registers */
typedef float $_lanes __attribute__((vector_size(4 * @_LANES), aligned(4), may_alias));
typedef __INT32_TYPE__ $_integers __attribute__((vector_size(4 * @_LANES)));
@_INLINE void $_store($_lanes sum, int relu, int count, float* y) {
  if (relu) sum = ($_lanes)(($_integers)sum & ~(($_integers)sum >> 31));
  if (count >= @_LANES) {
    *($_lanes*)y = sum;
  } else {
    __builtin_memcpy(y, &sum, sizeof *y * ((unsigned)count % @_LANES));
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
@_INLINE void $_dense_block(const float* w, const float* x, int inputs, int outputs,
                            int count, int relu, float* y) {
  const $_lanes zero = {0.0f};
  const int vectors = (count + @_LANES - 1) / @_LANES;
  /* A few vectors would each wait for their last sum, so inputs take turns at separate sums. */
  const int turns = @_LANES > 1 && vectors <= 2 && inputs > 4 ? 4 / vectors : 1;
  const float* bias = w + (long)inputs * outputs;
  $_lanes sums[@_BLOCK];
  int i, t, v;
#if @_LANES == 8
  if (inputs > 8) __asm__("" : "+r"(x)); /* Broadcasts are quicker from memory than from lanes. */
#endif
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

#if @_LANES == 16
/* With at most 8 outputs, one vector holds the weights of several inputs. */
@_INLINE void $_dense_narrow(const float* w, const float* x, int inputs, int outputs,
                             int relu, float* y) {
  typedef float eight __attribute__((vector_size(32), aligned(4), may_alias));
  const $_integers lane = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const $_lanes zero = {0.0f}, bias = *(const $_lanes*)(w + (long)inputs * outputs);
  const int rows = outputs > 4 ? 2 : outputs > 2 ? 4 : 8;
  $_lanes sums[2];
  int i, k;
  sums[0] = ($_lanes)(($_integers)bias & (lane < outputs));
  sums[1] = -zero;
  @_UNROLL_INPUTS for (i = 0; i < inputs; i += 8) {
    const eight part = *(const eight*)(x + i);
    const $_lanes wide = __builtin_shufflevector(part, part, 0, 1, 2, 3, 4, 5, 6, 7, -1, -1,
                                                 -1, -1, -1, -1, -1, -1);
    @_UNROLL for (k = 0; k < 8; k += rows, w += rows * outputs) {
      sums[k / rows % 2] +=
          __builtin_shuffle(wide, (lane / outputs + k) & 7) * *(const $_lanes*)w;
    }
  }
  sums[0] += sums[1];
  @_UNROLL for (k = rows / 2; k > 0; k /= 2) {
    sums[0] += __builtin_shuffle(sums[0], lane + k * outputs);
  }
  $_store(sums[0], relu, outputs, y);
}
#endif

@_INLINE void $_dense(const float* w, const float* x, int inputs, int outputs, int relu,
                      float* y) {
  const int block = @_BLOCK * @_LANES, rest = outputs % block;
  int j;
#if @_LANES == 16
  if (outputs <= 8 && inputs % 8 == 0) {
    $_dense_narrow(w, x, inputs, outputs, relu, y);
    return;
  }
#endif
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
    {"softplus", "(x > 0.0f ? x : 0.0f) + log1pf($_power(-fabsf(x)))"},
    {"exp", "$_power(x)"},
    {"cos", "cosf(x)"},
    {"soft_clip", "x / sqrtf(1.0f + x * x * (1.0f / 9.0f))"},
};

inline constexpr const char* kPower = R"(
/* e^x = 2^n * e^rest, held within a float's range. It takes half the instructions of expf. */
@_INLINE float $_power(float x) {
  $_pun two_to_n;
  float n, rest, series;
  if ($_bits(x) << 1 > $_bits(87.0f) << 1) {
    if ($_is_gap(x)) return x;
    x = x < 0.0f ? -87.0f : x < 88.0f ? x : 88.0f;
  }
  two_to_n.bits = ($_word)(int)(x * 1.442695f + 127.5f);
  n = (float)((int)two_to_n.bits - 127);
  two_to_n.bits <<= 23;
  rest = (x - n * 0.69314575f) - n * 1.4286068e-06f;
  series = 0.041666668f + rest * (0.008333334f + rest * 0.0013888889f);
  series = 1.0f + rest * (0.5f + rest * (0.16666667f + rest * series));
  return (1.0f + rest * series) * two_to_n.value;
})";

inline constexpr const char* kSoftmax = R"(
@_INLINE void $_softmax(const float* x, int count, float* y) {
  float largest = x[0], total = 0.0f;
  int i;
  @_UNROLL_INPUTS for (i = 1; i < count; ++i) largest = x[i] > largest ? x[i] : largest;
  @_UNROLL_INPUTS for (i = 0; i < count; ++i) total += y[i] = $_power(x[i] - largest);
  @_UNROLL_INPUTS for (i = 0; i < count; ++i) y[i] /= total;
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

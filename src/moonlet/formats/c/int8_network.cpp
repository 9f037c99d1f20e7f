#include "moonlet/formats/c/int8_network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "moonlet/base/rounding.hpp"

namespace moonlet::c {
namespace {

/// A tile is this many outputs by this many inputs.
constexpr int kTile = 4;

constexpr const char* kDense = R"(
/* Weights come in tiles of four outputs by four inputs. The inputs are in the order 0, 2, 1, 3, in
   which Arm's SXTB16 unpacks them. Each output has a bias and a multiplier. */
@_INLINE int16_t $_rescale(int32_t sum, int32_t multiplier, int32_t lowest) {
  const int32_t y = (int32_t)(((int64_t)sum * multiplier) >> 32);
  return (int16_t)(y < lowest ? lowest : y > 32767 ? 32767 : y);
}

@_INLINE void $_dense(const int8_t* w, const int32_t* terms, const int16_t* in, int inputs,
                      int outputs, int32_t lowest, int16_t* y) {
  const int16_t* const in_end = in + inputs;
  const int16_t* const y_end = y + outputs;
  for (; y != y_end; y += 4, terms += 8) {
    const int16_t* x = in;
    int32_t a = terms[0], b = terms[2], c = terms[4], d = terms[6];
#if defined(__GNUC__) && defined(__ARM_FEATURE_DSP) && defined(__thumb2__) && !defined(__ARMEB__)
    int32_t x01, x23, four, two;
    __asm__("1: ldrd %[x01], %[x23], [%[x]], #8\n"
`            "cmp %[x], %[end]\n"
            "bne 1b"
            : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [w] "+&r"(w), [x] "+&r"(x),
              [x01] "=&r"(x01), [x23] "=&r"(x23), [four] "=&r"(four), [two] "=&r"(two)
            : [end] "r"(in_end)
            : "cc", "memory");
#else
    for (; x != in_end; x += 4, w += 16) {
      const int32_t x0 = x[0], x1 = x[1], x2 = x[2], x3 = x[3];
      a += w[0] * x0 + w[2] * x1 + w[1] * x2 + w[3] * x3;
      b += w[4] * x0 + w[6] * x1 + w[5] * x2 + w[7] * x3;
      c += w[8] * x0 + w[10] * x1 + w[9] * x2 + w[11] * x3;
      d += w[12] * x0 + w[14] * x1 + w[13] * x2 + w[15] * x3;
    }
#endif
    y[0] = $_rescale(a, terms[1], lowest);
    y[1] = $_rescale(b, terms[3], lowest);
    y[2] = $_rescale(c, terms[5], lowest);
    y[3] = $_rescale(d, terms[7], lowest);
  }
})";

/// One output's part of a tile.
constexpr const char* kDspRow = R"(            "ldr %[four], [%[w]], #4\n"
            "sxtb16 %[two], %[four]\n"
            "sxtb16 %[four], %[four], ror #8\n"
            "smlad %[{0}], %[two], %[x01], %[{0}]\n"
            "smlad %[{0}], %[four], %[x23], %[{0}]\n"
)";

constexpr const char* kInterpolate = R"(
@_FUNCTION void $_interpolate(const int16_t* table, int count, int16_t* y) {
  int i;
  for (i = 0; i < count; ++i) {
    const int32_t position = (int32_t)y[i] + 32768;
    const int16_t* pair = table + (position >> 8);
    y[i] = (int16_t)(pair[0] + ((((int32_t)pair[1] - pair[0]) * (position & 255) + 128) >> 8));
  }
})";

constexpr const char* kFloatEnds = R"(
@_FUNCTION void $_quantize(const float features[@_FEATURES], int8_t in[@_FEATURES]) {
  int i;
  for (i = 0; i < @_FEATURES; ++i) {
    const float steps = (features[i] - $_input_offsets[i]) / $_input_scales[i];
    in[i] = (int8_t)(steps < -128.0f ? -128 : steps > 127.0f ? 127 : (int)(steps + 128.5f) - 128);
  }
}

@_FUNCTION void $_network(const float features[@_FEATURES], float raw[@_OUTPUTS]) {
  int8_t in[@_FEATURES], out[@_OUTPUTS];
  int j;
  $_quantize(features, in);
  $_predict_int8(in, out);
  for (j = 0; j < @_OUTPUTS; ++j) {
    raw[j] = $_output_offsets[j] + $_output_scales[j] * (float)out[j];
  }
})";

std::vector<std::int8_t> tiled_weights(const int8::IntegerLayer& layer) {
  std::vector<std::int8_t> tiles;
  for (int output = 0; output < layer.outputs; output += kTile) {
    for (int input = 0; input < layer.inputs; input += kTile) {
      for (int j = output; j < output + kTile; ++j) {
        for (const int i : {input, input + 2, input + 1, input + 3}) {
          const bool exists = j < layer.outputs && i < layer.inputs;
          tiles.push_back(exists ? layer.weights[std::size_t{1} * j * layer.inputs + i] : 0);
        }
      }
    }
  }
  return tiles;
}

void write_constants(Source& source, const int8::IntegerLayer& layer, std::size_t number) {
  source.line("\n/* Layer `: ` to `, `. */", number, layer.inputs, layer.outputs,
              name_of(layer.activation));
  source.array(fmt::format("@_ALIGNED int8_t $_weights_{}", number), tiled_weights(layer));
  std::vector<std::int32_t> terms;
  for (int j = 0; j < layer.outputs; ++j) {
    terms.insert(terms.end(), {layer.biases[j], layer.multipliers[j]});
  }
  terms.resize(round_up<std::size_t>(terms.size(), std::size_t{2} * kTile));
  source.array(fmt::format("int32_t $_terms_{}", number), terms);
  if (!layer.table.empty()) source.array(fmt::format("int16_t $_table_{}", number), layer.table);
}

void write_narrowing(Source& source, const int8::IntegerNetwork& network, const char* last) {
  if (!network.gives_logits) {
    return source.line(R"(  for (i = 0; i < @_OUTPUTS; ++i) {
    const int value = `[i];
    out[i] = (int8_t)(value < -128 ? -128 : value > 127 ? 127 : value);
  })",
                       last);
  }
  source.line(R"(  for (i = 0; i < @_OUTPUTS; ++i) largest = `[i] > largest ? `[i] : largest;
  for (i = 0; i < @_OUTPUTS; ++i) {
    const int32_t behind = largest - `[i], steps = (behind + `) >> `;
    out[i] = (int8_t)(steps > 255 ? -128 : steps > 0 ? 127 - steps : behind > 0 ? 126 : 127);
  })",
              last, last, last, (1 << network.logit_shift) / 2, network.logit_shift);
}

/// Returns the bytes of its arrays.
std::size_t write_predict(Source& source, const int8::IntegerNetwork& network) {
  const int features = network.layers.front().inputs;
  // Layers go back and forth between two arrays.
  const std::array names = {"even", "odd"};
  std::array sizes = {round_up(features, kTile), 0};
  for (std::size_t n = 1; n <= network.layers.size(); ++n) {
    sizes[n % 2] = std::max(sizes[n % 2], round_up(network.layers[n - 1].outputs, kTile));
  }
  source.line(R"(
@_FUNCTION void $_predict_int8(const int8_t in[@_FEATURES], int8_t out[@_OUTPUTS]) {
  @_ALIGNED int16_t even[`];
  @_ALIGNED int16_t odd[`];`
  int i;
  @_UNROLL_INPUTS for (i = 0; i < @_FEATURES; ++i) even[i] = (int16_t)(in[i] * `);)",
              sizes[0], sizes[1], network.gives_logits ? "\n  int32_t largest = -32768;" : "",
              int8::kInputGain);
  for (int i = features; i % kTile != 0; ++i) source.line("  even[`] = 0;", i);
  for (std::size_t n = 1; n <= network.layers.size(); ++n) {
    const int8::IntegerLayer& layer = network.layers[n - 1];
    source.line("  $_dense($_weights_`, $_terms_`, `, `, `, `, `);", n, n, names[1 - n % 2],
                round_up(layer.inputs, kTile), round_up(layer.outputs, kTile), layer.lowest(),
                names[n % 2]);
    if (layer.table.empty()) continue;
    source.line("  $_interpolate($_table_`, `, `);", n, layer.outputs, names[n % 2]);
  }
  write_narrowing(source, network, names[network.layers.size() % 2]);
  source.line("}");
  return (sizes[0] + sizes[1]) * sizeof(std::int16_t);
}

}  // namespace

std::size_t write_int8_network(Source& source, const int8::IntegerNetwork& network) {
  source.line(R"(
/* What the integers of $_predict_int8 stand for: offset + scale * integer. */)");
  source.array("float $_input_scales", network.input.scales);
  source.array("float $_input_offsets", network.input.offsets);
  source.array("float $_output_scales", network.output.scales);
  source.array("float $_output_offsets", network.output.offsets);
  for (std::size_t n = 0; n < network.layers.size(); ++n) {
    write_constants(source, network.layers[n], n + 1);
  }
  std::string rows;
  for (const char* sum : {"a", "b", "c", "d"}) rows += fmt::format(fmt::runtime(kDspRow), sum);
  source.line(kDense, rows);
  for (const int8::IntegerLayer& layer : network.layers) {
    if (!layer.table.empty()) source.define(kInterpolate);
  }
  const std::size_t bytes = write_predict(source, network);
  source.line(kFloatEnds);
  return bytes + network.input.scales.size() + network.output.scales.size();
}

}  // namespace moonlet::c

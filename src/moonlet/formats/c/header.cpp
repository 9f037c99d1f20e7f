#include "moonlet/formats/c/header.hpp"

#include "moonlet/formats/c/columns.hpp"
#include "moonlet/formats/c/float_network.hpp"
#include "moonlet/formats/c/int8_network.hpp"
#include "moonlet/formats/c/outputs.hpp"
#include "moonlet/formats/c/self_test.hpp"
#include "moonlet/formats/int8/quantize.hpp"

namespace moonlet::c {
namespace {

constexpr const char* kCompilerHints = R"(
#ifdef __GNUC__
#define @_CONST __attribute__((unused)) static const
#define @_FUNCTION __attribute__((unused)) static
#define @_INLINE __attribute__((unused, always_inline)) static inline
#define @_USUALLY(condition) __builtin_expect(condition, 1)
#ifdef __AVX__
#define @_ALIGNED __attribute__((aligned(64)))
#else
#define @_ALIGNED __attribute__((aligned(4)))
#endif
#else
#define @_CONST static const
#define @_FUNCTION static inline
#define @_INLINE static inline
#define @_USUALLY(condition) (condition)
#define @_ALIGNED
#endif

/* Unrolling pays only where a multiplication is an instruction, and not a call. */
#if !defined(__GNUC__) || __GNUC__ < 8 || !defined(__OPTIMIZE__) || defined(__SOFTFP__) || \
    defined(__AVR__) || (defined(__riscv) && !defined(__riscv_flen))
#define @_UNROLL
#define @_UNROLL_INPUTS
#else
#define @_UNROLL _Pragma("GCC unroll 16")
#if defined(__OPTIMIZE_SIZE__)
#define @_UNROLL_INPUTS
#else
#define @_UNROLL_INPUTS _Pragma("GCC unroll 4")
#endif
#endif)";

constexpr const char* kBits = R"(
#ifdef __UINT32_TYPE__
typedef __UINT32_TYPE__ $_word;
#else
typedef unsigned int $_word;
#endif
typedef union {
  float value;
  $_word bits;
} $_pun;

@_INLINE $_word $_bits(float x) {
  $_pun pun;
  pun.value = x;
  return pun.bits;
})";

constexpr const char* kPredict = R"(
@_FUNCTION void $_predict(const float in[@_INPUTS], float out[@_OUTPUTS]) {
  float features[@_FEATURES], raw[@_OUTPUTS];
  $_encode(in, features);
  $_network(features, raw);
  $_decode(raw, out);
})";

void write_opening(Source& source, const Model& model, bool in_integers) {
  source.line(R"(/* A model exported by moonlet `, for C99 and C++. It needs no heap, and any
   number of threads may use it.

   void $_predict(const float in[@_INPUTS], float out[@_OUTPUTS]);
       Takes raw columns. Gives ` for each of $_labels.)",
              MOONLET_VERSION,
              !model.decoder().gives_probabilities() ? "a value" : "a probability");
  if (model.decoder().has_classes()) {
    source.line(R"(   int $_classify(const float in[@_INPUTS]);
       Gives an index into $_labels.)");
  }
  if (in_integers) {
    source.line(R"(   void $_predict_int8(const int8_t in[@_FEATURES], int8_t out[@_OUTPUTS]);
       The network inside them, in integers alone.`
       $_encode and then $_quantize make its input.)",
                model.decoder().has_classes() ? " The likeliest class gives 127." : "");
  }
  source.line(R"(   int $_self_test(void);
       Gives 0 if this chip and compiler get the library's answers. */

#ifndef MOONLET_@_H
#define MOONLET_@_H

#include <math.h>`

#define @_INPUTS `
#define @_OUTPUTS `
#define @_FEATURES ` /* what the network takes, once the columns are encoded */)",
              in_integers ? "\n#include <stdint.h>" : "", model.inputs(), model.outputs(),
              model.encoder().width());
}

}  // namespace

Header write_header(const Model& model, std::string_view name,
                    const int8::IntegerNetwork* integers) {
  Source source(name);
  Header header;
  write_opening(source, model, integers != nullptr);
  header.notes = write_column_names(source, model.encoder());
  source.line(kCompilerHints);
  write_labels(source, model.decoder());
  source.line(kBits);
  write_text(source, model.encoder());
  write_encode(source, model.encoder());
  if (integers) {
    header.ram_bytes = write_int8_network(source, *integers);
    write_decode(source, int8::with_network(model, *integers).decoder());
  } else {
    const Graph graph = lower(model.network().describe(), model.encoder().width());
    header.ram_bytes = write_float_network(source, graph);
    write_decode(source, model.decoder());
    if (write_mlp_shape(source, graph)) write_encode_targets(source, model.decoder());
  }
  source.line(kPredict);
  write_choice(source, model.decoder());
  header.ram_bytes += (model.encoder().width() + model.outputs()) * sizeof(float);
  header.flash_bytes = source.constant_bytes();

  write_self_test(source, model, integers);
  source.line("\n#endif");
  header.text = source.text();
  return header;
}

}  // namespace moonlet::c

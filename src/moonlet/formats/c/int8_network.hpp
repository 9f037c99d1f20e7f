#pragma once

#include <cstddef>

#include "moonlet/formats/c/source.hpp"
#include "moonlet/formats/int8/integer_network.hpp"

namespace moonlet::c {

/// Writes `NAME_predict_int8`, `NAME_quantize`, and a `NAME_network` that is made of them and gives
/// what the decoder's link takes. Returns the bytes of their arrays on the stack.
std::size_t write_int8_network(Source& source, const int8::IntegerNetwork& network);

}  // namespace moonlet::c

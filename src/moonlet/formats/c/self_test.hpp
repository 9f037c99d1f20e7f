#pragma once

#include "moonlet/formats/c/source.hpp"
#include "moonlet/formats/int8/integer_network.hpp"
#include "moonlet/model/model.hpp"

namespace moonlet::c {

/// Writes `NAME_self_test`, with a few made-up rows and the library's answers to them.
/// `integers` is null for a float header.
void write_self_test(Source& source, const Model& model, const int8::IntegerNetwork* integers);

}  // namespace moonlet::c

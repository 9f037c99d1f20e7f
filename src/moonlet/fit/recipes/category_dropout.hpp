#pragma once

#include <memory>

#include "moonlet/columns/encoder.hpp"
#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// A layer for training only, which now and then gives a category the features of a value that was
/// never seen. The network thus learns what to answer for a new shop or patient. It is null if no
/// column has enough categories to expect more.
std::unique_ptr<Layer> make_category_dropout(const Encoder& encoder);

}  // namespace moonlet

#pragma once

#include <memory>

#include "moonlet/model/model.hpp"

namespace moonlet {

/// A copy of the earlier model's network, for an encoder with more categories and a decoder with
/// more classes. A new category starts as an unseen one, and a new class as unlikely, so the
/// answers are still the earlier ones. A chain of dense layers stays one.
std::unique_ptr<Layer> grow_network(const Model& earlier, const Encoder& encoder,
                                    const Decoder& decoder);

bool has_grown(const Model& earlier, const Encoder& encoder, const Decoder& decoder);

}  // namespace moonlet

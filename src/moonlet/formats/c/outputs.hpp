#pragma once

// The C that turns a network's outputs into predictions.

#include "moonlet/formats/c/source.hpp"
#include "moonlet/tasks/decoder.hpp"

namespace moonlet::c {

/// Writes `NAME_labels`: the classes, or else the targets' names.
void write_labels(Source& source, const Decoder& decoder);

/// Writes `NAME_decode`.
void write_decode(Source& source, const Decoder& decoder);

/// Writes `NAME_encode_targets`, the inverse of `NAME_decode` for training, if there are values.
void write_encode_targets(Source& source, const Decoder& decoder);

/// Writes `NAME_choose` and `NAME_classify`, or for several labels `NAME_THRESHOLD`.
void write_choice(Source& source, const Decoder& decoder);

}  // namespace moonlet::c

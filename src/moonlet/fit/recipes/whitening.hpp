#pragma once

#include <memory>

#include "moonlet/nn/dense.hpp"

namespace moonlet {

/// A frozen layer that replaces each column with what the columns before it do not predict of it,
/// at unit variance. Small differences between similar columns, as in spectra, become plain to see.
std::unique_ptr<Dense> make_whitening(const ConstMatrix& sample);

}  // namespace moonlet

#pragma once

// Frozen linear models that a network adds to. They reach where its rows do not.

#include <memory>

#include "moonlet/fit/rows/problem.hpp"

namespace moonlet {

/// A straight line through each date. The rest of the network is
/// level beyond the dates that it saw, so this is what carries a trend on, as far as the encoder's
/// limit. It is null if there is no date, and for probabilities.
std::unique_ptr<Layer> make_trend(const Problem& problem, const RowList& rows);

/// A logistic regression on the numbers. Weight decay levels a network where a class is too rare to
/// say more, which would put a floor under the probabilities, while these logits go on falling. It
/// is null for values, and where there are few rows for each weight.
std::unique_ptr<Layer> make_linear_logits(const Problem& problem, const RowList& rows);

}  // namespace moonlet

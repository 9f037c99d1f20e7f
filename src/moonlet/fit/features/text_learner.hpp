#pragma once

#include <optional>
#include <vector>

#include "moonlet/columns/vocabulary.hpp"
#include "moonlet/fit/features/folded_targets.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet {

/// A term, or a whole text, is kept only if this many rows have it. Rarer ones teach little, and a
/// model's file should not hold what one person wrote.
inline constexpr std::size_t kFewestRowsOfText = 3;
inline constexpr int kTextComponents = 16;

struct LearntText {
  Vocabulary vocabulary;
  std::vector<float> out_of_fold;  ///< `vocabulary.width()` values for each row.
};

/// Gives each term the weights of a ridge regression on TF-IDF, and its place along the directions
/// in which the texts differ most. Gives nothing if no term has enough rows. Texts beyond
/// `most_bytes` of working memory are not learnt from.
std::optional<LearntText> learn_text(const Column& column, const FoldedTargets& targets,
                                     std::size_t most_bytes, int threads);

}  // namespace moonlet

#pragma once

// How the room of a `MemoryBound` is divided. Within a stage, the fractions add up to less than 1.

#include <cstddef>

namespace moonlet::budget {

// While files are read. The threads that parse take up to two thirds.

inline constexpr double kPackedRows = 1.0 / 6;
inline constexpr double kHeldPipe = 1.0 / 16;

// A table that is learnt from in memory.

inline constexpr double kTable = 0.6;
/// The table and its encoded rows together. Without the table, they have `1 - kNetworks`.
inline constexpr double kTableAndFeatures = 0.75;

// A table that stays on disk, until it has been shuffled.

inline constexpr double kSample = 1.0 / 4;
inline constexpr double kGathered = 1.0 / 8;
inline constexpr double kTallies = 1.0 / 8;
inline constexpr double kShuffleBuffer = 1.0 / 4;

// While networks train.

inline constexpr double kNetworks = 1.0 / 2;
inline constexpr double kEmbeddings = 1.0 / 8;
/// Held-out or validation rows, with their outputs and scores.
inline constexpr double kScoredRows = 1.0 / 6;
inline constexpr double kTrainingSample = 1.0 / 16;
inline constexpr double kWindows = 1.0 / 12;

/// Beside a row's cells or features: its target, weight, folds, group, hash and the like.
inline constexpr std::size_t kBytesPerRow = 200;
/// For each of its outputs: the truth, and the outputs of the network and of the linear baseline.
inline constexpr std::size_t kBytesPerTarget = 24;
/// For each output of a row that is judged: those of every checkpoint and style, and its rank.
inline constexpr std::size_t kBytesPerOutput = 80;
inline constexpr double kMostJudgedOutputs = 2e6;
/// While features are learnt from a row's target: for each of its columns, and more for a text.
inline constexpr std::size_t kBytesPerLearntColumn = 100;
inline constexpr std::size_t kBytesPerLearntText = 1000;
/// Beside a category's letters: a string, its allocation, and its place in a dictionary.
inline constexpr std::size_t kBytesPerText = 96;

}  // namespace moonlet::budget

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "moonlet/model/encoder.hpp"

namespace moonlet {

/// How a recipe wants its columns encoded.
struct EncodingRules {
  enum Scaling : std::uint8_t {
    STANDARD,  ///< By mean and standard deviation, unless outliers would flatten the other values.
    ROBUST,    ///< By median and quartiles.
  };
  Scaling scaling = STANDARD;
  bool clips = true;          ///< Whether values that are scaled by quartiles get the smooth clip.
  bool limits = false;        ///< Whether a value is held within a range's width of the range.
  bool marks_gaps = true;     ///< An indicator for each number column that has gaps.
  int most_categories = 256;  ///< In a column. Rarer ones share a slot.
  int index_above = 0;        ///< If above 0, a column with more categories becomes an index.
};

/// Learns an encoder from training rows, which may come a chunk at a time.
class EncoderLearner {
 public:
  /// `columns` are the inputs' positions in every chunk.
  EncoderLearner(const EncodingRules& rules, std::vector<std::size_t> columns,
                 std::size_t expected_rows, int threads);

  /// Learns from the given rows of `chunk`.
  void add(const Table& chunk, std::span<const std::uint32_t> rows);
  Encoder finish();

 private:
  struct Tally {
    ColumnEncoding column;
    std::size_t count = 0;
    double origin = 0;  ///< The first value. Sums are taken from it, to keep their precision.
    double sum = 0;
    double sum_of_squares = 0;
    std::vector<double> sample;  ///< For quartiles.
    std::unordered_map<std::string, std::size_t> category_counts;

    void add_numbers(const Column& source, std::span<const std::uint32_t> rows,
                     std::span<const std::uint32_t> sampled);
    void add_categories(const Column& source, std::span<const std::uint32_t> rows);
    void choose_scaling(const EncodingRules& rules);
    void choose_periods();
    void choose_categories(const EncodingRules& rules);
  };

  EncodingRules rules_;
  std::vector<std::size_t> columns_;
  std::vector<Tally> tallies_;
  std::uint32_t sample_every_;
  std::uint32_t rows_seen_ = 0;
  int threads_;
};

}  // namespace moonlet

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "moonlet/columns/encoder.hpp"

namespace moonlet {

class Ranks;
class StateArchive;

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
  /// `columns` are the inputs' positions in every chunk. To stay within `most_bytes`, it takes
  /// quartiles from fewer rows, and forgets the categories that are too rare to be among the most
  /// frequent.
  EncoderLearner(const EncodingRules& rules, std::vector<std::size_t> columns,
                 std::size_t expected_rows, int threads, std::size_t most_bytes = SIZE_MAX);

  /// About the most features that a column like this one could become.
  static std::size_t most_features(const EncodingRules& rules, const Column& column);

  /// Learns from the given rows of `chunk`.
  void add(const Table& chunk, std::span<const std::uint32_t> rows);
  /// Leaves every rank with what all have learnt.
  void merge(Ranks& ranks);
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
    std::size_t category_bytes = 0;
    bool has_forgotten = false;

    void add_numbers(const Column& source, std::span<const std::uint32_t> rows,
                     std::span<const std::uint32_t> sampled);
    void add_categories(const Column& source, std::span<const std::uint32_t> rows);
    void count_category(const std::string& text, std::size_t rows);
    void forget_rare_categories(std::size_t most_bytes);
    void list(StateArchive& archive);
    void merge(const Tally& other);
    void choose_scaling(const EncodingRules& rules);
    void choose_periods();
    void choose_categories(const EncodingRules& rules);
  };

  std::size_t bytes_per_category_column() const;

  EncodingRules rules_;
  std::vector<std::size_t> columns_;
  std::vector<Tally> tallies_;
  std::uint32_t sample_every_;
  std::uint32_t rows_seen_ = 0;
  int threads_;
  std::size_t most_bytes_;
};

}  // namespace moonlet

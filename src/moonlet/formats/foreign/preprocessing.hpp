#pragma once

#include <optional>
#include <vector>

#include "moonlet/columns/encoder.hpp"
#include "moonlet/formats/foreign/trace.hpp"

namespace moonlet::foreign {

/// The steps that only pick, scale, fill and one-hot encode raw columns. They become the encoder,
/// which works in double precision and which training leaves alone.
class Preprocessing {
 public:
  /// `columns` has a name and a type for each input. Only steps that lead to `output` count.
  Preprocessing(const Trace& trace, int output, std::vector<ColumnEncoding> columns);

  const Encoder& encoder() const { return encoder_; }
  bool covers(int step) const { return covered_[step]; }
  /// The gather and the affine step that turn an encoded row into a covered step's values.
  std::vector<Step> steps_to(int step) const;

 private:
  /// scale × v + shift, where v is a raw column, or 1 if that column holds a category.
  struct Feature {
    int column;
    const std::string* category = nullptr;
    double scale = 1, shift = 0;
    std::optional<double> gap = {};  ///< The raw value that stands for a gap.
  };
  Feature feature(int position, int index) const;
  void adopt(int step, std::vector<ColumnEncoding>& columns, std::vector<bool>& is_set) const;

  const Trace& trace_;
  std::vector<bool> covered_;
  Encoder encoder_;
};

}  // namespace moonlet::foreign

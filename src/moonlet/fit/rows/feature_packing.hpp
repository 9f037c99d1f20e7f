#pragma once

#include <vector>

#include "moonlet/columns/encoder.hpp"

namespace moonlet {

/// An encoded row in few bytes, and quick to restore: a one-hot category is its slot, and a pixel
/// is a byte. All else stays a float.
class FeaturePacking {
 public:
  /// `holds_bytes` says which of the encoder's columns have only whole numbers from 0 to 255.
  FeaturePacking(const Encoder& encoder, const std::vector<bool>& holds_bytes);

  int width() const { return layout_.width(); }
  std::size_t bytes() const { return bytes_; }

  void pack(const float* features, char* out) const;
  void unpack(const char* in, float* features) const;

 private:
  enum class Kind : std::uint8_t { FLOATS, BYTES, ONE_HOT };
  struct Run {
    Kind kind;
    int first;
    int count;
  };

  void add(Run run);

  FeatureLayout layout_;
  std::vector<Run> runs_;
  std::vector<float> centers_;  ///< For each number.
  std::vector<float> scales_;
  std::size_t bytes_ = 0;
};

}  // namespace moonlet

#include "moonlet/fit/rows/feature_packing.hpp"

#include <cstring>

namespace moonlet {
namespace {

using Slot = std::uint16_t;

/// A shorter run takes longer to restore than its floats take to read.
constexpr int kFewestBytes = 4;

/// A value that the encoder has limited is then still within a byte, and comes back to the nearest.
bool is_linear_on_bytes(const ColumnEncoding& column) {
  const bool has_usual_scale = column.scale == 0 || (column.scale > 1e-9 && column.scale < 1e9);
  return !column.clips && has_usual_scale && column.center >= 0 && column.center <= 255;
}

}  // namespace

FeaturePacking::FeaturePacking(const Encoder& encoder, const std::vector<bool>& holds_bytes)
    : layout_(encoder.layout()) {
  const std::vector<ColumnEncoding>& columns = encoder.columns();
  std::vector<bool> is_byte;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].is_category()) continue;
    is_byte.push_back(holds_bytes[i] && is_linear_on_bytes(columns[i]));
    centers_.push_back(static_cast<float>(columns[i].center));
    scales_.push_back(static_cast<float>(columns[i].scale));
  }
  for (int first = 0, end = 0; first < layout_.numbers; first = end) {
    while (end < layout_.numbers && is_byte[end] == is_byte[first]) ++end;
    const bool packs = is_byte[first] && end - first >= kFewestBytes;
    add({packs ? Kind::BYTES : Kind::FLOATS, first, end - first});
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const int extras = columns[i].extras();
    const bool has_slot = columns[i].is_category() && extras <= std::numeric_limits<Slot>::max();
    add({has_slot ? Kind::ONE_HOT : Kind::FLOATS, encoder.places()[i].first_extra, extras});
  }
  const int before_indices = layout_.numbers + layout_.extras;
  add({Kind::FLOATS, before_indices, width() - before_indices});
}

void FeaturePacking::add(Run run) {
  if (run.count == 0) return;
  bytes_ += run.kind == Kind::ONE_HOT ? sizeof(Slot)
            : run.kind == Kind::BYTES ? run.count
                                      : run.count * sizeof(float);
  if (run.kind == Kind::FLOATS && !runs_.empty() && runs_.back().kind == Kind::FLOATS) {
    runs_.back().count += run.count;
  } else {
    runs_.push_back(run);
  }
}

void FeaturePacking::pack(const float* features, char* out) const {
  for (const auto& [kind, first, count] : runs_) {
    const float* run = features + first;
    if (kind == Kind::FLOATS) {
      std::memcpy(out, run, count * sizeof(float));
      out += count * sizeof(float);
    } else if (kind == Kind::BYTES) {
      for (int i = first; i < first + count; ++i) {
        const float value = scales_[i] == 0 ? 0 : features[i] / scales_[i] + centers_[i];
        *out++ = static_cast<char>(static_cast<int>(value + 0.5f));  // NOLINT: never negative.
      }
    } else {
      const auto slot = static_cast<Slot>(std::find(run, run + count, 1.0f) - run);
      std::memcpy(out, &slot, sizeof slot);
      out += sizeof slot;
    }
  }
}

void FeaturePacking::unpack(const char* in, float* features) const {
  if (layout_.extras > 0)
    std::memset(features + layout_.numbers, 0, layout_.extras * sizeof(float));
  for (const auto [kind, first, count] : runs_) {
    float* __restrict run = features + first;
    if (kind == Kind::FLOATS) {
      std::memcpy(run, in, count * sizeof(float));
      in += count * sizeof(float);
    } else if (kind == Kind::BYTES) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(in);
      const float* centers = &centers_[first];
      const float* scales = &scales_[first];
      for (int i = 0; i < count; ++i)
        run[i] = (static_cast<float>(bytes[i]) - centers[i]) * scales[i];
      in += count;
    } else {
      Slot slot = 0;
      std::memcpy(&slot, in, sizeof slot);
      if (slot < count) run[slot] = 1;
      in += sizeof slot;
    }
  }
}

}  // namespace moonlet

#include "moonlet/fit/rows/feature_packing.hpp"

#include <cstring>

namespace moonlet {
namespace {

using Slot = std::uint16_t;

/// A shorter run takes longer to restore than its floats take to read.
constexpr int kFewestBytes = 4;

/// A value that the encoder has limited is then still within a byte, and comes back to the nearest.
bool is_linear_on_bytes(const op::Standardize& number) {
  const bool has_usual_scale = number.scale == 0 || (number.scale > 1e-9 && number.scale < 1e9);
  return !number.soft_clips && has_usual_scale && number.center >= 0 && number.center <= 255;
}

}  // namespace

FeaturePacking::FeaturePacking(const Encoder& encoder, const std::vector<bool>& holds_bytes)
    : layout_(encoder.layout()), centers_(layout_.numbers), scales_(layout_.numbers) {
  std::vector<bool> is_byte(layout_.numbers);
  for (const EncodingGraph::Node& node : encoder.graph().nodes()) {
    const auto* number = node.as<op::Standardize>();
    if (!number) continue;
    is_byte[node.first] =
        holds_bytes[encoder.column_of(node.inputs[0])] && is_linear_on_bytes(*number);
    centers_[node.first] = static_cast<float>(number->center);
    scales_[node.first] = static_cast<float>(number->scale);
  }
  for (int first = 0, end = 0; first < layout_.numbers; first = end) {
    while (end < layout_.numbers && is_byte[end] == is_byte[first]) ++end;
    const bool packs = is_byte[first] && end - first >= kFewestBytes;
    add({packs ? Kind::BYTES : Kind::FLOATS, first, end - first});
  }
  for (const EncodingGraph::Node& node : encoder.graph().nodes()) {
    if (node.block() != FeatureLayout::EXTRAS) continue;
    const bool has_slot = node.as<op::OneHot>() && node.width() <= std::numeric_limits<Slot>::max();
    add({has_slot ? Kind::ONE_HOT : Kind::FLOATS, node.first, node.width()});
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

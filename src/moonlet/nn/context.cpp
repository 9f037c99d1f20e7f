#include "moonlet/nn/context.hpp"

#include <cstring>

#include "moonlet/base/error.hpp"
#include "moonlet/nn/layer.hpp"

namespace moonlet {

Matrix Context::keep(const Layer* owner, int rows, int cols) {
  const size_t floats = keep_floats(rows, cols);
  check_room(floats);
  const Record record = {owner, last_record_};
  std::memcpy(kept_end_, &record, sizeof record);
  last_record_ = kept_end_;
  kept_end_ += floats;
  return {last_record_ + kRecordFloats, rows, cols, stride_for(cols)};
}

Matrix Context::recall(const Layer* owner, int rows, int cols) {
  Record record = {nullptr, last_record_};
  while (float* place = record.previous) {
    std::memcpy(&record, place, sizeof record);
    if (record.owner != owner) continue;
    record.owner = nullptr;
    std::memcpy(place, &record, sizeof record);
    return {place + kRecordFloats, rows, cols, stride_for(cols)};
  }
  fail("a %s layer's backward has no forward to match it. Call forward once before each backward.",
       owner->kind());
}

size_t Context::offset_of(const Parameter& parameter) const {
  const size_t offset = (reinterpret_cast<uintptr_t>(parameter.data()) -
                         reinterpret_cast<uintptr_t>(route_->arena.weights)) /
                        sizeof(float);
  if (offset >= route_->arena_floats && parameter.size() > 0) fail_not_adopted();
  return offset;
}

void fail_not_adopted() {
  fail("a layer is run by a network that it is not part of. Make it a child, with adopt or add.");
}

Matrix Context::gradient(const Parameter& parameter) const {
  if (!route_->gradients) {
    fail("parameter \"%s\" has no stored gradient. Declare it with the role WEIGHT.",
         parameter.name());
  }
  return {route_->gradients + offset_of(parameter), parameter.rows(), parameter.cols()};
}

kernels::Sink Context::sink(const Parameter& parameter) const {
  if (parameter.size() == 0 || !parameter.trainable()) return {};
  if (route_->fused_mode != kernels::Sink::UPDATE) {
    return {route_->fused_mode, gradient(parameter).data(), {}, {}};
  }
  return {kernels::Sink::UPDATE, nullptr, route_->arena + offset_of(parameter),
          rule_for(parameter, *route_->rule)};
}

Random Context::random(const Layer& layer) const { return random_.stream(layer.position_); }

void Context::fail_full() {
  fail(
      "the workspace is full. A layer that calls keep or scratch must count that memory in its "
      "workspace_floats.");
}

}  // namespace moonlet

#include <atomic>
#include <cstdio>
#include <deque>
#include <mutex>
#include <thread>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/product_memory.hpp"
#include "moonlet/model/model.hpp"
#include "moonlet/moonlet.h"

namespace moonlet {
namespace {

/// All the memory of one call.
class Desk {
 public:
  explicit Desk(const Model& model)
      : rows_(std::clamp((1 << 16) / (model.encoder().width() + model.outputs()), 1, 48)),
        features_(static_cast<std::size_t>(rows_) * model.encoder().width()),
        outputs_(static_cast<std::size_t>(rows_) * model.outputs()),
        workspace_(model.network(), rows_) {}

  bool try_lock() { return !is_taken_.exchange(true, std::memory_order_acquire); }
  void unlock() { is_taken_.store(false, std::memory_order_release); }

  void predict(const Model& model, const double* in, std::size_t rows, double* out) {
    const kernels::ProductMemory::Loan loan(product_memory_);
    const int width = model.encoder().width();
    for (std::size_t first = 0; first < rows; first += rows_) {
      const std::size_t count = std::min<std::size_t>(rows_, rows - first);
      const auto features = features_.span().first(count * width);
      const auto outputs = outputs_.span().first(count * model.outputs());
      // One by one, since encoding many rows takes scratch that a new thread must allocate.
      for (std::size_t row = 0; row < count; ++row) {
        model.encoder().encode(in + (first + row) * model.inputs(),
                               Matrix(features.data() + row * width, 1, width));
      }
      model.network().predict(features, outputs, workspace_);
      model.decoder().decode(Matrix(outputs.data(), static_cast<int>(count), model.outputs()),
                             out + first * model.outputs());
    }
  }

 private:
  std::atomic<bool> is_taken_ = false;
  int rows_;
  Buffer features_, outputs_;
  Workspace workspace_;
  kernels::ProductMemory product_memory_;
};

thread_local char last_error[1024];

/// No exception may reach C.
template <class Result, class Work>
Result guarded(Result failure, const Work& work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    std::snprintf(last_error, sizeof last_error, "%s", error.what());
    return failure;
  }
}

template <class Thing>
const Thing* given(const Thing* pointer, const char* name) {
  if (!pointer) fail("%s is NULL", name);
  return pointer;
}

template <class Item>
const Item& item_of(const std::vector<Item>& items, int index, const char* what) {
  if (index < 0 || index >= std::ssize(items)) {
    fail("there is no %s %d among %zu", what, index, items.size());
  }
  return items[index];
}

int column_of(const Encoder& encoder, int input) {
  if (input < 0 || input >= encoder.raw_width()) {
    fail("there is no input %d among %d", input, encoder.raw_width());
  }
  return encoder.column_of(input);
}

}  // namespace
}  // namespace moonlet

using moonlet::given;
using moonlet::guarded;

/// Memory that belonged to threads would be taken in each one's first call, so it belongs to the
/// model, and a call borrows it.
struct moonlet_model {  // NOLINT(readability-identifier-naming)
  explicit moonlet_model(moonlet::Model loaded) : model(std::move(loaded)) {
    const unsigned count = std::max(8U, 2 * std::thread::hardware_concurrency());
    for (unsigned i = 0; i < count; ++i) desks.emplace_back(model);
    // Chooses the kernels, and brings in the pages that a lone caller will use.
    std::vector<double> in(model.inputs()), out(model.outputs());
    desks.front().predict(model, in.data(), 1, out.data());
  }

  moonlet::Desk& take_desk() const {
    for (;; std::this_thread::yield()) {
      for (moonlet::Desk& desk : desks) {
        if (desk.try_lock()) return desk;
      }
    }
  }

  moonlet::Model model;
  mutable std::deque<moonlet::Desk> desks;
};

moonlet_model* moonlet_load(const char* path) {
  return guarded<moonlet_model*>(
      nullptr, [&] { return new moonlet_model(moonlet::Model::load(given(path, "path"))); });
}

moonlet_model* moonlet_load_bytes(const void* bytes, size_t size) {
  return guarded<moonlet_model*>(nullptr, [&] {
    return new moonlet_model(
        moonlet::Model::from_bytes({given(static_cast<const char*>(bytes), "bytes"), size}));
  });
}

void moonlet_free(moonlet_model* model) { delete model; }

const char* moonlet_last_error() { return moonlet::last_error; }

int moonlet_inputs(const moonlet_model* model) {
  return guarded(-1, [&] { return given(model, "model")->model.inputs(); });
}

int moonlet_outputs(const moonlet_model* model) {
  return guarded(-1, [&] { return given(model, "model")->model.outputs(); });
}

const char* moonlet_input_name(const moonlet_model* model, int input) {
  return guarded<const char*>(nullptr, [&] {
    const moonlet::Encoder& encoder = given(model, "model")->model.encoder();
    return encoder.columns()[moonlet::column_of(encoder, input)].name.c_str();
  });
}

const char* moonlet_output_name(const moonlet_model* model, int output) {
  return guarded<const char*>(nullptr, [&] {
    const moonlet::Decoder& decoder = given(model, "model")->model.decoder();
    return decoder.classes.empty()
               ? moonlet::item_of(decoder.targets, output, "output").name.c_str()
               : moonlet::item_of(decoder.classes, output, "output").c_str();
  });
}

double moonlet_category(const moonlet_model* model, int input, const char* text) {
  return guarded(-2.0, [&] {
    const moonlet::Encoder& encoder = given(model, "model")->model.encoder();
    const int column = moonlet::column_of(encoder, input);
    if (encoder.columns()[column].vocabulary)
      moonlet::fail("input %d is free text: use moonlet_text", input);
    if (!encoder.columns()[column].is_category())
      moonlet::fail("input %d holds no categories", input);
    const std::int32_t code = encoder.category_index(column).find_category(given(text, "text"));
    return code == moonlet::kGap ? std::nan("") : std::max(code, -1);
  });
}

int moonlet_text(const moonlet_model* model, int input, const char* text, double* row) {
  return guarded(-1, [&] {
    const moonlet::Encoder& encoder = given(model, "model")->model.encoder();
    if (!row) moonlet::fail("row is NULL");
    encoder.fill_text(moonlet::column_of(encoder, input), given(text, "text"), row);
    return 0;
  });
}

int moonlet_predict(const moonlet_model* model, const double* in, size_t rows, double* out) {
  return guarded(-1, [&] {
    if (rows > 0 && (!in || !out)) moonlet::fail("in or out is NULL");
    moonlet::Desk& desk = given(model, "model")->take_desk();
    const std::unique_lock<moonlet::Desk> taken(desk, std::adopt_lock);
    desk.predict(model->model, in, rows, out);
    return 0;
  });
}

int moonlet_choose(const moonlet_model* model, const double* probabilities) {
  return guarded(-1, [&] {
    const moonlet::Decoder& decoder = given(model, "model")->model.decoder();
    if (decoder.classes.empty()) moonlet::fail("this model does not choose among classes");
    return decoder.choose(given(probabilities, "probabilities"));
  });
}

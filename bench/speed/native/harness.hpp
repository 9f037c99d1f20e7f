// What every C++ contestant shares: the case that case.py wrote, the clock, and the reply.
// Arguments: FOLDER VARIANT THREADS SECONDS HOPELESS, as in trial.py.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <limits>
#include <new>
#include <span>
#include <string>
#include <vector>

namespace bench {

/// Starts arrays on a cache line, as the Python peers' own allocators do.
template <class T>
struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};
  T* allocate(std::size_t count) { return static_cast<T*>(operator new(count * sizeof(T), kLine)); }
  void deallocate(T* values, std::size_t /*count*/) { operator delete(values, kLine); }
  bool operator==(const LineAllocator&) const = default;
};
template <class T>
using Array = std::vector<T, LineAllocator<T>>;

struct Trial {
  explicit Trial(char** arguments)
      : folder(arguments[1]),
        variant(arguments[2]),
        threads(std::stoi(arguments[3])),
        seconds(std::stod(arguments[4])),
        hopeless(std::stod(arguments[5])) {
    std::ifstream shape(folder / "shape");
    shape >> rows >> batch >> activation >> loss >> learning_rate >> checked_epochs >> checked_rows;
    shape >> weights >> gated;
    for (int width = 0; shape >> width;) dims.push_back(width);
  }

  template <class T>
  void read_into(const char* name, std::span<T> values) const {
    std::ifstream file(folder / name, std::ios::binary);
    file.exceptions(std::ios::failbit);
    file.read(reinterpret_cast<char*>(values.data()), std::streamsize(values.size_bytes()));
  }

  template <class T = float>
  Array<T> read(const char* name) const {
    Array<T> values(std::filesystem::file_size(folder / name) / sizeof(T));
    read_into<T>(name, values);
    return values;
  }

  void write_outputs(const float* outputs) const {
    const auto bytes = std::streamsize(sizeof(float)) * checked_rows * dims.back();
    std::ofstream(folder / "outputs", std::ios::binary)
        .write(reinterpret_cast<const char*>(outputs), bytes);
  }

  std::filesystem::path folder;
  std::string variant;
  int threads;
  double seconds, hopeless;
  int rows = 0, batch = 0, checked_epochs = 0, checked_rows = 0;
  std::string activation, loss, weights;
  bool gated = false;
  float learning_rate = 0;
  std::vector<int> dims;
};

/// Groups epochs or calls into samples of at least 10 ms.
class Sampler {
 public:
  explicit Sampler(const Trial& trial) : trial_(trial) {}

  /// Counts `repeats` more epochs or calls, and says whether to go on.
  bool tick(std::int64_t repeats = 1) {
    pending_ += repeats;
    const double now = std::chrono::duration<double>(Clock::now() - start_).count();
    if (now - sample_start_ < 0.01) return true;
    samples_.push_back((now - sample_start_) / double(pending_));
    best_ = std::min(best_, samples_.back());
    repeats_ += pending_;
    pending_ = 0;
    sample_start_ = now;
    if (now > trial_.seconds / 10 && best_ > trial_.hopeless) return false;
    return samples_.size() < 3 || now < trial_.seconds;
  }

  void reply() const {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    long long peak_kib = 0;
    status >> peak_kib;
    std::printf(R"({"peak_bytes": %lld, "repeats": %lld, "samples": [)", peak_kib * 1024, repeats_);
    for (std::size_t i = 0; i < samples_.size(); ++i) std::printf(i ? ", %g" : "%g", samples_[i]);
    std::puts("]}");
  }

 private:
  using Clock = std::chrono::steady_clock;
  const Trial& trial_;
  Clock::time_point start_ = Clock::now();
  double sample_start_ = 0, best_ = std::numeric_limits<double>::infinity();
  long long pending_ = 0, repeats_ = 0;
  std::vector<double> samples_;
};

/// Times `predict(inputs, outputs)` on the case's rows, and replies.
template <class Predict>
void time_inference(const Trial& trial, Predict predict) {
  const Array<float> inputs = trial.read("inputs");
  Array<float> outputs(std::size_t(trial.rows) * trial.dims.back());
  // One row can take less time than reading the clock does.
  const int calls =
      trial.rows == 1 ? std::max(1, 100'000 / (trial.dims[0] * trial.dims[1])) * 8 : 1;
  const std::span<const float> in(inputs);
  const std::span<float> out(outputs);
  predict(in, out);
  Sampler sampler(trial);
  do {
    for (int call = 0; call < calls; ++call) {
      predict(in, out);
      asm volatile(""
                   :
                   : "r"(in.data()), "r"(out.data())
                   : "memory");  // so that no call is skipped
    }
  } while (sampler.tick(calls));
  trial.write_outputs(outputs.data());
  sampler.reply();
}

}  // namespace bench

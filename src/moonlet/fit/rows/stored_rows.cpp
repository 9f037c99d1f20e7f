#include "moonlet/fit/rows/stored_rows.hpp"

#include <cstring>

#include "moonlet/fit/rows/memory_budget.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kTileFloats = 1 << 16;
/// A longer run shuffles no better, and misses the caches more.
constexpr std::size_t kLargestRun = 256 << 20;
/// A disk reads slices of this size about as fast as a whole file.
constexpr std::size_t kGoodSlice = 256 << 10;
constexpr std::size_t kSmallestWindow = 512 << 10;
constexpr int kMostNetworksAtOnce = 20;

}  // namespace

/// An epoch is cut into windows. One is in memory, where its records are shuffled again, while the
/// system fetches the next. A batch depends only on its epoch and place, so a run can resume.
class StoredRows::Source final : public BatchSource {
 public:
  Source(const StoredRows& stored, bool with_held_out)
      : stored_(stored),
        held_out_(with_held_out ? stored.files_[HELD_OUT].records() : 0),
        records_(stored.files_[TRAINING].records() + held_out_),
        window_rows_(std::max<std::size_t>(1, stored.window_bytes_ / stored.record_bytes_)) {
    const double weight =
        stored.total_weights_[TRAINING] + (with_held_out ? stored.total_weights_[HELD_OUT] : 0);
    if (records_ > 0) mean_weight_ = static_cast<float>(weight / static_cast<double>(records_));
  }

  size_t rows() const override { return records_; }
  int features() const override { return stored_.packing_.width(); }
  int outputs() const override { return stored_.outputs_; }
  bool has_labels() const override { return stored_.has_labels_; }
  float mean_weight() const override { return mean_weight_; }

  Batch batch(size_t first, int count, const Shuffle* order, uint32_t* picks) const override {
    inputs_.resize(static_cast<std::size_t>(count) * features());
    targets_.resize(count * stored_.target_bytes_ / sizeof(float));
    weights_.resize(count);
    for (int done = 0; done < count;) {
      load((first + done) / window_rows_, order ? order->key() : 0);
      const std::size_t start = (first + done) % window_rows_;
      const auto part = static_cast<int>(std::min<std::size_t>(count - done, window_rows_ - start));
      window_order_->fill(static_cast<std::uint32_t>(start), part, picks);
      unpack({picks, picks + part}, done);
      done += part;
    }
    return {{inputs_.data(), count, features()},
            {.labels = has_labels() ? targets_.data() : nullptr,
             .values = has_labels() ? nullptr : targets_.data(),
             .row_weights = stored_.weight_bytes_ > 0 ? weights_.data() : nullptr,
             .width = outputs(),
             .label_bytes = sizeof(std::int32_t)}};
  }

 private:
  /// Calls `visit(file, first, count)`, so that both sides are spread evenly over the windows.
  template <class Visit>
  void for_each_side(std::size_t window, const Visit& visit) const {
    const auto held_out_before = [&](std::size_t position) {
      return static_cast<std::size_t>(static_cast<__uint128_t>(position) * held_out_ / records_);
    };
    const std::size_t first = std::min(window * window_rows_, records_);
    const std::size_t end = std::min(first + window_rows_, records_);
    const std::size_t held_first = held_out_before(first);
    const std::size_t held = held_out_before(end) - held_first;
    visit(stored_.files_[TRAINING], first - held_first, end - first - held);
    visit(stored_.files_[HELD_OUT], held_first, held);
  }

  void load(std::size_t window, std::uint32_t key) const {
    if (window_order_ && loaded_ == std::pair(window, key)) return;
    window_.resize(std::min(window_rows_, records_) * stored_.record_bytes_);
    std::size_t filled = 0;
    for_each_side(window, [&](const ShuffledFile& file, std::size_t first, std::size_t count) {
      file.read(first, count, key, window_.data() + filled * stored_.record_bytes_);
      filled += count;
    });
    for_each_side(window + 1, [&](const ShuffledFile& file, std::size_t first, std::size_t count) {
      file.prefetch(first, count, key);
    });
    window_order_.emplace(static_cast<std::uint32_t>(filled),
                          Random(key).stream(static_cast<std::uint32_t>(window)));
    loaded_ = {window, key};
  }

  void unpack(std::span<const std::uint32_t> picks, std::size_t row) const {
    constexpr std::size_t kCacheLine = 64;
    const std::size_t record_bytes = stored_.record_bytes_;
    const std::size_t ahead = 1 + 16 * kCacheLine / record_bytes;
    const std::size_t target_bytes = stored_.target_bytes_;
    const std::size_t width = features();
    for (std::size_t i = 0; i < picks.size(); ++i, ++row) {
      if (i + ahead < picks.size()) {
        const char* later = &window_[picks[i + ahead] * record_bytes];
        for (std::size_t at = 0; at < record_bytes; at += kCacheLine)
          __builtin_prefetch(later + at);
        __builtin_prefetch(later + record_bytes - 1);
      }
      const char* record = &window_[picks[i] * record_bytes];
      std::memcpy(&targets_[row * target_bytes / sizeof(float)], record, target_bytes);
      record += target_bytes;
      if (stored_.weight_bytes_ > 0) std::memcpy(&weights_[row], record, sizeof(float));
      stored_.packing_.unpack(record + stored_.weight_bytes_, &inputs_[row * width]);
    }
  }

  const StoredRows& stored_;
  std::size_t held_out_;
  std::size_t records_;
  std::size_t window_rows_;
  float mean_weight_ = 1;

  mutable std::vector<char> window_;
  mutable std::optional<Shuffle> window_order_;
  mutable std::pair<std::size_t, std::uint32_t> loaded_;
  mutable std::vector<float> inputs_;
  mutable std::vector<float> targets_;  ///< Or the bytes of labels.
  mutable std::vector<float> weights_;
};

StoredRows::StoredRows(RowStore& store, const Encoding& encoding, const SidesOf& sides_of,
                       const Counts& counts, bool keeps_held_out)
    : packing_(encoding.encoder, counts.holds_bytes),
      outputs_(encoding.decoder.width()),
      has_labels_(encoding.decoder.has_classes()),
      target_bytes_(has_labels_ ? sizeof(std::int32_t) : outputs_ * sizeof(float)),
      weight_bytes_(
          encoding.options.weight || !encoding.decoder.class_weights.empty() ? sizeof(float) : 0),
      record_bytes_(target_bytes_ + weight_bytes_ + packing_.bytes()),
      all_rows_(counts.rows),
      keeps_held_out_(keeps_held_out),
      files_{
          ShuffledFile(counts.own_rows[TRAINING], record_bytes_,
                       std::min(store.memory().budget(budget::kShuffleBuffer * 7 / 8), kLargestRun),
                       Random(encoding.options.seed).stream(TRAINING)),
          ShuffledFile(keeps_held_out ? counts.own_rows[HELD_OUT] : 0, record_bytes_,
                       std::min(store.memory().budget(budget::kShuffleBuffer / 8), kLargestRun),
                       Random(encoding.options.seed).stream(HELD_OUT))},
      window_bytes_(std::min(
          std::max(kSmallestWindow, files_[TRAINING].runs() * kGoodSlice),
          store.memory().budget(budget::kWindows) / store.memory().threads(kMostNetworksAtOnce))),
      fingerprint_(store.fingerprint()) {
  store.drain(
      [&](const Chunk& chunk) { add(chunk, encoding, sides_of(chunk), counts.largest_weight); });
}

void StoredRows::add(const Chunk& chunk, const Encoding& encoding, const std::vector<Side>& sides,
                     double largest_weight) {
  const TargetValues truth = read_clipped_targets(encoding.decoder, encoding.bounds,
                                                  chunk.examples.table, encoding.options.weight);
  const std::vector<float> values = training_values(encoding.decoder, truth);
  const std::vector<float> weights = training_weights(encoding.decoder, truth, largest_weight);
  const auto add_row = [&](std::size_t row, const float* features) {
    ShuffledFile& file = files_[sides[row]];
    if (file.records() == 0) return;
    total_weights_[sides[row]] += weights.empty() ? 1 : weights[row];
    file.add([&](char* record) {
      const void* target = values.data() + (has_labels_ ? 0 : row * outputs_);
      std::memcpy(record, has_labels_ ? &truth.labels[row] : target, target_bytes_);
      if (weight_bytes_ > 0) std::memcpy(record + target_bytes_, &weights[row], sizeof(float));
      packing_.pack(features, record + target_bytes_ + weight_bytes_);
    });
  };

  const int width = packing_.width();
  const std::size_t tile_rows = std::max<std::size_t>(1, kTileFloats / width);
  std::vector<float> floats(tile_rows * width);
  for_each_part(chunk.examples, [&](const Table& part, std::size_t start) {
    const TableEncoder matched(encoding.encoder, part);
    for (std::size_t first = 0; first < part.rows(); first += tile_rows) {
      const Matrix tile(floats.data(), static_cast<int>(std::min(tile_rows, part.rows() - first)),
                        width);
      matched.encode(first, tile);
      for (int r = 0; r < tile.rows(); ++r) {
        const std::size_t row = start + first + r;
        encoding.out_of_fold.replace(chunk.position(row), encoding.encoder.layout(), tile.row(r));
        add_row(row, tile.row(r));
      }
    }
  });
}

std::unique_ptr<BatchSource> StoredRows::source(bool with_held_out) const {
  return std::make_unique<Source>(*this, with_held_out);
}

}  // namespace moonlet

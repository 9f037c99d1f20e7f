#include "moonlet/fit/continuation/rehearsal.hpp"

#include <cmath>
#include <numeric>
#include <tuple>

#include "moonlet/fit/continuation/grow_network.hpp"
#include "moonlet/fit/rows/encoded_rows.hpp"

namespace moonlet {
namespace {

constexpr int kMostMadeUpRows = 8000;
constexpr int kMostMadeUpValues = 1 << 21;
/// The real rows that made-up ones start from, and keep away from.
constexpr std::size_t kMostRealRows = 400;
/// With fewer new rows than this, a class or category is not learnt again from them.
constexpr int kEnoughRows = 5;

using RawRow = std::vector<double>;

/// A sample of the new rows, and the rows of each of the earlier model's categories among them all.
struct RealRows {
  std::vector<RawRow> sample;
  std::vector<std::vector<int>> counts;

  RealRows(const Encoder& earlier, const Examples& examples, std::size_t most, Random random) {
    for (const auto& column : earlier.columns()) counts.emplace_back(column.categories.size());
    for_each_part(examples, [&](const Table& part, std::size_t first) {
      const TableEncoder matched(earlier, part);
      for (std::uint32_t row = 0; row < part.rows(); ++row) {
        for (std::size_t i = 0; i < counts.size(); ++i) {
          const double code =
              counts[i].empty() ? -1 : matched.raw(earlier.places()[i].first_raw, row);
          if (code >= 0 && earlier.columns()[i].is_category()) ++counts[i][static_cast<int>(code)];
        }
        const auto place = static_cast<std::uint32_t>(first + row);
        if (!sample.empty() && random.bits(place) % examples.table.rows() >= most) continue;
        RawRow& raw = sample.emplace_back();
        for (int k = 0; k < earlier.raw_width(); ++k) raw.push_back(matched.raw(k, row));
      }
    });
  }
};

/// Makes up raw rows like those that the earlier model may have learnt from.
class RowMaker {
 public:
  RowMaker(const Encoder& earlier, const std::vector<RawRow>& real)
      : earlier_(earlier), real_(real) {
    for (std::size_t i = 0; i < earlier.columns().size(); ++i) {
      const ColumnEncoding& column = earlier.columns()[i];
      if (!column.is_number() || column.scale == 0) continue;
      Number number{earlier.places()[i].first_raw, column.center, 1 / std::abs(column.scale),
                    column.lowest, column.highest};
      if (!std::isfinite(column.lowest)) measure(number);  // An import knows nothing of its rows.
      if (number.spread > 0) numbers_.push_back(number);
    }
    drifts_.resize(numbers_.size());
    for (const RawRow& row : real) {
      for (std::size_t k = 0; k < numbers_.size(); ++k)
        drifts_[k] += standardized(row, k) / static_cast<double>(real.size());
    }
  }

  std::size_t numbers() const { return numbers_.size(); }
  double standardized(const RawRow& row, std::size_t k) const {
    const double z = (row[numbers_[k].place] - numbers_[k].center) / numbers_[k].spread;
    return std::isnan(z) ? 0 : z;
  }

  /// A real row, whose unseen categories become known ones. If `redraws`, all its categories and
  /// numbers are drawn afresh.
  RawRow draw(bool redraws, Random random) const {
    RawRow row = real_[random.bits(0) % real_.size()];
    for (std::uint32_t i = 0; i < earlier_.columns().size(); ++i) {
      const ColumnEncoding& column = earlier_.columns()[i];
      double& code = row[earlier_.places()[i].first_raw];
      if (!column.is_category() || column.categories.empty() || !(redraws || code < 0)) continue;
      code = static_cast<double>(random.stream(1).bits(i) % column.categories.size());
    }
    for (std::uint32_t k = 0; redraws && k < numbers_.size(); ++k) {
      numbers_[k].set(row, random.stream(2).normal(k));
    }
    return row;
  }

  /// Moves the row by `distance` standard deviations.
  void push(RawRow& row, std::span<const double> direction, double distance) const {
    const double length =
        std::sqrt(std::inner_product(direction.begin(), direction.end(), direction.begin(), 0.0));
    for (std::size_t k = 0; length > 0 && k < numbers_.size(); ++k) {
      numbers_[k].set(row, standardized(row, k) + distance * direction[k] / length);
    }
  }

  /// Moves a real row by as much as the mean of all lies from that of the earlier rows.
  void center(RawRow& row) const {
    for (std::size_t k = 0; k < numbers_.size(); ++k)
      numbers_[k].set(row, standardized(row, k) - drifts_[k]);
  }

 private:
  struct Number {
    int place;
    double center, spread, lowest, highest;
    void set(RawRow& row, double z) const {
      row[place] = std::max(lowest, std::min(center + z * spread, highest));
    }
  };

  void measure(Number& number) const {
    double count = 0, mean = 0, squares = 0;
    for (const RawRow& row : real_) {
      if (std::isnan(row[number.place])) continue;
      const double step = row[number.place] - mean;
      mean += step / ++count;
      squares += step * (row[number.place] - mean);
    }
    if (number.center != 0 || number.spread != 1) return;  // It came with a scaler.
    number.center = mean;
    // The rows that are lacking lie elsewhere, so the spread of all is wider.
    number.spread = count > 0 ? 2 * std::sqrt(squares / count) : 0;
  }

  const Encoder& earlier_;
  const std::vector<RawRow>& real_;
  std::vector<Number> numbers_;
  std::vector<double> drifts_;
};

Tensor features_of(const Encoder& encoder, const std::vector<RawRow>& rows) {
  Tensor features(static_cast<int>(rows.size()), encoder.width());
  for (int r = 0; r < features.rows(); ++r)
    encoder.encode(rows[r].data(), features.view().slice_rows(r, 1));
  return features;
}

Tensor outputs_of(const Model& model, const std::vector<RawRow>& rows) {
  Tensor outputs(static_cast<int>(rows.size()), model.outputs());
  if (rows.empty()) return outputs;
  model.network().predict(features_of(model.encoder(), rows).view(), outputs.view(), 1);
  return outputs;
}

/// Drops the rows that lie as near to a real one as most real ones do, since there the new rows
/// know better than the earlier model.
void drop_rows_near(const std::vector<RawRow>& real, const Encoder& encoder,
                    std::vector<RawRow>& rows) {
  const Tensor known = features_of(encoder, real);
  const int width = encoder.layout().numbers + encoder.layout().extras;
  const auto nearest = [&](const float* row, int except) {
    float least = HUGE_VALF;
    for (int r = 0; r < known.rows(); ++r) {
      const float* other = known.view().row(r);
      float sum = 0;
      for (int k = 0; k < width && sum < least; ++k)
        sum += (row[k] - other[k]) * (row[k] - other[k]);
      if (r != except) least = std::min(least, sum);
    }
    return least;
  };
  std::vector<float> usual;
  for (int r = 0; r < known.rows(); ++r) usual.push_back(nearest(known.view().row(r), r));
  std::ranges::sort(usual);
  const float near = usual.size() > 1 ? usual[usual.size() * 3 / 4] : 0;
  Tensor features(1, encoder.width());
  std::erase_if(rows, [&](const RawRow& row) {
    encoder.encode(row.data(), features.view());
    return nearest(features.data(), -1) <= near;
  });
}

/// Rows that the earlier model gives to the `lacking` classes. Random rows show which way each
/// class lies, and others are then pushed that way.
std::vector<RawRow> rows_of_classes(const Model& earlier, const RowMaker& maker,
                                    const std::vector<int>& lacking, int count, Random random) {
  std::vector<RawRow> rows;
  for (int r = 0; r < count; ++r) rows.push_back(maker.draw(true, random.stream(r)));
  Tensor logits = outputs_of(earlier, rows);
  std::vector<double> means(logits.cols());
  for (int r = 0; r < count; ++r) {
    const std::span row(logits.view().row(r), means.size());
    const float mean =
        std::accumulate(row.begin(), row.end(), 0.0f) / static_cast<float>(row.size());
    for (const int label : lacking) means[label] += double{row[label] -= mean} / count;
  }
  std::vector directions(lacking.size(), std::vector<double>(maker.numbers()));
  for (int r = 0; r < count; ++r) {
    for (std::size_t k = 0; k < maker.numbers(); ++k) {
      const double z = maker.standardized(rows[r], k);
      for (std::size_t c = 0; c < lacking.size(); ++c) {
        directions[c][k] += z * (logits.view().at(r, lacking[c]) - means[lacking[c]]);
      }
    }
  }
  // No class lies further from the middle than a row that differs in every column.
  const double furthest = std::sqrt(static_cast<double>(maker.numbers()));
  for (int r = 0; r < count; ++r) {
    const Random own = random.stream(count + r);
    // Random rows are easily told from real ones, so most start from a real one.
    if (own.bits(1) % 4 > 0) rows[r] = maker.draw(false, own);
    if (own.bits(1) % 4 > 1) maker.center(rows[r]);
    maker.push(rows[r], directions[r % lacking.size()], furthest * own.uniform(2));
  }
  logits = outputs_of(earlier, rows);
  std::vector<RawRow> kept;
  for (int r = 0; r < count; ++r) {
    const float* row = logits.view().row(r);
    const auto label = std::max_element(row, row + logits.cols()) - row;
    if (std::ranges::binary_search(lacking, label)) kept.push_back(std::move(rows[r]));
  }
  return kept;
}

/// The places of the counts that are below `enough`.
std::vector<int> lacking_in(const std::vector<int>& counts, int enough) {
  std::vector<int> places;
  for (int i = 0; i < std::ssize(counts); ++i) {
    if (counts[i] < enough) places.push_back(i);
  }
  return places;
}

/// The targets under which the loss is least at the earlier model's outputs.
Tensor targets_of(const Model& earlier, const Decoder& decoder, const std::vector<RawRow>& rows) {
  Tensor outputs = outputs_of(earlier, rows);
  const ActType link = decoder.has_classes()                    ? ActType::SOFTMAX
                       : decoder.has_labels()                   ? ActType::SIGMOID
                       : decoder.loss.type == LossType::POISSON ? ActType::EXP
                                                                : ActType::LINEAR;
  kernels::activate(link, outputs.view(), outputs.view());
  if (!decoder.has_classes()) return outputs;
  Tensor targets(outputs.rows(), decoder.width());
  const NameIndex classes(decoder.classes);
  for (int c = 0; c < outputs.cols(); ++c) {
    const int place = classes.find(earlier.decoder().classes[c]);
    for (int r = 0; r < outputs.rows(); ++r) targets.at(r, place) = outputs.at(r, c);
  }
  return targets;
}

}  // namespace

Rehearsal::Rehearsal(const Model& earlier, const Encoder& encoder, const Decoder& decoder,
                     const Examples& examples, const TargetValues& targets, Random random) {
  const int widest = std::max({encoder.width(), encoder.raw_width(), decoder.width()});
  const int count = std::clamp(kMostMadeUpValues / widest, 1, kMostMadeUpRows);
  const RealRows real(earlier.encoder(), examples, std::min<std::size_t>(kMostRealRows, count),
                      random.stream(0));
  const RowMaker maker(earlier.encoder(), real.sample);
  std::vector<RawRow> rows;

  std::vector<int> of_class(earlier.decoder().classes.size());
  if (decoder.has_classes()) {
    std::vector<int> counts(decoder.width());
    for (const std::int32_t label : targets.labels) ++counts[label];
    const NameIndex classes(decoder.classes);
    for (std::size_t c = 0; c < of_class.size(); ++c) {
      of_class[c] = counts[classes.find(earlier.decoder().classes[c])];
    }
  }
  // Unless the model grows, it learns gently, and a rare class or category is just rare.
  const bool grows = has_grown(earlier, encoder, decoder);
  if (const auto lacking = lacking_in(of_class, grows ? kEnoughRows : 1); !lacking.empty()) {
    rows = rows_of_classes(earlier, maker, lacking, count, random.stream(1));
    drop_rows_near(real.sample, earlier.encoder(), rows);
    fraction_ = static_cast<double>(lacking.size()) / decoder.width();
  }

  std::vector<std::pair<int, int>> categories;  // The place in a raw row, and the code.
  for (std::size_t i = 0; grows && i < real.counts.size(); ++i) {
    if (!encoder.columns()[i].is_category()) continue;
    const std::vector<int> lacking = lacking_in(real.counts[i], kEnoughRows);
    for (const int code : lacking) categories.emplace_back(encoder.places()[i].first_raw, code);
    const auto all = static_cast<double>(encoder.columns()[i].categories.size());
    if (!lacking.empty())
      fraction_ = std::max(fraction_, static_cast<double>(lacking.size()) / all);
  }
  for (int r = 0; !categories.empty() && r < count; ++r) {
    const Random own = random.stream(2).stream(r);
    const auto [place, code] = categories[own.bits(1) % categories.size()];
    rows.emplace_back(maker.draw(r % 2 == 0, own))[place] = code;
  }

  fraction_ = rows.empty() ? 0 : std::min(fraction_, 0.5);  // The new rows still come first.
  if (rows.empty()) return;
  features_ = features_of(encoder, rows);
  targets_ = targets_of(earlier, decoder, rows);
}

class Rehearsal::Batches final : public BatchSource {
 public:
  Batches(const Rehearsal& rehearsal, std::unique_ptr<BatchSource> real)
      : rehearsal_(rehearsal), real_(std::move(real)), mean_weight_(real_->mean_weight()) {}

  std::size_t rows() const override { return real_->rows(); }
  int features() const override { return real_->features(); }
  int outputs() const override { return real_->outputs(); }
  bool has_labels() const override { return false; }
  float mean_weight() const override { return mean_weight_; }

  Batch batch(std::size_t first, int count, const Shuffle* order,
              std::uint32_t* picks) const override {
    const Batch real = real_->batch(first, count, order, picks);
    const Random random(order ? order->key() : 0);
    const std::size_t width = features(), wanted = outputs();
    inputs_.resize(count * width);
    values_.assign(count * wanted, 0);
    weights_.assign(count, mean_weight_);
    for (int r = 0; r < count; ++r) {
      const auto draw = static_cast<std::uint32_t>(2 * (first + r));
      if (random.uniform(draw) < rehearsal_.fraction_) {
        const auto row = static_cast<int>(random.bits(draw + 1) % rehearsal_.features_.rows());
        std::copy_n(rehearsal_.features_.view().row(row), width, &inputs_[r * width]);
        std::copy_n(rehearsal_.targets_.view().row(row), wanted, &values_[r * wanted]);
        continue;
      }
      std::copy_n(real.inputs.row(r), width, &inputs_[r * width]);
      weights_[r] = real.targets.weight(r);
      if (real.targets.labels) {
        values_[r * wanted + real.targets.label(r)] = 1;
      } else {
        std::copy_n(real.targets.row(r), wanted, &values_[r * wanted]);
      }
    }
    return {ConstMatrix(inputs_.data(), count, features()),
            {.values = values_.data(), .row_weights = weights_.data(), .width = outputs()}};
  }

 private:
  const Rehearsal& rehearsal_;
  std::unique_ptr<BatchSource> real_;
  float mean_weight_;
  mutable std::vector<float> inputs_, values_, weights_;
};

Trained Rehearsal::train(Problem problem,
                         const std::function<Trained(const Problem&)>& train) const {
  if (fraction_ == 0) return train(problem);
  problem.rehearse = [this](std::unique_ptr<BatchSource> real) {
    return std::make_unique<Batches>(*this, std::move(real));
  };
  const int first = problem.inputs.rows();
  const std::size_t count = features_.rows();
  problem.inputs = ConstMatrix(problem.inputs.data(), first + features_.rows(), features_.cols());
  std::vector labels(problem.labels.begin(), problem.labels.end());
  std::vector values(problem.values.begin(), problem.values.end());
  std::vector weights(problem.weights.begin(), problem.weights.end());
  std::vector times(problem.times.begin(), problem.times.end());
  for (int r = 0; r < targets_.rows(); ++r) {
    const std::span row(targets_.view().row(r), targets_.cols());
    if (values.empty()) {
      labels.push_back(static_cast<std::int32_t>(std::ranges::max_element(row) - row.begin()));
    } else {
      values.insert(values.end(), row.begin(), row.end());
    }
  }
  const auto mean_weight =
      static_cast<float>(std::accumulate(weights.begin(), weights.end(), 0.0) / first);
  if (!weights.empty()) weights.resize(first + count, mean_weight);
  if (!times.empty()) times.resize(first + count, kUnknown);
  std::tie(problem.labels, problem.values, problem.weights, problem.times) =
      std::tie(labels, values, weights, times);

  std::vector<std::size_t> real_rows;
  const std::size_t folds = problem.folds.size();
  for (std::size_t k = 0; k < folds; ++k) {
    RowList& held_out = problem.folds[k].held_out;
    const double wanted =
        static_cast<double>(real_rows.emplace_back(held_out.size())) * fraction_ / (1 - fraction_);
    const std::size_t taken = std::min(static_cast<std::size_t>(wanted), count / folds);
    for (std::size_t i = 0; i < taken; ++i) {
      held_out.push_back(
          static_cast<std::uint32_t>(first + k + folds * (i * (count / folds) / taken)));
    }
  }
  Trained trained = train(problem);
  for (std::size_t k = 0; k < trained.held_out_outputs.size(); ++k) {
    std::vector<float>& outputs = trained.held_out_outputs[k];
    outputs.resize(std::min(outputs.size(), real_rows[k] * problem.outputs));
  }
  return trained;
}

void keep_shares_of_lacking_classes(const Decoder& earlier, Decoder& decoder) {
  const NameIndex classes(decoder.classes);
  double total = 1;
  for (std::size_t c = 0; c < earlier.classes.size(); ++c) {
    double& share = decoder.baseline[classes.find(earlier.classes[c])];
    if (share > 0) continue;
    total += share = earlier.baseline.empty() ? 1.0 / earlier.width() : earlier.baseline[c];
  }
  for (double& share : decoder.baseline) share /= total;
}

}  // namespace moonlet

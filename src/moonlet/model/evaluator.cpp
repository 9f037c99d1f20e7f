#include "moonlet/model/evaluator.hpp"

#include <map>

#include "moonlet/base/random.hpp"
#include "moonlet/model/importance.hpp"
#include "moonlet/model/scorer.hpp"

namespace moonlet {
namespace {

constexpr double kImportanceProducts = 3e10;
constexpr double kFewestImportanceRows = 200;
constexpr double kMostImportanceRows = 5000;

std::size_t affordable_rows(const Model& model) {
  const auto weights = static_cast<double>(model.network().parameter_count() + 1);
  const double rows = kImportanceProducts / (weights * model.inputs());
  return rows < kFewestImportanceRows
             ? 0
             : static_cast<std::size_t>(std::min(rows, kMostImportanceRows));
}

}  // namespace

class Evaluator::State {
 public:
  State(const Model& model, EvaluateOptions options)
      : model_(model),
        options_(std::move(options)),
        scorer_(model_.decoder()),
        sample_rows_(options_.importance_rows.value_or(affordable_rows(model))) {}

  void add(const Table& chunk) {
    chunk.validate();
    const Truth truth = read_truth(model_.decoder(), chunk, options_.weight);
    const auto score = [&](std::size_t first, const Predictions& block) {
      for (std::size_t i = 0; i < block.rows; ++i) {
        const std::size_t row = first + i;
        if (truth.has_gap(row)) {
          ++skipped_;
          continue;
        }
        if (!truth.labels.empty() && truth.labels[row] < 0 && unknown_.rows++ == 0) {
          unknown_.first = chunk.where(row);
        }
        scorer_.add(block.row(i), truth, row);
      }
    };
    model_.predict_blocks(chunk, score, &surprises_, options_.threads);
    if (sample_rows_ > 0) sample(chunk, truth);
  }

  Evaluation finish() const {
    if (scorer_.rows() == 0) throw Error("no row has a value for the target");
    Evaluation evaluation{
        .scores = scorer_.scores(), .baseline = scorer_.baseline(), .notes = surprises_.notes()};
    std::vector<std::string>& notes = evaluation.notes;
    if (skipped_ > 0) notes.push_back("Skipped " + count_of(skipped_, "row") + " with no target.");
    if (unknown_.rows > 0) {
      notes.push_back(count_of(unknown_.rows, "row") +
                      " had a class that the model lacks (first: " + unknown_.first +
                      "), which counts as an error.");
    }
    if (sample_rows_ == 0 && !options_.importance_rows) {
      notes.emplace_back(
          "Importance would be slow for so wide a model. Ask with --importance ROWS.");
    }
    if (sample_.size() < 2) return evaluation;

    Truth truth;
    std::vector<float> features;
    for (const auto& [key, row] : sample_) {
      truth.append(row.truth);
      features.insert(features.end(), row.features.begin(), row.features.end());
    }
    const ConstMatrix rows(features.data(), static_cast<int>(truth.rows), model_.encoder().width());
    evaluation.importance_metric = importance_metric(model_.decoder().task);
    evaluation.importance = permutation_importance(model_, rows, truth, options_.threads);
    return evaluation;
  }

 private:
  struct SampledRow {
    std::vector<float> features;
    Truth truth;
  };

  /// Keeps the rows with the lowest random keys, which are a fair sample in random order.
  void sample(const Table& chunk, const Truth& truth) {
    const TableEncoder encoder(model_.encoder(), chunk);
    const int width = model_.encoder().width();
    for (std::size_t row = 0; row < truth.rows; ++row) {
      if (truth.has_gap(row)) continue;
      const std::uint32_t key = scramble(++rows_offered_);
      if (sample_.size() == sample_rows_) {
        if (key > sample_.rbegin()->first) continue;
        sample_.erase(std::prev(sample_.end()));
      }
      SampledRow& sampled = sample_[key];
      sampled.features.resize(width);
      encoder.encode(row, Matrix(sampled.features.data(), 1, width));
      sampled.truth = {.rows = 1, .width = truth.width, .weights = {truth.weight(row)}};
      if (truth.labels.empty()) {
        sampled.truth.values.assign(truth.row(row), truth.row(row + 1));
      } else {
        sampled.truth.labels = {truth.labels[row]};
      }
    }
  }

  Model model_;
  EvaluateOptions options_;
  Scorer scorer_;
  Surprises surprises_;
  Surprises::Count unknown_;
  std::size_t skipped_ = 0;
  std::size_t sample_rows_;
  std::uint32_t rows_offered_ = 0;
  std::map<std::uint32_t, SampledRow> sample_;
};

Evaluator::Evaluator(const Model& model, EvaluateOptions options)
    : state_(std::make_unique<State>(model, std::move(options))) {}
Evaluator::~Evaluator() = default;

void Evaluator::add(const Table& chunk) { state_->add(chunk); }
Evaluation Evaluator::finish() const { return state_->finish(); }

Evaluation evaluate(const Model& model, const Table& table, const EvaluateOptions& options) {
  Evaluator evaluator(model, options);
  evaluator.add(table);
  return evaluator.finish();
}

}  // namespace moonlet

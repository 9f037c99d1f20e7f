#include "moonlet/assess/evaluator.hpp"

#include "moonlet/assess/importance.hpp"
#include "moonlet/base/random_sample.hpp"
#include "moonlet/tasks/labels.hpp"
#include "moonlet/tasks/task.hpp"

namespace moonlet {
namespace {

constexpr double kImportanceProducts = 3e10;
constexpr double kFewestImportanceRows = 200;
constexpr double kMostImportanceRows = 5000;

}  // namespace

std::size_t affordable_importance_rows(const Model& model, double patience) {
  const double rows = kImportanceProducts / (importance_work(model) * model.inputs());
  if (rows * patience < kFewestImportanceRows) return 0;
  return static_cast<std::size_t>(std::clamp(rows, kFewestImportanceRows, kMostImportanceRows));
}

class Evaluator::State {
 public:
  State(const Model& model, EvaluateOptions options)
      : model_(model),
        options_(std::move(options)),
        scorer_(model_.decoder().rules().scorer(model_.decoder())),
        sample_(options_.importance_rows.value_or(affordable_importance_rows(model))) {}

  void add(const Table& chunk, const Observer& observe) {
    chunk.validate();
    const TargetValues truth = read_truth(model_.decoder(), chunk, options_.weight);
    if (respelt_.empty()) note_respelt_label(model_.decoder(), chunk, respelt_);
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
        scorer_->add(block.row(i), truth, row);
        if (observe) observe(truth, row, block.row(i));
      }
    };
    model_.predict_blocks(chunk, score, &unusual_, options_.threads);
    if (sample_.capacity() > 0) sample(chunk, truth);
  }

  Evaluation finish() const {
    if (scorer_->rows() == 0) throw Error("no row has a value for the target");
    Evaluation evaluation{
        .scores = scorer_->scores(), .baseline = scorer_->baseline(), .notes = unusual_.notes()};
    Notes& notes = evaluation.notes;
    notes.insert(notes.end(), respelt_.begin(), respelt_.end());
    if (skipped_ > 0) notes.push_back("Skipped " + count_of(skipped_, "row") + " with no target.");
    if (unknown_.rows > 0) {
      notes.push_back(count_of(unknown_.rows, "row") +
                      " had a class that the model lacks (first: " + unknown_.first +
                      "), which counts as an error.");
    }
    if (sample_.capacity() == 0 && !options_.importance_rows) {
      notes.emplace_back("Importance would be slow for so wide a model. Ask with " +
                         option("importance", "ROWS") + ".");
    }
    if (sample_.items().size() < 2) return evaluation;

    TargetValues truth;
    std::vector<double> raw;
    for (const auto& [key, row] : sample_.items()) {
      truth.append(row.truth);
      raw.insert(raw.end(), row.raw.begin(), row.raw.end());
    }
    evaluation.importance_metric = model_.decoder().rules().importance_metric();
    evaluation.importance = permutation_importance(model_, raw, truth, options_.threads);
    return evaluation;
  }

 private:
  struct SampledRow {
    std::vector<double> raw;
    TargetValues truth;
  };

  void sample(const Table& chunk, const TargetValues& truth) {
    const TableEncoder encoder(model_.encoder(), chunk);
    for (std::size_t row = 0; row < truth.rows; ++row) {
      if (truth.has_gap(row)) continue;
      SampledRow* place = sample_.offer();
      if (!place) continue;
      SampledRow& sampled = *place;
      sampled.raw.resize(model_.inputs());
      for (int i = 0; i < model_.inputs(); ++i) sampled.raw[i] = encoder.raw(i, row);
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
  std::unique_ptr<Scorer> scorer_;
  UnusualRows unusual_;
  UnusualRows::Count unknown_;
  Notes respelt_;
  std::size_t skipped_ = 0;
  RandomSample<SampledRow> sample_;
};

Evaluator::Evaluator(const Model& model, EvaluateOptions options)
    : state_(std::make_unique<State>(model, std::move(options))) {}
Evaluator::~Evaluator() = default;

void Evaluator::add(const Table& chunk, const Observer& observe) { state_->add(chunk, observe); }
Evaluation Evaluator::finish() const { return state_->finish(); }

Evaluation evaluate(const Model& model, const Table& table, const EvaluateOptions& options) {
  Evaluator evaluator(model, options);
  evaluator.add(table);
  return evaluator.finish();
}

}  // namespace moonlet

#include "moonlet/report/report.hpp"

#include "moonlet/report/page_data.hpp"

namespace moonlet {
namespace {

constexpr unsigned char kPageBytes[] = {
#include "report_page.inc"
    0};
constexpr std::string_view kDataMarker = "/* data */";

/// The effects of columns depend on their importance, so a report waits longer for it than `eval`.
constexpr double kImportancePatience = 15;

EvaluateOptions with_importance(const Model& model, EvaluateOptions options) {
  const std::size_t rows = affordable_importance_rows(model, kImportancePatience);
  if (!options.importance_rows && rows > 0) options.importance_rows = rows;
  return options;
}

}  // namespace

struct Reporter::State {
  State(const Model& shared_model, ReportOptions chosen)
      : model(shared_model),
        options(std::move(chosen)),
        evaluator(model, with_importance(model, options.evaluation)),
        observations(model) {}

  Model model;
  ReportOptions options;
  Evaluator evaluator;
  report::Observations observations;
};

Reporter::Reporter(const Model& model, ReportOptions options)
    : state_(std::make_unique<State>(model, std::move(options))) {
  if (sizeof kPageBytes == 1) {
    throw Error(
        "this build has no Chart.js, which reports need. Install libjs-chart.js, and build again.");
  }
}

Reporter::~Reporter() = default;

void Reporter::add(const Table& chunk) { state_->observations.add(chunk, state_->evaluator); }

Report Reporter::finish(Notes notes) const {
  Evaluation evaluation = state_->evaluator.finish();
  evaluation.notes.insert(evaluation.notes.begin(), notes.begin(), notes.end());
  std::string page(std::begin(kPageBytes), std::end(kPageBytes) - 1);
  page.replace(page.find(kDataMarker), kDataMarker.size(),
               report::page_data(state_->model, state_->options, evaluation, state_->observations));
  return {std::move(page), std::move(evaluation.notes)};
}

std::string report_html(const Model& model, const Table& table, const ReportOptions& options) {
  Reporter reporter(model, options);
  reporter.add(table);
  return reporter.finish().html;
}

}  // namespace moonlet

#include <nlohmann/json.hpp>

#include "moonlet/assess/summary.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

using Json = nlohmann::ordered_json;

/// Beyond this, the confusion matrix is given only as its cells that are not 0.
constexpr std::size_t kMostMatrixClasses = 100;

Json metrics_json(const std::vector<Metric>& metrics, double Metric::*field = &Metric::value) {
  Json object = Json::object();
  for (const Metric& metric : metrics) {
    if (field == &Metric::value || !std::isnan(metric.*field)) object[metric.name] = metric.*field;
  }
  return object;
}

Json task_json(const Decoder& decoder) {
  Json object{{"task", name_of(decoder.task)}};
  for (const ColumnSchema& target : decoder.targets) object["targets"].push_back(target.name);
  if (decoder.has_classes()) object["classes"] = decoder.classes;
  if (decoder.positive >= 0) object["positive"] = decoder.classes[decoder.positive];
  if (decoder.threshold) object["threshold"] = *decoder.threshold;
  return object;
}

void add_scores(const Scores& scores, const std::vector<Metric>& baseline, Json& object) {
  object["scored_rows"] = scores.rows;
  object["scores"] = metrics_json(scores.metrics);
  object["baseline"] = metrics_json(baseline);
  Json& parts = object["parts"] = Json::array();
  for (const PartScores& part : scores.parts) {
    parts.push_back({{"name", part.name}, {"rows", part.rows}});
    parts.back().update(metrics_json(part.metrics));
  }
}

std::string to_text(const Json& object) {
  // Escaping all but ASCII keeps control characters in users' text away from a terminal.
  return object.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string summary_json(const Model& model, const JsonFields& extra) {
  const TrainingRecord& record = model.record();
  Json object = task_json(model.decoder());
  for (const auto& [name, value] : extra) {
    object[name] = std::visit([](const auto& v) { return Json(v); }, value);
  }
  object["rows"] = record.rows;
  object["preset"] = record.preset;
  object["method"] = record.method;
  object["parameters"] = model.network().parameter_count();
  object["scored_on"] = record.scored_on;
  add_scores(record.scores, record.baseline, object);
  if (const Scores& known = record.scores_known_groups; known.rows > 0) {
    object["scored_rows_known_groups"] = known.rows;
    object["scores_known_groups"] = metrics_json(known.metrics);
  }
  object["spread"] = metrics_json(record.scores.metrics, &Metric::spread);
  object["linear"] = metrics_json(record.linear);
  Json& columns = object["columns"] = Json::array();
  for (const ColumnEncoding& column : model.encoder().columns()) {
    columns.push_back({{"name", column.name}, {"type", column.kind_name()}, {"gaps", column.gaps}});
    columns.back().update(column.is_category()
                              ? Json{{"categories", column.categories}}
                              : Json{{"lowest", column.lowest}, {"highest", column.highest}});
  }
  object["left_out"] = Json::array();
  for (const auto& [column, why] : record.left_out) {
    object["left_out"].push_back({{"name", column}, {"why", why}});
  }
  object["notes"] = for_command(record.notes);
  object["curve"] = Json::array();
  for (const auto& [epoch, loss, held_out_loss] : record.curve) {
    object["curve"].push_back({{"epoch", epoch}, {"loss", loss}, {"held_out_loss", held_out_loss}});
  }
  return to_text(object);
}

std::string evaluation_json(const Model& model, const Evaluation& evaluation) {
  const std::size_t classes = model.decoder().classes.size();
  Json object = task_json(model.decoder());
  object["rows"] = evaluation.scores.rows;
  add_scores(evaluation.scores, evaluation.baseline, object);
  if (classes > kMostMatrixClasses) {
    Json& cells = object["confusion_cells"] = Json::array();
    for (const auto& cell : evaluation.scores.confusion) {
      cells.push_back({cell.truth, cell.predicted, cell.rows});
    }
  } else if (classes > 0) {
    std::vector matrix(classes, std::vector<std::size_t>(classes));
    for (const auto& cell : evaluation.scores.confusion) {
      matrix[cell.truth][cell.predicted] = cell.rows;
    }
    object["confusion"] = matrix;
  }
  object["importance_metric"] = evaluation.importance_metric;
  Json& importance = object["importance"] = Json::array();
  for (const auto& [column, increase] : evaluation.importance) {
    importance.push_back({{"column", column}, {"increase", increase}});
  }
  object["notes"] = for_command(evaluation.notes);
  return to_text(object);
}

}  // namespace moonlet

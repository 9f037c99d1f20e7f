#include "moonlet/report/page_data.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "moonlet/assess/summary.hpp"
#include "moonlet/report/probes.hpp"
#include "moonlet/tasks/metric_text.hpp"
#include "moonlet/tasks/task.hpp"

namespace moonlet::report {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostEffects = 6;
constexpr std::size_t kMostWorstColumns = 8;
constexpr std::size_t kMostRocCurves = 40;
constexpr std::size_t kMostBoundaryPoints = 1000;

/// Users' text, with anything that could disturb the text around it made visible.
Json texts(const std::vector<std::string>& lines) {
  Json list = Json::array();
  for (const std::string& line : lines) list.push_back(printable(line));
  return list;
}

void omit_folders(Json& value, const std::vector<std::string>& paths) {
  auto& text = value.get_ref<std::string&>();
  for (const std::string& path : paths) {
    const std::string shown = printable(path);
    const std::size_t at = text.find(shown);
    if (at == std::string::npos) continue;
    text.replace(at, shown.size(), printable(std::filesystem::path(path).filename().string()));
  }
}

/// Five decimals are more than a chart can show of a share.
double share(double value) { return std::round(value * 1e5) / 1e5; }

Json metrics_json(const Model& model, const Evaluation& evaluation) {
  const TrainingRecord& record = model.record();
  Json list = Json::array();
  for (const Metric& metric : evaluation.scores.metrics) {
    const auto text = [&](const std::vector<Metric>& source) {
      const double value = find_metric(source, metric.name);
      return std::isnan(value) ? "" : metric_text(metric.name, value);
    };
    if (std::isnan(metric.value)) continue;
    list.push_back({{"name", metric.name},
                    {"title", metric_title(metric.name) + model.decoder().rules().metric_scope(
                                                              model.decoder(), metric.name)},
                    {"value", text(evaluation.scores.metrics)},
                    {"baseline", text(evaluation.baseline)},
                    {"heldOut", text(record.scores.metrics)},
                    {"linear", text(record.linear)}});
  }
  return list;
}

Json parts_json(const std::vector<PartScores>& parts) {
  Json object{{"titles", Json::array()}, {"items", Json::array()}};
  for (const Metric& metric : parts.front().metrics) {
    object["titles"].push_back(metric_title(metric.name));
  }
  for (const PartScores& part : parts) {
    Json scores = Json::array();
    for (const Metric& metric : part.metrics) {
      scores.push_back(metric_text(metric.name, metric.value));
    }
    object["items"].push_back(
        {{"name", printable(part.name)}, {"rows", part.rows}, {"scores", scores}});
  }
  return object;
}

/// The lowest area first.
Json roc_json(const Decoder& decoder, const std::vector<PartScores>& parts) {
  std::vector<int> outputs;
  const bool one_curve = decoder.width() == 2 && decoder.positive >= 0;
  for (int j = 0; j < decoder.width(); ++j) {
    if (!parts[j].roc.empty() && (!one_curve || j == decoder.positive)) outputs.push_back(j);
  }
  const auto area = [&](int j) { return find_metric(parts[j].metrics, "auc"); };
  std::ranges::stable_sort(outputs, {}, area);
  outputs.resize(std::min(outputs.size(), kMostRocCurves));
  Json list = Json::array();
  for (const int j : outputs) {
    Json points = Json::array();
    for (const auto& [x, y] : parts[j].roc) points.push_back({share(x), share(y)});
    list.push_back({{"output", j}, {"auc", metric_text("auc", area(j))}, {"points", points}});
  }
  return list;
}

Json calibration_json(const Observations& observations) {
  Json list = Json::array();
  for (const auto& [count, weight, stated, came_true] : observations.calibration()) {
    if (count == 0) continue;
    list.push_back({{"count", count}, {"stated", stated / weight}, {"seen", came_true / weight}});
  }
  return list;
}

Json axis_json(const ColumnEncoding& column) {
  return {{"name", printable(column.name)}, {"type", type_name(column.type)}};
}

Json boundary_json(const Model& model, Sample sample, int threads) {
  if (model.inputs() != 2 || model.encoder().columns().size() != 2 ||
      !model.decoder().has_classes())
    return nullptr;
  const Regions regions = regions_of(model, sample, threads);
  if (regions.runs.empty()) return nullptr;
  Json object{{"side", Regions::kSide}, {"runs", regions.runs}, {"points", Json::array()}};
  for (int i = 0; i < 2; ++i) {
    const ColumnEncoding& column = model.encoder().columns()[i];
    Json axis = axis_json(column);
    axis.update({{"low", regions.low[i]},
                 {"high", regions.high[i]},
                 {"categories", texts(column.categories)}});
    object["axes"].push_back(axis);
  }
  for (const SampledRow* row : sample.first(std::min(sample.size(), kMostBoundaryPoints))) {
    if (row->label < 0 || std::isnan(row->raw[0]) || std::isnan(row->raw[1])) continue;
    object["points"].push_back({row->raw[0], row->raw[1], row->label});
  }
  return object;
}

Json targets_json(const Observations& observations, Sample sample) {
  Json list = Json::array();
  const std::size_t targets = observations.coverage().size();
  const Sample drawn = sample.first(std::min(sample.size(), 500 + 4000 / targets));
  for (std::size_t j = 0; j < targets; ++j) {
    Json target{{"points", Json::array()}, {"coverage", Json::array()}};
    for (const SampledRow* row : drawn) {
      target["points"].push_back({row->prediction[j], row->truth[j]});
    }
    for (const Coverage& level : observations.coverage()[j]) {
      target["coverage"].push_back({{"level", level.level},
                                    {"covered", level.covered / observations.weight()},
                                    {"width", level.width / observations.weight()}});
    }
    list.push_back(std::move(target));
  }
  return list;
}

/// The model's first columns stand in where importance is unknown.
std::vector<int> leading_columns(const Model& model, const Evaluation& evaluation) {
  const std::vector<ColumnEncoding>& all = model.encoder().columns();
  const std::vector<Importance>& ranked = evaluation.importance;
  std::vector<int> columns;
  const std::size_t count = ranked.empty() ? all.size() : ranked.size();
  for (std::size_t i = 0; i < std::min(count, kMostWorstColumns); ++i) {
    const std::string& name = ranked.empty() ? all[i].name : ranked[i].column;
    columns.push_back(
        static_cast<int>(std::ranges::find(all, name, &ColumnEncoding::name) - all.begin()));
  }
  return columns;
}

Json effects_json(const Model& model, const std::vector<int>& columns, Sample sample, int threads) {
  Json list = Json::array();
  for (const int index : columns) {
    if (list.size() == kMostEffects) break;
    const Effect effect = effect_of(model, index, sample, threads);
    if (effect.values.size() < 2) continue;
    const ColumnEncoding& column = model.encoder().columns()[index];
    Json object = axis_json(column);
    for (const double value : effect.values) {
      object["values"].push_back(column.is_category()
                                     ? Json(printable(column.categories[static_cast<int>(value)]))
                                     : Json(value));
    }
    for (const auto& [output, mean, low, high] : effect.curves) {
      object["curves"].push_back(
          {{"output", output}, {"mean", mean}, {"low", low}, {"high", high}});
    }
    list.push_back(std::move(object));
  }
  return list;
}

Json worst_json(const Model& model, const std::vector<int>& columns,
                const std::vector<WorstRow>& rows) {
  Json object{{"columns", Json::array()}, {"rows", Json::array()}};
  for (const int i : columns) object["columns"].push_back(axis_json(model.encoder().columns()[i]));
  for (const WorstRow& row : rows) {
    Json cells = Json::array();
    for (const int i : columns) cells.push_back(printable(row.cells[i]));
    object["rows"].push_back({{"place", printable(row.place)},
                              {"target", printable(row.target)},
                              {"truth", printable(row.truth)},
                              {"prediction", printable(row.prediction)},
                              {"detail", row.detail},
                              {"cells", cells}});
  }
  return object;
}

/// Neighbours that are alike, as an ensemble's members are, appear once, with their count.
Json layer_json(const Layer& layer, int inputs) {
  std::string detail(64, '\0');
  layer.print_detail(detail);
  const bool is_chain = std::string_view(layer.kind()) != "parallel";
  Json children = Json::array();
  Json previous;
  int width = inputs;
  for (int i = 0; i < layer.child_count(); ++i) {
    Json child = layer_json(layer.child(i), width);
    if (is_chain) width = child["width"];
    if (child == previous) {
      children.back()["count"] = children.back()["count"].get<int>() + 1;
    } else {
      children.push_back(previous = std::move(child));
    }
  }
  return {{"kind", layer.kind()},
          {"detail", detail.c_str()},
          {"width", layer.out_width(inputs)},
          {"parameters", layer.parameter_count()},
          {"count", 1},
          {"children", std::move(children)}};
}

Json training_json(const Model& model) {
  const TrainingRecord& record = model.record();
  Json object{{"rows", record.rows},
              {"preset", printable(record.preset)},
              {"method", printable(record.method)},
              {"scoredOn", printable(record.scored_on)},
              {"notes", for_command(record.notes)},
              {"curve", Json::array()}};
  for (const auto& [column, why] : record.left_out) {
    object["notes"].push_back("Left out " + in_quotes(column) + ": " + printable(why));
  }
  for (const auto& [epoch, loss, held_out_loss] : record.curve) {
    object["curve"].push_back({epoch, loss, held_out_loss});
  }
  return object;
}

/// No "<" is left, so no text can end the element or open a comment.
std::string script_text(const Json& data) {
  std::string text;
  for (const char c : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    text.append(c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1));
  }
  return text;
}

}  // namespace

std::string page_data(const Model& model, const ReportOptions& options,
                      const Evaluation& evaluation, const Observations& observations) {
  const Decoder& decoder = model.decoder();
  const Scores& scores = evaluation.scores;
  const std::vector<const SampledRow*> sample = observations.sample();
  if (sample.empty()) throw Error("every row has a weight of 0");
  const std::vector<int> columns = leading_columns(model, evaluation);
  const int threads = options.evaluation.threads;
  Json data{{"version", MOONLET_VERSION},
            {"modelName", printable(options.model_name)},
            {"dataName", printable(options.data_name)},
            {"task", name_of(decoder.task)},
            {"summary", task_text(model.encoder(), decoder, model.record())},
            {"rows", scores.rows},
            {"notes", for_command(evaluation.notes)},
            {"baselineTitle", decoder.rules().baseline_title()},
            {"metrics", metrics_json(model, evaluation)},
            {"parts", parts_json(scores.parts)},
            {"importance", Json::array()},
            {"effects", effects_json(model, columns, sample, threads)},
            {"worst", worst_json(model, columns, observations.worst())},
            {"columns", model.encoder().columns().size()},
            {"features", model.encoder().width()},
            {"network", layer_json(model.network(), model.encoder().width())},
            {"training", training_json(model)}};
  for (const auto& [column, increase] : evaluation.importance) {
    data["importance"].push_back({{"name", printable(column)},
                                  {"increase", increase},
                                  {"text", metric_text(evaluation.importance_metric, increase)}});
  }
  for (Json& note : data["notes"]) omit_folders(note, options.data_paths);
  for (Json& row : data["worst"]["rows"]) omit_folders(row["place"], options.data_paths);
  data["importanceTitle"] = metric_title(evaluation.importance_metric);
  if (!decoder.gives_probabilities()) {
    data["targets"] = targets_json(observations, sample);
    return script_text(data);
  }
  Json confusion = Json::array();
  for (const auto& [truth, predicted, rows] : scores.confusion) {
    confusion.push_back({truth, predicted, rows});
  }
  data["classes"] = {{"positive", decoder.width() == 2 ? decoder.positive : -1},
                     {"confusion", std::move(confusion)},
                     {"roc", roc_json(decoder, scores.parts)},
                     {"calibration", calibration_json(observations)},
                     {"boundary", boundary_json(model, sample, threads)}};
  return script_text(data);
}

}  // namespace moonlet::report

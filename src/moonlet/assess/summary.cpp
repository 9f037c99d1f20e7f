#include "moonlet/assess/summary.hpp"

#include <map>

#include "moonlet/io/memory_limit.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/text_table.hpp"
#include "moonlet/tasks/metric_text.hpp"
#include "moonlet/tasks/task.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kMostParts = 40;
constexpr std::size_t kMostMatrixClasses = 12;
constexpr std::size_t kMostListed = 10;

std::string scores_text(const Decoder& decoder, const std::vector<Metric>& metrics,
                        const std::vector<Metric>& linear, const std::vector<Metric>& baseline) {
  const auto cell = [](const std::vector<Metric>& source, const std::string& name) {
    return source.empty() ? "" : metric_text(name, find_metric(source, name));
  };
  const char* trivial = decoder.rules().baseline_title();
  TextTable table("lrlr");
  table.add({"", "model", "", linear.empty() ? "" : "linear", baseline.empty() ? "" : trivial});
  for (const auto& [name, value, spread] : metrics) {
    table.add({metric_title(name) + decoder.rules().metric_scope(decoder, name),
               metric_text(name, value), std::isnan(spread) ? "" : "± " + metric_text(name, spread),
               cell(linear, name), cell(baseline, name)});
  }
  return table.text();
}

std::string parts_text(const Decoder& decoder, const std::vector<PartScores>& parts) {
  TextTable table("lr");
  std::vector<std::string> titles{decoder.rules().output_noun(), "rows"};
  for (const Metric& metric : parts.front().metrics) titles.push_back(metric_title(metric.name));
  table.add(titles);
  for (std::size_t i = 0; i < std::min(parts.size(), kMostParts); ++i) {
    std::vector<std::string> cells{parts[i].name, std::to_string(parts[i].rows)};
    for (const Metric& metric : parts[i].metrics) {
      cells.push_back(metric_text(metric.name, metric.value));
    }
    table.add(cells);
  }
  if (parts.size() <= kMostParts) return table.text();
  return table.text() + "  and " + std::to_string(parts.size() - kMostParts) +
         " more, which the JSON form lists\n";
}

std::string confusion_text(const std::vector<std::string>& classes,
                           std::vector<ConfusionCell> cells) {
  if (classes.size() > kMostMatrixClasses) {
    std::erase_if(cells, [](const ConfusionCell& cell) { return cell.truth == cell.predicted; });
    if (cells.empty()) return "";
    std::ranges::stable_sort(cells, std::greater(), &ConfusionCell::rows);
    cells.resize(std::min(cells.size(), kMostListed));
    TextTable table("llr");
    table.add({"truth", "predicted", "rows"});
    for (const auto& [truth, predicted, rows] : cells) {
      table.add({classes[truth], classes[predicted], std::to_string(rows)});
    }
    return "\nThe commonest confusions:\n" + table.text();
  }
  std::vector<std::vector<std::string>> rows(classes.size() + 1, {classes.size() + 1, "0"});
  rows[0][0] = "";
  for (std::size_t i = 0; i < classes.size(); ++i) rows[0][i + 1] = rows[i + 1][0] = classes[i];
  for (const auto& cell : cells) {
    rows[cell.truth + 1][cell.predicted + 1] = std::to_string(cell.rows);
  }
  TextTable table("lr");
  for (auto& row : rows) table.add(std::move(row));
  return "\nConfusion matrix, with the truth down and the prediction across:\n" + table.text();
}

std::string importance_text(const Evaluation& evaluation) {
  const std::vector<Importance>& columns = evaluation.importance;
  TextTable table("lrl");
  for (std::size_t i = 0; i < std::min(columns.size(), kMostListed); ++i) {
    const double share = columns[i].increase / columns[0].increase;
    const bool has_bar = columns[i].increase > 0 && share <= 1;
    table.add({columns[i].column, metric_text(evaluation.importance_metric, columns[i].increase),
               std::string(has_bar ? std::lround(20 * share) : 0, '#')});
  }
  return "\nThe rise in " + metric_title(evaluation.importance_metric) +
         " when a column is shuffled:\n" + table.text();
}

void add_layers(const Layer& layer, const std::string& indent, TextTable& table) {
  std::string detail(64, '\0');
  layer.print_detail(detail);
  const std::size_t parameters = layer.parameter_count();
  table.add(
      {indent + layer.kind(), detail.c_str(), parameters > 0 ? std::to_string(parameters) : ""});
  // The members of an ensemble are alike, so one stands for all.
  const bool is_ensemble = std::string_view(layer.kind()) == "parallel" && layer.child_count() > 3;
  for (int i = 0; i < (is_ensemble ? 1 : layer.child_count()); ++i) {
    add_layers(layer.child(i), indent + "  ", table);
  }
  if (is_ensemble) {
    table.add({indent + "  and " + std::to_string(layer.child_count() - 1) + " more"});
  }
}

}  // namespace

std::string task_text(const Encoder& encoder, const Decoder& decoder,
                      const TrainingRecord& record) {
  std::string text = decoder.rules().title(decoder);
  text += " from " + count_of(encoder.columns().size(), "column");
  return text + (record.rows > 0 ? " and " + count_of(record.rows, "row") : "") + ".\n";
}

std::string columns_text(const Encoder& encoder, const TrainingRecord& record,
                         std::size_t most_lines) {
  // Where not all fit, columns with gaps come first in the choice, then dates, then categories.
  std::vector<const ColumnEncoding*> shown;
  for (const ColumnEncoding& column : encoder.columns()) shown.push_back(&column);
  std::ranges::stable_sort(shown, std::greater(), [](const ColumnEncoding* column) {
    return 4 * (column->gaps > 0) + 2 * column->is_date() + column->is_category();
  });
  std::size_t listed = shown.size() <= most_lines ? shown.size() : most_lines - 1;
  const auto is_plain = [](const ColumnEncoding* c) { return c->gaps == 0 && c->is_number(); };
  if (listed < shown.size()) {
    listed = std::min<std::size_t>(listed, std::ranges::find_if(shown, is_plain) - shown.begin());
  }
  std::map<ColumnType, std::size_t> unlisted;
  for (std::size_t i = listed; i < shown.size(); ++i) ++unlisted[shown[i]->type];
  shown.resize(listed);
  std::ranges::sort(shown);

  TextTable table("l");
  for (const ColumnEncoding* column : shown) {
    table.add({column->name, std::string(column->kind_name()), column->kind().values_text(*column),
               column->gaps > 0 ? count_of(column->gaps, "gap") : ""});
  }
  for (std::size_t i = 0; i < std::min(record.left_out.size(), most_lines); ++i) {
    table.add({record.left_out[i].column, "left out", record.left_out[i].why});
  }
  std::string rest;
  const auto count = [&](std::size_t columns, const std::string& noun) {
    if (columns > 0) rest += (rest.empty() ? "" : ", ") + count_of(columns, noun + " column");
  };
  for (const auto& [type, columns] : unlisted) count(columns, std::string(type_name(type)));
  count(record.left_out.size() - std::min(record.left_out.size(), most_lines), "left-out");
  if (rest.empty()) return table.text();
  return table.text() + (shown.empty() ? "  " : "  and ") + rest + " (`summary` lists them)\n";
}

std::string held_out_text(const Model& model) {
  const TrainingRecord& record = model.record();
  if (record.scores.rows == 0) {
    return record.rows > 0 ? "No score: there were too few rows to hold any out.\n" : "";
  }
  std::string text =
      "Scores on " + printable(record.scored_on) + ":\n" +
      scores_text(model.decoder(), record.scores.metrics, record.linear, record.baseline);
  if (model.decoder().targets.size() > 1 && !record.scores.parts.empty()) {
    text += "\n" + parts_text(model.decoder(), record.scores.parts);
  }
  if (const Scores& known = record.scores_known_groups; known.rows > 0) {
    text += "\nThose are for new groups. For new rows of known groups, on " +
            count_of(known.rows, "other held-out row") + ":\n" +
            scores_text(model.decoder(), known.metrics, {}, {});
  }
  return text;
}

std::string summary_text(const Model& model, const Message::Spelling& spelling) {
  const TrainingRecord& record = model.record();
  const Decoder& decoder = model.decoder();
  std::string text = task_text(model.encoder(), decoder, record) +
                     columns_text(model.encoder(), record, kMaxColumns);
  for (const Message& note : record.notes) text += printable(note.text(spelling)) + "\n";
  if (decoder.threshold) {
    text += "Predicts " +
            (decoder.positive >= 0 ? in_quotes(decoder.classes[decoder.positive]) : "each label") +
            " from a probability of " + number_text(*decoder.threshold) + ".\n";
  }
  const std::size_t parameters = model.network().parameter_count();
  text += "\n" + count_of(parameters, "parameter") + " (" +
          size_text(static_cast<double>(parameters * sizeof(float))) + ")";
  if (!record.preset.empty()) text += ", preset " + printable(record.preset);
  if (!record.method.empty()) text += ": " + printable(record.method);
  TextTable layers("llr");
  add_layers(model.network(), "", layers);
  const std::string scores = held_out_text(model);
  return text + "\n" + layers.text() + (scores.empty() ? "" : "\n" + scores);
}

std::string comparison_text(
    const Decoder& decoder,
    const std::vector<std::pair<std::string, std::vector<Metric>>>& columns) {
  TextTable table("lr");
  std::vector<std::string> cells = {""};
  for (const auto& column : columns) cells.push_back(column.first);
  table.add(cells);
  for (const Metric& metric : columns.front().second) {
    cells = {metric_title(metric.name) + decoder.rules().metric_scope(decoder, metric.name)};
    for (const auto& column : columns) {
      cells.push_back(metric_text(metric.name, find_metric(column.second, metric.name)));
    }
    table.add(cells);
  }
  return table.text();
}

std::string evaluation_text(const Model& model, const Evaluation& evaluation) {
  const Decoder& decoder = model.decoder();
  const Scores& scores = evaluation.scores;
  std::string text = "Scores on " + count_of(scores.rows, "row") + ":\n" +
                     scores_text(decoder, scores.metrics, {}, evaluation.baseline);
  if (scores.parts.size() > 1) text += "\n" + parts_text(decoder, scores.parts);
  if (decoder.has_classes()) text += confusion_text(decoder.classes, scores.confusion);
  if (!evaluation.importance.empty()) text += importance_text(evaluation);
  return text;
}

}  // namespace moonlet

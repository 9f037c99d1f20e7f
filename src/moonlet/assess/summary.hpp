#pragma once

// Models and scores as text for a terminal, and as JSON.

#include <string>
#include <vector>

#include "moonlet/assess/evaluator.hpp"
#include "moonlet/model/model.hpp"

namespace moonlet {

/// One line, such as: Classify "species" (3 classes) from 4 columns and 150 rows.
std::string task_text(const Encoder& encoder, const Decoder& decoder, const TrainingRecord& record);
/// Each column's type, range and gaps, and why any was left out. Beyond `most_lines`, the columns
/// with nothing to remark on are only counted.
std::string columns_text(const Encoder& encoder, const TrainingRecord& record,
                         std::size_t most_lines);
/// The held-out scores beside the baselines, and the rows that they came from.
std::string held_out_text(const Model& model);
/// All of the above, and the layers.
std::string summary_text(const Model& model, const Message::Spelling& spelling = spell_flag);
std::string evaluation_text(const Model& model, const Evaluation& evaluation);
/// A column of the same metrics under each title.
std::string comparison_text(
    const Decoder& decoder,
    const std::vector<std::pair<std::string, std::vector<Metric>>>& columns);

/// `extra` adds text or number fields to the object.
using JsonFields = std::vector<std::pair<std::string, std::variant<std::string, double>>>;
std::string summary_json(const Model& model, const JsonFields& extra = {});
std::string evaluation_json(const Model& model, const Evaluation& evaluation);

}  // namespace moonlet

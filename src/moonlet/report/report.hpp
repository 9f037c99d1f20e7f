#pragma once

// A model and its results on a table, as one HTML page that needs no network.

#include <memory>
#include <string>
#include <vector>

#include "moonlet/assess/evaluator.hpp"
#include "moonlet/base/message.hpp"

namespace moonlet {

struct ReportOptions {
  EvaluateOptions evaluation = {};
  /// For the page's heading; either may be empty.
  std::string model_name = {};
  std::string data_name = {};
  /// The files that the rows came from. A page gets passed on, so it omits their folders.
  std::vector<std::string> data_paths = {};
};

struct Report {
  std::string html;
  Notes notes;  ///< About the rows, one line each. The page shows them too.
};

/// Takes tables that hold the model's inputs and targets, a chunk at a time, in bounded memory.
class Reporter {
 public:
  /// Throws if the library was built without Chart.js.
  explicit Reporter(const Model& model, ReportOptions options = {});
  ~Reporter();

  void add(const Table& chunk);
  /// `notes` are any of the caller's, such as a reader's. Throws if no row had a target.
  Report finish(Notes notes = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string report_html(const Model& model, const Table& table, const ReportOptions& options = {});

}  // namespace moonlet

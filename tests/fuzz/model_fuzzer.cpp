// Any bytes give a model that predicts, describes itself and saves, or an Error.
//
// Random changes would all stop at the checksum, so the input is also read as three lines (the
// model's JSON, the tensors' entries and their data) and sealed into a file.

#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

#include "moonlet/model.hpp"
#include "tests/model/sealed_file.hpp"

namespace {

void use(const std::string& bytes) {
  std::optional<moonlet::Model> model;
  try {
    model = moonlet::Model::from_bytes(bytes);
  } catch (const moonlet::Error&) {
    return;
  }
  std::vector<double> out(model->outputs());
  for (const double value : {0.0, 1e300, moonlet::kUnknown}) {
    model->predict(std::vector<double>(model->inputs(), value), out);
    if (model->decoder().task == moonlet::Task::CLASSIFY) model->decoder().choose(out.data());
  }
  moonlet::summary_text(*model);
  moonlet::summary_json(*model);
  model->to_bytes();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  use(bytes);
  std::istringstream lines(bytes);
  std::string model;
  std::string tensors;
  std::string values;
  std::getline(std::getline(std::getline(lines, model), tensors), values);
  use(moonlet::test::sealed_file(model, tensors, values));
  return 0;
}

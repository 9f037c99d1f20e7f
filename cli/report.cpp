#include "moonlet/report/report.hpp"

#include <filesystem>

#include "cli/output.hpp"
#include "cli/scored_files.hpp"

namespace moonlet::cli {
namespace {

std::string file_name(const std::string& path) { return std::filesystem::path(path).filename(); }

class WriteReport final : public Command {
 public:
  const char* name() const override { return "report"; }
  const char* purpose() const override {
    return "Write a page of scores and charts for a model, on rows whose targets are known";
  }

  std::vector<Argument> arguments() override {
    return files_.arguments(
        text_option("-o,--output", "FILE", "The page to write; by default, report.html", output_));
  }

  void run() override {
    std::vector<std::string> inputs = files_.data.paths;
    inputs.insert(inputs.end(), {files_.model_path, files_.data.labels});
    OutputFile file(output_, FileKind::starting_with("a report", "<!doctype html>"), inputs);
    const Model model = Model::load(files_.model_path);
    Reporter reporter(model, {files_.options, file_name(files_.model_path), data_name(), inputs});
    const Report report =
        reporter.finish(files_.read(model, [&](const Table& chunk) { reporter.add(chunk); }));
    print_notes(report.notes);
    file.write(report.html);
    file.commit();
    if (output_ != "-") print_note("Wrote " + output_ + ". Open it in a browser.");
  }

 private:
  std::string data_name() const {
    const std::vector<std::string>& paths = files_.data.paths;
    if (paths.size() == 1) return paths[0] == "-" ? "" : file_name(paths[0]);
    return count_of(paths.size(), "file");
  }

  ScoredFiles files_;
  std::string output_ = "report.html";
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<WriteReport>(); }

}  // namespace moonlet::cli

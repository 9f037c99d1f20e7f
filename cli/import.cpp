#include "moonlet/formats/import.hpp"

#include <filesystem>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "moonlet/assess/summary.hpp"

namespace moonlet::cli {
namespace {

/// Splits a list as a CSV header is: quotes keep a comma, and are doubled to keep one of them.
std::vector<std::string> split_list(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.ends_with('\r')) text.remove_suffix(1);
  std::vector<std::string> items(1);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"' && quoted && text.substr(i + 1).starts_with('"')) {
      items.back() += text[i++];
    } else if (text[i] == '"' && (quoted || items.back().empty())) {
      quoted = !quoted;
    } else if (text[i] == ',' && !quoted) {
      items.emplace_back();
    } else {
      items.back() += text[i];
    }
  }
  return items;
}

class Import final : public Command {
 public:
  const char* name() const override { return "import"; }
  const char* purpose() const override { return "Make a model of an ONNX or PyTorch network"; }

  std::vector<Argument> arguments() override {
    Argument file = text_option("FILE", "FILE", "NAME.onnx, or NAME.safetensors", path_);
    file.required = true;
    std::vector<Argument> list{
        file,
        text_option("-o,--output", "MODEL", "Where to save it (default: NAME.moonlet)", output_),
        {"--task", "TASK", "classify, regress or multilabel (default: what the last step shows)",
         [this](const std::string& value) {
           FitOptions parsed;
           set_option(parsed, "task", value);
           options_.task = parsed.task;
         }},
        {"--activation", "NAME", "For safetensors: what follows each hidden layer, or a list",
         [this](const std::string& value) {
           for (const std::string& item : split_list(value)) {
             options_.activations.push_back(activation_named(item));
           }
         }},
        {"--columns", "A,B", "The inputs' names in order, which the targets' may follow",
         [this](const std::string& value) { options_.columns = split_list(value); }},
        {"--target", "COL", "The name of what is predicted; repeat it for several",
         [this](const std::string& value) { options_.targets.push_back(value); }, true},
        {"--classes", "X,Y", "The classes' names, in the order of the outputs",
         [this](const std::string& value) { options_.classes = split_list(value); }},
    };
    for (Argument& argument : list) argument.choices = choices_of(argument.name.substr(2));
    return list;
  }

  void run() override {
    if (output_.empty()) output_ = std::filesystem::path(path_).stem().string() + ".moonlet";
    OutputFile file(output_, FileKind::model(), {path_});
    const auto [model, notes] = import_model(path_, options_);
    file.write(model.to_bytes());
    file.commit();
    if (output_ != "-") print_result(summary_text(model) + "\nSaved " + printable(output_) + ".\n");
    print_notes(notes);
  }

 private:
  std::string path_;
  std::string output_;
  ImportOptions options_;
};

}  // namespace

std::unique_ptr<Command> import_command() { return std::make_unique<Import>(); }

}  // namespace moonlet::cli

#include "cli/generate.hpp"

#include <map>

#include "cli/command.hpp"
#include "cli/output.hpp"

namespace moonlet::cli {
namespace {

class Generate final : public Command {
 public:
  const char* name() const override { return "generate"; }
  const char* purpose() const override { return "Write a shell's completions, or the man page"; }

  std::vector<Argument> arguments() override {
    Argument form{"FORM", "NAME", "bash, zsh, fish or man", [this](const std::string& text) {
                    if (!writers_.contains(text)) {
                      throw Error("expected bash, zsh, fish or man, but got " + in_quotes(text));
                    }
                    form_ = text;
                  }};
    form.required = true;
    for (const auto& [known, write] : writers_) form.choices.push_back(known);
    return {form, text_option("-o,--output", "FILE", "Where to write (default: standard output)",
                              output_)};
  }

  void run() override {
    constexpr std::size_t kStableStart = 12;  // Every release's text starts the same.
    const std::string text = writers_.at(form_)();
    OutputFile file(output_,
                    FileKind::starting_with("what `moonlet generate " + form_ + "` writes",
                                            text.substr(0, kStableStart)),
                    {});
    file.write(text);
    file.commit();
  }

 private:
  std::map<std::string, std::string (*)()> writers_{{"bash", bash_completion},
                                                    {"zsh", zsh_completion},
                                                    {"fish", fish_completion},
                                                    {"man", man_page}};
  std::string form_;
  std::string output_;
};

}  // namespace

std::string escaped(const std::string& text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

std::unique_ptr<Command> generate_command() { return std::make_unique<Generate>(); }

}  // namespace moonlet::cli

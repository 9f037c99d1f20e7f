#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "moonlet/formats/export.hpp"

namespace moonlet::test {

inline std::string text_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// A program made of exported headers and statements, which hand numbers back with `put(x)`.
class CProgram {
 public:
  CProgram() {
    std::string pattern = ::testing::TempDir() + "moonlet-XXXXXX";
    folder_ = mkdtemp(pattern.data());
  }
  ~CProgram() { std::filesystem::remove_all(folder_); }

  ExportReport include(const Model& model, const std::string& stem, ExportOptions options = {}) {
    includes_ += "#include \"" + stem + ".h\"\n";
    return export_model(model, folder_ / (stem + ".h"), options);
  }

  void edit(const std::string& stem, const std::string& from, const std::string& to) const {
    std::string text = text_of(folder_ / (stem + ".h"));
    std::ofstream(folder_ / (stem + ".h")) << text.replace(text.find(from), from.size(), to);
  }

  void add(const std::string& statements) { body_ += "{\n" + statements + "\n}\n"; }

  /// Calls `function(in, out)` on each row, and puts the outputs.
  template <class T>
  void add_calls(const std::string& function, const std::vector<T>& rows, int inputs, int outputs) {
    const std::string type = sizeof(T) == 1 ? "int8_t" : "float";
    const std::string file = "rows" + std::to_string(body_.size());
    std::ofstream(folder_ / file, std::ios::binary)
        .write(reinterpret_cast<const char*>(rows.data()),
               static_cast<std::streamsize>(rows.size() * sizeof(T)));
    add("FILE* file = fopen(\"" + file + "\", \"rb\"); size_t j; " + type + " in[" +
        std::to_string(inputs) + "], out[" + std::to_string(outputs) + "];\n" +
        "while (fread(in, sizeof in, 1, file) == 1) { " + function + "(in, out);\n" +
        "for (j = 0; j < sizeof out / sizeof *out; ++j) put(out[j]); }\nfclose(file);");
  }

  /// `compiler` is a command with its flags. Any warning fails the test.
  std::vector<double> run(const std::string& compiler) const {
    std::ofstream(folder_ / "main.c")
        << includes_ << "#include <stdio.h>\n#define put(x) printf(\"%.17g\\n\", (double)(x))\n"
        << "int main(void) {\n"
        << body_ << "return 0;\n}\n";
    const std::string command = "cd '" + folder_.string() + "' && " + compiler +
                                " -Wall -Wextra -pedantic -Wdouble-promotion -Wshadow -Wconversion"
                                " -Werror main.c -lm -o main >log 2>&1 && ./main >out 2>log";
    EXPECT_EQ(std::system(command.c_str()), 0) << text_of(folder_ / "log").substr(0, 4000);
    std::vector<double> numbers;
    std::ifstream out(folder_ / "out");
    for (std::string word; out >> word;) numbers.push_back(std::stod(word));
    return numbers;
  }

 private:
  std::filesystem::path folder_;
  std::string includes_;
  std::string body_;
};

inline constexpr const char* kC99 = "cc -std=c99 -O2";
/// The scalar code that a microcontroller runs, with every access checked.
inline constexpr const char* kCheckedCpp =
    "c++ -x c++ -std=c++11 -U__SSE2__ -U__ARM_NEON -fsanitize=address,undefined "
    "-fno-sanitize-recover=all";

inline void expect_answers(const std::vector<double>& found, const std::vector<double>& wanted,
                           double tolerance = 1e-5) {
  ASSERT_EQ(found.size(), wanted.size());
  for (size_t k = 0; k < found.size(); ++k) {
    ASSERT_NEAR(found[k], wanted[k], tolerance * std::max(1.0, std::abs(wanted[k]))) << "at " << k;
  }
}

}  // namespace moonlet::test

#pragma once

#include <zlib.h>

#include <cstdint>
#include <cstdio>
#include <string>

namespace moonlet::test {

/// A model file with a right length and checksum, written from docs/model-format.md alone.
/// `tensors` holds the header's entries for them, each after a comma.
inline std::string sealed_file(const std::string& model, const std::string& tensors,
                               const std::string& data, const std::string& version = "1") {
  std::string header = R"({"__metadata__":{"checksum":"00000000","format":"moonlet",)";
  header += R"("format_version":")" + version + R"(","model":")";
  for (const char letter : model) {
    if (letter == '"' || letter == '\\') header += '\\';
    header += letter;
  }
  header += "\"}" + tensors + "}";
  const std::uint64_t length = header.size();
  std::string file = std::string(reinterpret_cast<const char*>(&length), 8) + header + data;
  char digits[17];
  std::snprintf(digits, sizeof digits, "%08lx",
                crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), file.size()));
  return file.replace(file.find("00000000"), 8, digits);
}

}  // namespace moonlet::test

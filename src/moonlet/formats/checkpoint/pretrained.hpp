#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "moonlet/io/mapped_file.hpp"
#include "moonlet/io/safetensors.hpp"

namespace moonlet {

/// The tensors of a Hugging Face checkpoint, mapped and not read, and the config.json beside them.
class Pretrained {
 public:
  /// A .safetensors file, the .index.json of several, or the folder that holds either. Shards
  /// need only be present if their tensors are used.
  explicit Pretrained(const std::string& path);

  /// Every tensor's name, in sorted order.
  std::vector<std::string> names() const;
  bool has(const std::string& name) const;
  const StoredTensor& tensor(const std::string& name) const;
  /// Gives back the memory of all that has been read.
  void release() const;

  /// The first of these settings that config.json has for its language model, with a value of that
  /// type.
  std::optional<std::string> text_setting(std::initializer_list<const char*> keys) const;
  std::optional<double> number_setting(std::initializer_list<const char*> keys) const;

  /// Throws an `Error` that names the checkpoint.
  [[noreturn]] void refuse(const std::string& why) const;

 private:
  void add_file(const std::string& path);
  void add_shards(const std::string& index_path);
  void read_config(const std::string& path);

  std::string path_;
  std::deque<MappedFile> files_;
  std::map<std::string, StoredTensor, std::less<>> tensors_;
  std::map<std::string, std::string> absent_;  ///< From a tensor to the shard that should hold it.
  std::map<std::string, std::string> texts_;
  std::map<std::string, double> numbers_;
};

/// Whether `path` is a folder, an index, or a safetensors file that is not a moonlet model.
bool is_pretrained(const std::string& path);

}  // namespace moonlet

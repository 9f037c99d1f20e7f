#include "moonlet/formats/checkpoint/pretrained.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "moonlet/base/error.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

fs::file_type type_of(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored).type();
}

json json_object_in(const std::string& path) {
  json object = json::parse(MappedFile(path).bytes(), nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) throw Error(printable(path) + ": this is not a valid JSON object");
  return object;
}

template <class Value>
std::optional<Value> first_of(const std::map<std::string, Value>& settings,
                              std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto found = settings.find(key); found != settings.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace

Pretrained::Pretrained(const std::string& path) : path_(path) {
  fs::path file = path;
  if (type_of(file) == fs::file_type::directory) {
    file /= "model.safetensors";
    if (type_of(file) != fs::file_type::regular) file += ".index.json";
    if (type_of(file) != fs::file_type::regular) {
      refuse(
          "this folder has no model.safetensors or model.safetensors.index.json. Name the file, or "
          "save the model as safetensors.");
    }
  }
  file.extension() == ".json" ? add_shards(file) : add_file(file);
  file.replace_filename("config.json");
  if (type_of(file) == fs::file_type::regular) read_config(file);
}

void Pretrained::add_file(const std::string& path) {
  const MappedFile& file = files_.emplace_back(path);
  try {
    tensors_.merge(parse_safetensors(file.bytes()).tensors);
  } catch (const Error& error) {
    throw Error(printable(path) + ": " + error.what() +
                ". Download or save it again, as safetensors.");
  }
}

void Pretrained::add_shards(const std::string& index_path) {
  const json index = json_object_in(index_path);
  const auto shards = index.find("weight_map");
  if (shards == index.end() || !shards->is_object()) {
    refuse("the index has no \"weight_map\". Name the checkpoint's folder or its .index.json.");
  }
  std::set<std::string> seen;
  for (const auto& [name, entry] : shards->get_ref<const json::object_t&>()) {
    const std::string shard = entry.is_string() ? entry.get<std::string>() : "";
    if (shard.empty() || fs::path(shard).has_parent_path()) {
      refuse("the index puts " + in_quotes(name) + " elsewhere than in a file beside it");
    }
    if (seen.insert(shard).second) {
      const fs::path file = fs::path(index_path).replace_filename(shard);
      if (type_of(file) != fs::file_type::not_found) add_file(file);
    }
    if (!tensors_.contains(name)) absent_[name] = shard;
  }
  std::erase_if(absent_, [&](const auto& entry) { return tensors_.contains(entry.first); });
}

void Pretrained::read_config(const std::string& path) {
  json config = json_object_in(path);
  // Its vision tower has other names, so every block that we find is the language model's.
  if (config["model_type"] == "gemma3" && config["text_config"].is_object()) {
    config = json(std::move(config["text_config"]));
    config["model_type"] = "gemma3_text";
  }
  for (const auto& [key, value] : config.get_ref<const json::object_t&>()) {
    if (value.is_string()) texts_[key] = value;
    if (value.is_number()) numbers_[key] = value;
  }
}

std::vector<std::string> Pretrained::names() const {
  std::vector<std::string> all;
  all.reserve(tensors_.size() + absent_.size());
  for (const auto& entry : tensors_) all.push_back(entry.first);
  for (const auto& entry : absent_) all.push_back(entry.first);
  std::ranges::sort(all);
  return all;
}

bool Pretrained::has(const std::string& name) const {
  return tensors_.contains(name) || absent_.contains(name);
}

const StoredTensor& Pretrained::tensor(const std::string& name) const {
  if (const auto found = tensors_.find(name); found != tensors_.end()) return found->second;
  const auto absent = absent_.find(name);
  if (absent == absent_.end()) refuse("there is no tensor " + in_quotes(name));
  refuse(in_quotes(name) + " should be in " + in_quotes(absent->second) +
         ", which is missing or lacks it. Download that shard.");
}

void Pretrained::release() const {
  for (const MappedFile& file : files_) file.release();
}

std::optional<std::string> Pretrained::text_setting(std::initializer_list<const char*> keys) const {
  return first_of(texts_, keys);
}

std::optional<double> Pretrained::number_setting(std::initializer_list<const char*> keys) const {
  return first_of(numbers_, keys);
}

void Pretrained::refuse(const std::string& why) const {
  throw Error(printable(path_) + ": " + why);
}

bool is_pretrained(const std::string& path) {
  if (type_of(path) == fs::file_type::directory || path.ends_with(".index.json")) return true;
  try {
    const MappedFile file(path);
    return parse_safetensors(file.bytes()).metadata["format"] != "moonlet";
  } catch (const Error&) {
    return path.ends_with(".safetensors");  // The reader that the name suggests says what is wrong.
  }
}

}  // namespace moonlet

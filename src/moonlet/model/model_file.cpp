// The model file: safetensors, with the columns, layers and labels as JSON in its metadata.
// docs/model-format.md specifies it.

#include "moonlet/model/model_file.hpp"

#include <zlib.h>

#include <cstdio>
#include <deque>
#include <nlohmann/json.hpp>
#include <system_error>

#include "moonlet/columns/vocabulary.hpp"
#include "moonlet/io/atomic_file.hpp"
#include "moonlet/io/memory_limit.hpp"
#include "moonlet/io/safetensors.hpp"
#include "moonlet/model/model.hpp"

namespace moonlet {
namespace {

using nlohmann::json;

constexpr int kFormatVersion = 2;
constexpr int kDeepestLayer = 64;
constexpr std::string_view kChecksumKey = R"("checksum":")";
constexpr std::string_view kBlankChecksum = "00000000";
constexpr const char* kColumnTypeNames[] = {"number", "date", "category"};

/// Writes the fields that a `fields` function lists.
class Writer {
 public:
  template <class Value>
  void operator()(const char* key, const Value& value) {
    object_[key] = write(value);
  }
  /// A field that is left out when it has its usual value, which keeps wide models small.
  template <class Value>
  void operator()(const char* key, const Value& value, const std::type_identity_t<Value>& usual) {
    if (!(value == usual)) (*this)(key, value);
  }
  template <class Enum>
  void named(const char* key, Enum value, std::span<const char* const> names) {
    object_[key] = names[static_cast<int>(value)];
  }

  template <class Value>
  static json write(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
      return value;
    } else if constexpr (requires { value.has_value(); }) {
      return write(*value);
    } else if constexpr (requires { value.begin(); }) {
      json list = json::array();
      for (const auto& item : value) list.push_back(write(item));
      return list;
    } else {
      if constexpr (std::is_same_v<Value, Message>) {
        if (value == value.text()) return value.text();
      }
      Writer writer;
      fields(writer, const_cast<Value&>(value));
      return std::move(writer.object_);
    }
  }

 private:
  json object_ = json::object();
};

/// Reads the same lists.
class Reader {
 public:
  explicit Reader(const json& object) : object_(object) {}

  template <class Value>
  void operator()(const char* key, Value& value) const {
    read(object_.at(key), value);
  }
  template <class Value>
  void operator()(const char* key, Value& value, const std::type_identity_t<Value>& usual) const {
    value = usual;
    if (object_.contains(key)) (*this)(key, value);
  }
  template <class Enum>
  void named(const char* key, Enum& value, std::span<const char* const> names) const {
    const auto name = object_.at(key).get<std::string>();
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw Error("it has an unknown " + (key + (" " + in_quotes(name))));
    value = static_cast<Enum>(found - names.begin());
  }

  template <class Value>
  static void read(const json& source, Value& value) {
    if constexpr (std::is_floating_point_v<Value>) {
      value = static_cast<Value>(source.is_null() ? kUnknown : source.get<double>());
    } else if constexpr (std::is_same_v<Value, bool> || std::is_same_v<Value, std::string>) {
      source.get_to(value);
    } else if constexpr (std::is_integral_v<Value>) {
      if (!source.is_number_integer()) throw Error("it has a count that is not a whole number");
      source.get_to(value);
    } else if constexpr (std::is_same_v<Value, Message>) {
      Reader reader(source);
      source.is_string() ? void(value = source.get<std::string>()) : fields(reader, value);
    } else if constexpr (requires { value.has_value(); }) {
      read(source, value.emplace());
    } else if constexpr (requires { value.begin(); }) {
      for (const json& item : source.get_ref<const json::array_t&>())
        read(item, value.emplace_back());
    } else {
      Reader reader(source);
      fields(reader, value);
    }
  }

 private:
  const json& object_;
};

// Each field of the format is listed once, for both directions.

void fields(auto& field, LossOptions& loss) {
  field.named("type", loss.type, kLossNames);
  field("quantile", loss.quantile, 0.5f);
  field("huber_delta", loss.huber_delta, 1.0f);
}

void fields(auto& field, ColumnSchema& column) {
  field("name", column.name);
  field.named("type", column.type, kColumnTypeNames);
  std::string decimal(column.notation.decimal != 0, column.notation.decimal);
  field("decimal", decimal, "");
  // The writer must not store: other threads may be using the model.
  if (decimal[0] != column.notation.decimal) column.notation.decimal = decimal[0];
  field("unit", column.notation.unit, "");
  field("date_format", column.notation.date_format, "");
  field("missing", column.notation.missing, {});
}

void fields(auto& field, ColumnEncoding& column) {
  fields(field, static_cast<ColumnSchema&>(column));
  static const ColumnEncoding usual{};
  for (const SavedField& saved : column.kind().saved_fields()) {
    std::visit([&](auto member) { field(saved.key, column.*member, usual.*member); }, saved.member);
  }
  field("gaps", column.gaps, 0);
  field("rare_rows", column.rare_rows, 0);
  field("rare_among", column.rare_among, 0);
}

/// Its numbers are tensors.
void fields(auto& field, LookupTable& table) { field("columns", table.columns); }

void fields(auto& field, Decoder& decoder) {
  field.named("task", decoder.task, kTaskNames);
  field("targets", decoder.targets);
  field("classes", decoder.classes, {});
  field.named("link", decoder.link, kLinkNames);
  field("scales", decoder.scales);
  field("offsets", decoder.offsets);
  field("shift", decoder.shift, 0);
  field("floors", decoder.floors, {});
  field("positive", decoder.positive, -1);
  field("threshold", decoder.threshold, std::nullopt);
  field("class_weights", decoder.class_weights, {});
  field("loss", decoder.loss);
  field("error_sizes", decoder.error_sizes, {});
  field("baseline", decoder.baseline, {});
}

void fields(auto& field, Metric& metric) {
  field("name", metric.name);
  field("value", metric.value);
  field("spread", metric.spread);
}

void fields(auto& field, PartScores& part) {
  field("name", part.name);
  field("rows", part.rows);
  field("metrics", part.metrics);
}

void fields(auto& field, CurvePoint& point) {
  field("epoch", point.epoch);
  field("loss", point.loss);
  field("held_out_loss", point.held_out_loss);
}

void fields(auto& field, TrainingRecord::LeftOut& left_out) {
  field("column", left_out.column);
  field("why", left_out.why);
}

void fields(auto& field, Message::Part& part) {
  field("words", part.words, "");
  field("option", part.option, "");
  field("value", part.value, std::nullopt);
  field("if_offered", part.if_offered, "");
  field("unless_offered", part.unless_offered, "");
}

void fields(auto& field, Message& note) {
  field("parts", note.parts);
  field("data_loss", note.is_data_loss, false);
}

void fields(auto& field, TrainingRecord& record) {
  field("preset", record.preset);
  field("method", record.method);
  field("options", record.options);
  field("rows", record.rows);
  field("scored_on", record.scored_on);
  field("scored_rows", record.scores.rows);
  field("scores", record.scores.metrics);
  field("split", record.split, "");
  field("scored_rows_known_groups", record.scores_known_groups.rows, 0);
  if (record.scores_known_groups.rows > 0)
    field("scores_known_groups", record.scores_known_groups.metrics);
  field("parts", record.scores.parts);
  field("baseline", record.baseline);
  field("linear", record.linear);
  field("curve", record.curve);
  field("left_out", record.left_out);
  field("notes", record.notes);
  field("row_sketch", record.row_sketch, {});
}

void fields(auto& field, OptionValues::value_type& option) {
  field("name", option.first);
  field("value", option.second);
}

/// Adds the layer's tensors to `file`, and returns the rest of it.
json write_layer(const Description& layer, const std::string& path, SafetensorsWriter& file) {
  json object{{"kind", layer.kind}};
  for (const auto& [name, attribute] : layer.attributes) {
    object["attributes"][name] = std::visit([](const auto& v) { return json(v); }, attribute);
  }
  for (const auto& [name, values] : layer.tensors) {
    std::vector<float> packed;
    for (int row = 0; row < values.rows(); ++row) {
      packed.insert(packed.end(), values.row(row), values.row(row) + values.cols());
    }
    file.add(path + name,
             {static_cast<std::uint64_t>(values.rows()), static_cast<std::uint64_t>(values.cols())},
             packed);
    object["tensors"].push_back(name);
  }
  for (std::size_t i = 0; i < layer.children.size(); ++i) {
    object["children"].push_back(
        write_layer(layer.children[i], path + std::to_string(i) + ".", file));
  }
  return object;
}

constexpr std::pair<const char*, std::vector<float> LookupTable::*> kLookupTensors[] = {
    {"keys", &LookupTable::keys},
    {"vectors", &LookupTable::vectors},
    {"fallback", &LookupTable::fallback}};

std::string lookup_path(std::size_t table) { return "lookups." + std::to_string(table) + "."; }

/// Adds the tables' tensors to `file`, and returns the rest of them.
json write_lookups(std::span<const LookupTable> tables, SafetensorsWriter& file) {
  for (std::size_t i = 0; i < tables.size(); ++i) {
    for (const auto& [name, member] : kLookupTensors) {
      const std::vector<float>& values = tables[i].*member;
      const std::size_t rows = member == &LookupTable::fallback ? 1 : tables[i].rows();
      file.add(lookup_path(i) + name, {rows, values.size() / rows}, values);
    }
  }
  return Writer::write(tables);
}

std::vector<float> floats_named(const Safetensors& file, const std::string& name) {
  const auto found = file.tensors.find(name);
  if (found == file.tensors.end() || found->second.dtype != "F32") {
    throw Error("the tensor " + in_quotes(name) + " is missing");
  }
  return found->second.floats();
}

std::string vocabulary_path(std::size_t column) {
  return "columns." + std::to_string(column) + ".vectors";
}

/// Adds each text column's vocabulary to its entry, and its vectors to `file`.
void write_vocabularies(const Encoder& encoder, json& columns, SafetensorsWriter& file) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Vocabulary* vocabulary = encoder.columns()[i].vocabulary.get();
    if (!vocabulary) continue;
    columns[i]["vocabulary"] = {{"letters", text_of(vocabulary->alphabet().letters())},
                                {"folded", text_of(vocabulary->alphabet().folded())},
                                {"piece_length", vocabulary->piece_length()},
                                {"terms", vocabulary->terms()},
                                {"width", vocabulary->width()}};
    file.add(vocabulary_path(i),
             {vocabulary->terms().size(), vocabulary->width() + std::uint64_t{1}},
             vocabulary->vectors());
  }
}

void read_vocabularies(const json& entries, const Safetensors& file,
                       std::vector<ColumnEncoding>& columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].is_category() || !entries[i].contains("vocabulary")) continue;
    const Reader field(entries[i]["vocabulary"]);
    std::string letters, folded;
    std::vector<std::string> terms;
    int piece_length = 0, width = 0;
    field("letters", letters);
    field("folded", folded);
    field("piece_length", piece_length);
    field("terms", terms);
    field("width", width);
    columns[i].vocabulary = std::make_shared<const Vocabulary>(
        Alphabet(letters, folded), piece_length, std::move(terms), width,
        floats_named(file, vocabulary_path(i)));
  }
}

std::vector<LookupTable> read_lookups(const json& model, const Safetensors& file) {
  std::vector<LookupTable> tables;
  if (model.contains("lookups")) Reader{model}("lookups", tables);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    for (const auto& [name, member] : kLookupTensors) {
      tables[i].*member = floats_named(file, lookup_path(i) + name);
    }
  }
  return tables;
}

class LayerReader {
 public:
  explicit LayerReader(const Safetensors& file) : unused_(file.tensors) {}

  /// The description points into this reader.
  Description read(const json& object, const std::string& path, int depth = 0) {
    if (depth > kDeepestLayer) throw Error("its layers are nested too deeply");
    Description layer{object.at("kind").get<std::string>()};
    if (object.contains("attributes")) {
      for (const auto& [name, value] : object["attributes"].get_ref<const json::object_t&>()) {
        auto& attribute = layer.attributes[name];
        if (value.is_string()) attribute = value.get<std::string>();
        if (value.is_number()) attribute = value.get<double>();
        if (value.is_array()) Reader::read(value, attribute.emplace<std::vector<int>>());
      }
    }
    std::vector<std::string> names;
    Reader{object}("tensors", names, {});
    for (const std::string& name : names) layer.tensors.push_back({name, tensor(path + name)});
    if (object.contains("children")) {
      for (const json& child : object["children"].get_ref<const json::array_t&>()) {
        const std::string child_path = path + std::to_string(layer.children.size()) + ".";
        layer.children.push_back(read(child, child_path, depth + 1));
      }
    }
    return layer;
  }

 private:
  ConstMatrix tensor(const std::string& name) {
    // Each is used once, so the network is never larger than the file.
    const auto entry = unused_.extract(name);
    if (!entry) throw Error("the tensor " + in_quotes(name) + " is missing");
    const StoredTensor& stored = entry.mapped();
    if (stored.dtype != "F32" || stored.shape.size() != 2 || stored.bytes.empty() ||
        std::ranges::max(stored.shape) > std::numeric_limits<int>::max()) {
      throw Error("the tensor " + in_quotes(name) + " does not fit the file");
    }
    return {tensors_.emplace_back(stored.floats()).data(), static_cast<int>(stored.shape[0]),
            static_cast<int>(stored.shape[1])};
  }

  decltype(Safetensors::tensors) unused_;
  std::deque<std::vector<float>> tensors_;
};

/// The CRC-32 of the file with zeros in place of the digits at `position`.
std::string checksum(std::string_view file, std::size_t position) {
  uLong crc = 0;
  for (const std::string_view part :
       {file.substr(0, position), kBlankChecksum, file.substr(position + kBlankChecksum.size())}) {
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  std::string digits(kBlankChecksum);
  std::snprintf(digits.data(), digits.size() + 1, "%08lx", crc);
  return digits;
}

std::string to_text(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

json write_ends(const Model& model) {
  return {{"columns", Writer::write(model.encoder().columns())},
          {"decoder", Writer::write(model.decoder())}};
}

Ends read_ends(const json& model, const Safetensors& file = {}) {
  std::vector<ColumnEncoding> columns;
  Decoder decoder;
  const Reader field(model);
  field("columns", columns);
  field("decoder", decoder);
  decoder.validate();
  read_vocabularies(model["columns"], file, columns);
  return {Encoder(std::move(columns), read_lookups(model, file)), std::move(decoder)};
}

/// The first files had no field for the split, which their options or a left-out column show.
void recover_split(TrainingRecord& record) {
  for (const auto& [name, value] : record.options) {
    if (name == "split" && value != "random") record.split = value;
  }
  for (const auto& [column, why] : record.left_out) {
    if (why == "it names the groups") record.split = "group:" + column;
  }
}

Model read_model(const json& model, const Safetensors& file) {
  Ends ends = read_ends(model, file);
  TrainingRecord record;
  if (model.contains("training")) Reader{model}("training", record);
  if (record.split.empty()) recover_split(record);
  LayerReader layers(file);
  return {std::move(ends.encoder), build_layer(layers.read(model.at("network"), "network.")),
          std::move(ends.decoder), std::move(record)};
}

}  // namespace

std::string ends_json(const Model& model) { return to_text(write_ends(model)); }

Ends parse_ends(std::string_view text) try {
  return read_ends(json::parse(text));
} catch (const json::exception& error) {
  throw Error("its metadata is damaged: " + printable(error.what()));
}

std::string Model::to_bytes() const {
  SafetensorsWriter file;
  json model = write_ends(*this);
  model["network"] = write_layer(network().describe(), "network.", file);
  if (!encoder().lookups().empty()) model["lookups"] = write_lookups(encoder().lookups(), file);
  write_vocabularies(encoder(), model["columns"], file);
  model["training"] = Writer::write(record());
  file.metadata = {{"checksum", std::string(kBlankChecksum)},
                   {"format", "moonlet"},
                   {"format_version", std::to_string(kFormatVersion)},
                   {"model", to_text(model)}};
  std::string data = std::move(file).finish();
  const std::size_t position = data.find(kChecksumKey) + kChecksumKey.size();
  return data.replace(position, kBlankChecksum.size(), checksum(data, position));
}

Model Model::from_bytes(std::string_view bytes, std::string_view name) {
  const auto refusal = [&](const std::string& why) { return Error(printable(name) + ": " + why); };
  const auto damage = [&](const std::string& why) {
    return refusal("this model is damaged: " + why + ". Copy or train it again.");
  };
  if (!starts_like_safetensors(bytes)) throw refusal("this is not a moonlet model");
  Safetensors file;
  try {
    file = parse_safetensors(bytes);
  } catch (const Error& error) {
    throw damage(error.what());
  }
  const auto metadata = [&](const char* key) -> const std::string& { return file.metadata[key]; };
  if (metadata("format") != "moonlet") {
    throw refusal("this safetensors file is not a moonlet model, or it is damaged");
  }
  if (metadata("format_version") != "1" &&
      metadata("format_version") != std::to_string(kFormatVersion)) {
    throw refusal("this model has format " + in_quotes(metadata("format_version")) +
                  ", which is newer than moonlet " MOONLET_VERSION " reads. Update moonlet.");
  }
  const std::string& stored = metadata("checksum");
  const std::size_t key = file.header.find(std::string(kChecksumKey) + stored);
  if (key == std::string_view::npos || stored.size() != kBlankChecksum.size() ||
      stored != checksum(bytes, kSafetensorsLengthBytes + key + kChecksumKey.size())) {
    throw damage("it was altered or cut short, and its checksum does not match");
  }
  try {
    return read_model(json::parse(metadata("model")), file);
  } catch (const json::exception& error) {
    throw damage(printable(error.what()));
  } catch (const Error& error) {
    throw refusal("this model is damaged, or needs a newer moonlet: " + printable(error.what()));
  }
}

void Model::save(const std::string& path) const {
  const std::string bytes = to_bytes();
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

Model Model::load(const std::string& path) {
  const auto unreadable = [&] {
    const std::string why = std::generic_category().message(errno);
    return Error(printable(path) + ": cannot be read: " + why);
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) throw unreadable();
  std::string bytes;
  // A large file that is no model is refused from its first bytes.
  const auto may_be_a_model = [&] {
    if (!starts_like_safetensors(bytes)) return false;
    std::uint64_t header = 0;
    bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
    return header <= kMostSafetensorsHeaderBytes;
  };
  do {
    const std::size_t held = bytes.size();
    const std::size_t more = std::max<std::size_t>(held, 1 << 16);
    require_memory(static_cast<double>(held + more), printable(path), "");
    bytes.resize(held + more);
    bytes.resize(held + std::fread(bytes.data() + held, 1, more, file.get()));
    if (std::ferror(file.get()) != 0) throw unreadable();
  } while (std::feof(file.get()) == 0 && may_be_a_model());
  return from_bytes(bytes, path);
}

}  // namespace moonlet

// The inputs, and the ONNX for each operation of an `EncodingGraph`. Those on numbers are computed
// for all columns at once.

#include <cfloat>
#include <numeric>

#include "moonlet/columns/vocabulary.hpp"
#include "moonlet/formats/onnx/write.hpp"
#include "moonlet/io/number_text.hpp"

namespace moonlet::onnx {
namespace {

using Node = EncodingGraph::Node;

constexpr std::size_t kWidestPadding = 64;
/// Beyond this, categories are codes that no one types, and their spellings would swell the file.
constexpr std::size_t kMostRespelled = 50'000;
constexpr const char* kGapTexts[] = {"",    " ",   "NA",   "na",   "N/A",  "n/a", "NaN",
                                     "nan", "NAN", "null", "NULL", "Null", "?",   "#N/A"};

/// ONNX compares text exactly, whereas we ignore spaces and letter case. So the file lists the
/// usual ways in which raw tables spell each category, and a gap.
std::set<std::string> spellings_of(const Texts& categories) {
  std::set<std::string> spellings(std::begin(kGapTexts), std::end(kGapTexts));
  if (categories.size() > kMostRespelled) {
    spellings.insert(categories.begin(), categories.end());
    return spellings;
  }
  std::size_t longest = 0;
  for (const std::string& name : categories) longest = std::max(longest, name.size());
  for (const std::string& name : categories) {
    std::string upper = name, padded = name;
    for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    if (longest <= kWidestPadding) padded.resize(longest, ' ');
    spellings.insert({name, name + " ", name + "  ", " " + name, " " + name + " ", padded, upper,
                      fold_text(name)});
    if (parse_plain_number(name)) spellings.insert(name + ".0");
  }
  return spellings;
}

bool is_beyond_floats(const ColumnEncoding& column) {
  const double size = std::max(std::abs(column.lowest), std::abs(column.highest));
  if (std::isinf(size)) return false;  // An imported model knows no range.
  return size > FLT_MAX || (size > 0 && size < FLT_MIN / FLT_EPSILON);
}

bool suits_one_input(const ColumnEncoding& column) {
  return !column.is_category() && !column.kind().origin(column) && !is_beyond_floats(column);
}

/// Of a column with an input of its own. Latitudes in one town need a double, and years do not.
Element type_of(const ColumnEncoding& column) {
  if (column.is_category()) return Element::STRING;
  const bool is_whole =
      std::floor(column.lowest) == column.lowest && std::floor(column.highest) == column.highest;
  const bool blurs = !is_whole && std::abs(column.center * column.scale) * FLT_EPSILON > 1e-4;
  return blurs || !suits_one_input(column) ? Element::DOUBLE : Element::FLOAT;
}

class EncoderWriter {
 public:
  EncoderWriter(Builder& builder, const Encoder& encoder)
      : builder_(builder), encoder_(encoder), source_(encoder.width()) {}

  Name write(ExportReport& report) {
    std::ranges::all_of(encoder_.columns(), suits_one_input) ? declare_matrix(report)
                                                             : declare_columns(report);
    for (const Node& node : encoder_.graph().nodes()) {
      std::visit([&](const auto& operation) { add(operation, node); }, node.operation);
    }
    if (!standardized_.empty()) write_standardized();
    if (!gap_marks_.empty()) {
      const Name raw = builder_.cast(numbers_for(gap_marks_), Element::FLOAT);
      add_part(builder_.cast(builder_.node("IsNaN", {raw}), Element::FLOAT), gap_marks_);
    }
    if (!cycles_.empty()) write_cycles();
    return builder_.columns(builder_.side_by_side(parts_), written_, source_);
  }

 private:
  using Nodes = std::vector<const Node*>;

  void declare_matrix(ExportReport& report) {
    const int width = encoder_.raw_width();
    for (int i = 0; i < width; ++i) number_of_[i] = i;
    numbers_ = builder_.cast(builder_.input("input", Element::FLOAT, width), Element::DOUBLE);
    report.usage.push_back("in   input: float [rows, " + std::to_string(width) +
                           "], NaN for a gap");
  }

  void declare_columns(ExportReport& report) {
    for (const ColumnEncoding& column : encoder_.columns()) {
      inputs_.push_back(builder_.input(column.name, type_of(column), 1));
      if (inputs_.back() != column.name) {
        report.notes.push_back("The column " + in_quotes(column.name) + " is the input " +
                               in_quotes(inputs_.back()) + ", since an output has its name.");
      }
      if (type_of(column) != Element::DOUBLE) continue;
      report.notes.push_back(
          "Give " + in_quotes(column.name) + " as a double" +
          (column.is_date() ? ": seconds since 1970, in UTC." : ": a float would blur it."));
    }
    report.usage.push_back("in   " + count_of(inputs_.size(), "column") +
                           " by name, each [rows, 1]: float (NaN for a gap) or string (\"\")");
    std::vector<Name> numbers;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const int first = encoder_.places()[i].first_raw;
      if (const auto& vocabulary = encoder_.columns()[i].vocabulary) {
        const Name values =
            unless_gap(write_text(builder_, *vocabulary, inputs_[i]),
                       of_category(first, [](double raw) { return static_cast<float>(raw); }));
        for (int k = 1; k <= vocabulary->width(); ++k)
          number_of_.emplace(first + k, number_of_.size());
        numbers.push_back(builder_.cast(values, Element::DOUBLE));
      } else if (type_of(encoder_.columns()[i]) != Element::STRING) {
        number_of_.emplace(first, number_of_.size());
        numbers.push_back(builder_.cast(inputs_[i], Element::DOUBLE));
      }
    }
    if (!numbers.empty()) numbers_ = builder_.side_by_side(numbers);
  }

  /// The nodes' raw values, as doubles side by side.
  Name numbers_for(const Nodes& nodes) {
    Dims picked;
    for (const Node* node : nodes) picked.push_back(number_of_.at(node->inputs[0]));
    return builder_.columns(numbers_, static_cast<int>(number_of_.size()), picked);
  }

  /// A function of a category's raw value, as one table over its texts.
  Name of_category(int input, const auto& function) {
    const int column = encoder_.column_of(input);
    Texts keys;
    std::vector<float> values;
    for (const std::string& text : spellings_of(encoder_.columns()[column].categories)) {
      const std::int32_t found = encoder_.category_index(column).find_category(text);
      keys.push_back(text);
      values.push_back(function(found == kGap || text == " " ? std::nan("") : found));
    }
    return builder_.node("LabelEncoder", {inputs_[column]},
                         {{"keys_strings", keys},
                          {"values_floats", values},
                          {"default_float", function(RawCells::kUnseen)}},
                         kMlDomain);
  }

  /// The part has one column for each of the nodes: their feature number `offset`.
  void add_part(const Name& part, const Nodes& nodes, int offset = 0) {
    parts_.push_back(part);
    for (const Node* node : nodes) source_[node->first + offset] = written_++;
  }

  /// The part has all of one node's features.
  void add_whole(const Name& part, const Node& node) {
    parts_.push_back(part);
    for (int j = 0; j < node.width(); ++j) source_[node.first + j] = written_++;
  }

  Name unless_gap(const Name& value, const Name& source, float for_gap = 0) {
    return builder_.node("Where",
                         {builder_.node("IsNaN", {source}), builder_.scalar(for_gap), value});
  }

  void add(const op::Standardize& /*number*/, const Node& node) { standardized_.push_back(&node); }
  void add(const op::GapMark& /*mark*/, const Node& node) { gap_marks_.push_back(&node); }
  void add(const op::Cycle& /*cycle*/, const Node& node) { cycles_.push_back(&node); }

  void write_standardized() {
    std::vector<double> centers, scales;
    std::vector<float> lows, highs, softness;
    for (const Node* node : standardized_) {
      const op::Standardize& number = *node->as<op::Standardize>();
      centers.push_back(number.center);
      scales.push_back(number.scale);
      lows.push_back(-number.limit);
      highs.push_back(number.limit);
      softness.push_back(number.soft_clips ? 1.0f / 3 : 0);
    }
    Name z = builder_.node("Sub", {numbers_for(standardized_), builder_.doubles(centers)});
    z = builder_.cast(builder_.node("Mul", {z, builder_.doubles(scales)}), Element::FLOAT);
    z = builder_.node("Max", {unless_gap(z, z), builder_.floats(lows)});
    z = builder_.node("Min", {z, builder_.floats(highs)});
    if (std::ranges::max(softness) > 0) z = write_soft_clip(builder_, z, builder_.floats(softness));
    add_part(z, standardized_);
  }

  void write_cycles() {
    std::vector<double> periods, speeds;
    for (const Node* node : cycles_) {
      periods.push_back(node->as<op::Cycle>()->period);
      speeds.push_back(node->as<op::Cycle>()->speed());
    }
    const Name phase =
        builder_.node("Mod", {numbers_for(cycles_), builder_.doubles(periods)}, {{"fmod", 1}});
    const Name angle =
        builder_.cast(builder_.node("Mul", {phase, builder_.doubles(speeds)}), Element::FLOAT);
    add_part(unless_gap(builder_.node("Sin", {angle}), angle), cycles_, 0);
    add_part(unless_gap(builder_.node("Cos", {angle}), angle), cycles_, 1);
  }

  Name slot_plus_one(const op::Slots& slots, int input) {
    return of_category(input, [&](double raw) { return static_cast<float>(slots.of(raw) + 1); });
  }

  void add(const op::Index& index, const Node& node) {
    add_whole(slot_plus_one(index.slots, node.inputs[0]), node);
  }

  void add(const op::OneHot& one_hot, const Node& node) {
    if (one_hot.width() == 0) return;
    std::vector<float> all(one_hot.width());
    std::iota(all.begin(), all.end(), 1.0f);
    const Name slot = slot_plus_one(one_hot.slots, node.inputs[0]);
    add_whole(builder_.cast(builder_.node("Equal", {slot, builder_.floats(all)}), Element::FLOAT),
              node);
  }

  /// Follows `LookupTable::key_of`. Tables share it, since a category's lists all its texts.
  const Name& key_of(int input) {
    Name& key = keys_[input];
    if (!key.empty()) return key;
    if (!number_of_.contains(input)) return key = of_category(input, LookupTable::key_of);
    const Name x = builder_.cast(
        builder_.columns(numbers_, static_cast<int>(number_of_.size()), {number_of_[input]}),
        Element::FLOAT);
    const Name finite =
        builder_.node("Clip", {x, builder_.scalar(-FLT_MAX), builder_.scalar(FLT_MAX)});
    return key = unless_gap(finite, x, LookupTable::kGapKey);
  }

  /// Where `value` is among `keys`, or their count.
  template <class Key>
  Name position_of(const Name& value, const std::vector<Key>& keys) {
    Dims positions(keys.size());
    std::iota(positions.begin(), positions.end(), 0);
    return builder_.node("LabelEncoder", {value},
                         {{std::is_same_v<Key, float> ? "keys_floats" : "keys_int64s", keys},
                          {"values_int64s", positions},
                          {"default_int64", std::int64_t{std::ssize(keys)}}},
                         kMlDomain);
  }

  /// A pair becomes one integer, whose two digits are positions among each column's keys.
  Name row_of_pair(const LookupTable& table, const Node& node) {
    Dims pairs(table.rows());
    Name pair;
    for (std::size_t k = 0; k < 2; ++k) {
      std::vector<float> keys;
      for (std::size_t row = 0; row < pairs.size(); ++row) keys.push_back(table.keys[2 * row + k]);
      std::ranges::sort(keys);
      keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
      const std::int64_t base = std::ssize(keys) + 1;
      for (std::size_t row = 0; row < pairs.size(); ++row) {
        const auto found = std::ranges::lower_bound(keys, table.keys[2 * row + k]);
        pairs[row] = pairs[row] * base + (found - keys.begin());
      }
      const Name digit = position_of(key_of(node.inputs[k]), keys);
      pair = k == 0 ? digit
                    : builder_.node(
                          "Add", {builder_.node("Mul", {pair, builder_.integers({base})}), digit});
    }
    return position_of(pair, pairs);
  }

  void add(const op::KeyedLookup& lookup, const Node& node) {
    const LookupTable& table = lookup.table();
    const Name row = node.inputs.size() == 1 ? position_of(key_of(node.inputs[0]), table.keys)
                                             : row_of_pair(table, node);
    std::vector<float> vectors = table.vectors;
    vectors.insert(vectors.end(), table.fallback.begin(), table.fallback.end());
    const Name all = builder_.floats(vectors, {std::ssize(vectors) / table.width(), table.width()});
    add_whole(builder_.node("Flatten", {builder_.node("Gather", {all, row})}), node);
  }

  Builder& builder_;
  const Encoder& encoder_;
  std::vector<Name> inputs_;               ///< For each column, unless one matrix holds them all.
  Name numbers_;                           ///< The raw values that are given as numbers.
  std::map<int, std::int64_t> number_of_;  ///< Where each of those is in `numbers_`.
  std::map<int, Name> keys_;
  Nodes standardized_, gap_marks_, cycles_;
  std::vector<Name> parts_;
  int written_ = 0;
  Dims source_;  ///< For each feature, its position among the parts' columns.
};

}  // namespace

Name write_encoder(Builder& builder, const Encoder& encoder, ExportReport& report) {
  return EncoderWriter(builder, encoder).write(report);
}

}  // namespace moonlet::onnx

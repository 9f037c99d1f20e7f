// Follows `ColumnEncoding`. Each kind of feature is computed for all columns at once.

#include <cfloat>
#include <numbers>

#include "moonlet/formats/c/columns.hpp"
#include "moonlet/formats/onnx/write.hpp"
#include "moonlet/io/number_text.hpp"

namespace moonlet::onnx {
namespace {

constexpr std::size_t kWidestPadding = 64;
constexpr const char* kGapTexts[] = {"",    " ",   "NA",   "na",   "N/A",  "n/a", "NaN",
                                     "nan", "NAN", "null", "NULL", "Null", "?",   "#N/A"};

/// ONNX compares text exactly, whereas we ignore spaces and letter case. So the file lists the
/// usual ways in which raw tables spell each category, and a gap.
std::set<std::string> spellings_of(const Texts& categories) {
  std::set<std::string> spellings(std::begin(kGapTexts), std::end(kGapTexts));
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
  return !column.is_category() && !c::origin_of(column) && !is_beyond_floats(column);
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
    const std::vector<ColumnEncoding>& columns = encoder_.columns();
    if (std::ranges::all_of(columns, suits_one_input)) {
      const auto width = static_cast<int>(columns.size());
      for (int i = 0; i < width; ++i) numbers_.push_back(i);
      add_numbers(builder_.cast(builder_.input("input", Element::FLOAT, width), Element::DOUBLE));
      report.usage.push_back("in   input: float [rows, " + std::to_string(width) +
                             "], NaN for a gap");
    } else {
      add_columns(report);
    }
    return builder_.columns(builder_.side_by_side(parts_), written_, source_);
  }

 private:
  const ColumnEncoding& number(std::size_t i) const { return encoder_.columns()[numbers_[i]]; }
  FeaturePlace place_of_number(std::size_t i) const { return encoder_.places()[numbers_[i]]; }
  int number_count() const { return static_cast<int>(numbers_.size()); }

  /// `places` says where each of the part's columns belongs in an encoded row.
  void add_part(const Name& part, const std::vector<int>& places) {
    parts_.push_back(part);
    for (const int place : places) source_[place] = written_++;
  }

  void add_columns(ExportReport& report) {
    std::vector<Name> inputs, numbers;
    for (const ColumnEncoding& column : encoder_.columns()) {
      inputs.push_back(builder_.input(column.name, type_of(column), 1));
      if (inputs.back() != column.name) {
        report.notes.push_back("The column " + in_quotes(column.name) + " is the input " +
                               in_quotes(inputs.back()) + ", since an output has its name.");
      }
      if (type_of(column) != Element::DOUBLE) continue;
      report.notes.push_back("Give " + in_quotes(column.name) + " as a double" +
                             (column.type == ColumnType::DATE ? ": seconds since 1970, in UTC."
                                                              : ": a float would blur it."));
    }
    report.usage.push_back("in   " + count_of(inputs.size(), "column") +
                           " by name, each [rows, 1]: float (NaN for a gap) or string (\"\")");
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (encoder_.columns()[i].is_category()) continue;
      numbers_.push_back(i);
      numbers.push_back(builder_.cast(inputs[i], Element::DOUBLE));
    }
    if (!numbers.empty()) add_numbers(builder_.side_by_side(numbers));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (encoder_.columns()[i].is_category()) add_category(i, inputs[i]);
    }
  }

  Name zero_for_gaps(const Name& value, const Name& source) {
    return builder_.node("Where", {builder_.node("IsNaN", {source}), builder_.scalar(0), value});
  }

  void add_numbers(const Name& raw) {
    std::vector<double> centers, scales;
    std::vector<float> lows, highs, softness;
    std::vector<int> places, gap_places;
    Dims marked;
    for (int i = 0; i < number_count(); ++i) {
      const ColumnEncoding& column = number(i);
      centers.push_back(column.center);
      scales.push_back(column.scale);
      highs.push_back(static_cast<float>(std::min<double>(column.limit, FLT_MAX)));
      lows.push_back(-highs.back());
      softness.push_back(column.clips ? 1.0f / 3 : 0);
      places.push_back(place_of_number(i).value);
      if (!column.marks_gaps) continue;
      marked.push_back(i);
      gap_places.push_back(place_of_number(i).first_extra + column.extras() - 1);
    }
    const Name centered = builder_.node("Sub", {raw, builder_.doubles(centers)});
    const Name scaled =
        builder_.cast(builder_.node("Mul", {centered, builder_.doubles(scales)}), Element::FLOAT);
    Name z = builder_.node("Max", {zero_for_gaps(scaled, scaled), builder_.floats(lows)});
    z = builder_.node("Min", {z, builder_.floats(highs)});
    if (std::ranges::max(softness) > 0) z = write_soft_clip(builder_, z, builder_.floats(softness));
    add_part(z, places);
    if (!marked.empty()) {
      const Name gaps = builder_.node("IsNaN", {builder_.columns(scaled, number_count(), marked)});
      add_part(builder_.cast(gaps, Element::FLOAT), gap_places);
    }
    add_cycles(raw);
  }

  void add_cycles(const Name& raw) {
    Dims columns;
    std::vector<double> periods, speeds;
    std::vector<int> sines, cosines;
    for (int i = 0; i < number_count(); ++i) {
      int place = place_of_number(i).first_extra;
      for (const double period : number(i).periods) {
        columns.push_back(i);
        periods.push_back(period);
        speeds.push_back(2 * std::numbers::pi / period);
        sines.push_back(place++);
        cosines.push_back(place++);
      }
    }
    if (columns.empty()) return;
    const Name phase = builder_.node(
        "Mod", {builder_.columns(raw, number_count(), columns), builder_.doubles(periods)},
        {{"fmod", 1}});
    const Name angle =
        builder_.cast(builder_.node("Mul", {phase, builder_.doubles(speeds)}), Element::FLOAT);
    add_part(zero_for_gaps(builder_.node("Sin", {angle}), angle), sines);
    add_part(zero_for_gaps(builder_.node("Cos", {angle}), angle), cosines);
  }

  void add_category(std::size_t index, const Name& input) {
    const ColumnEncoding& column = encoder_.columns()[index];
    if (!column.as_index && column.slots() == 0) return;
    const auto code_of = [&](double raw) { return static_cast<float>(column.slot_of(raw) + 1); };
    Texts keys;
    std::vector<float> codes;
    for (const std::string& text : spellings_of(column.categories)) {
      const std::int32_t found = encoder_.category_index(index).find_category(text);
      keys.push_back(text);
      codes.push_back(code_of(found == kGap || text == " " ? std::nan("") : found));
    }
    const Name code = builder_.node(
        "LabelEncoder", {input},
        {{"keys_strings", keys}, {"values_floats", codes}, {"default_float", code_of(-1)}},
        kMlDomain);
    const FeaturePlace place = encoder_.places()[index];
    if (column.as_index) return add_part(code, {place.value});
    std::vector<float> all_codes;
    std::vector<int> places;
    for (int slot = 0; slot < column.slots(); ++slot) {
      all_codes.push_back(static_cast<float>(slot + 1));
      places.push_back(place.first_extra + slot);
    }
    add_part(
        builder_.cast(builder_.node("Equal", {code, builder_.floats(all_codes)}), Element::FLOAT),
        places);
  }

  Builder& builder_;
  const Encoder& encoder_;
  std::vector<std::size_t> numbers_;  ///< The columns that are no categories.
  std::vector<Name> parts_;
  int written_ = 0;
  Dims source_;  ///< For each feature, its position among the parts' columns.
};

}  // namespace

Name write_encoder(Builder& builder, const Encoder& encoder, ExportReport& report) {
  return EncoderWriter(builder, encoder).write(report);
}

}  // namespace moonlet::onnx

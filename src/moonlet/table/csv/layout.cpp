#include "moonlet/table/csv/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <unordered_set>

#include "moonlet/base/error.hpp"
#include "moonlet/io/cell_text.hpp"
#include "moonlet/table/csv/header_row.hpp"
#include "moonlet/table/csv/records.hpp"
#include "moonlet/table/numbers.hpp"

namespace moonlet {
namespace {

/// In order of preference: a comma is the likeliest to be part of a value.
constexpr std::string_view kSeparators = "\t;,|";
constexpr std::size_t kSampleRows = 200;
constexpr std::size_t kNone = std::string_view::npos;

/// The first rows of a file, as one separator splits them.
struct Sample {
  char separator;
  RecordSplitter splitter;
  std::vector<SampleRow> rows;

  Sample(std::string_view text, char mark, std::size_t first_line)
      : separator(mark), splitter(text, mark) {
    for (std::size_t begin = 0; rows.size() < kSampleRows; begin = splitter.offset()) {
      const bool found = splitter.next();
      const std::size_t line = splitter.line() + 1;
      if (!rows.empty() && rows.back().end == begin) rows.back().next_line = line;
      if (!found) break;
      if (splitter.is_blank() || line < first_line) continue;
      const auto cells = splitter.fields();
      rows.push_back({{cells.begin(), cells.end()}, line, begin, splitter.offset(), line + 1});
    }
  }

  /// High if many rows have one width, and their cells show no sign of another separator.
  double plausibility() const {
    const std::size_t width = usual_width(rows);
    if (width < 2) return 0;
    const std::size_t checked = std::min<std::size_t>(width, 16);
    double score = 0;
    for (const SampleRow& row : rows) {
      if (row.cells.size() != width) continue;
      score += 1;
      for (const std::string_view cell : std::span(row.cells).first(checked)) {
        const std::size_t mark = cell.find_first_of(kSeparators);
        const bool clean = mark == kNone || cell[mark] == separator || read_number(cell).any();
        score += clean ? 1.0 / static_cast<double>(checked) : 0;
      }
    }
    return score;
  }
};

struct Choice {
  const Sample* sample = nullptr;
  TableStart start;
  std::size_t matches = 0;
};

/// The row that has the most of the expected names.
Choice match_names(const std::list<Sample>& samples, const NameIndex& expected) {
  Choice best;
  for (std::size_t row = 0; row < kSampleRows && best.matches < expected.names().size(); ++row) {
    for (const Sample& sample : samples) {
      if (row >= sample.rows.size()) continue;
      std::unordered_set<std::int32_t> found;
      for (const std::string_view cell : sample.rows[row].cells) {
        found.insert(expected.find(without_formula_guard(cell)));
      }
      found.erase(NameIndex::kNotFound);
      if (found.size() > best.matches) best = {&sample, {row, RowKind::HEADER}, found.size()};
    }
    // Rows of numbers need not be searched for a name that the header lacks.
    if (best.matches > 1 && best.matches * 2 > expected.names().size() &&
        row > best.start.row + 10) {
      break;
    }
  }
  return best;
}

const Sample& likeliest(const std::list<Sample>& samples) {
  const Sample* best = &samples.front();
  double best_score = 0;
  for (const Sample& sample : samples) {
    // A row that is too wide is an error to report, not a reason to try another separator.
    if (sample.splitter.fault() == RecordSplitter::Fault::MANY_FIELDS) return sample;
    const double score = samples.size() > 1 ? sample.plausibility() : 0;
    if (score > best_score) {
      best = &sample;
      best_score = score;
    }
  }
  return *best;
}

/// R leaves out the header cell above its row names, which never repeat.
bool has_row_names(std::span<const SampleRow> body, std::size_t header_width) {
  std::unordered_set<std::string_view> names;
  return body.size() > 1 && std::all_of(body.begin(), body.end(), [&](const SampleRow& row) {
           return row.cells.size() == header_width + 1 && !row.cells.back().empty() &&
                  names.insert(row.cells.front()).second;
         });
}

void name_columns(Layout& layout, std::span<const std::string_view> cells,
                  const std::string& place) {
  std::unordered_set<std::string_view> seen;
  layout.names.reserve(cells.size());  // `seen` points into it.
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!is_utf8(cells[i])) {
      throw Error(place + ": the name " + in_quotes(cells[i]) + " is not UTF-8 text. Pass " +
                  option("encoding") + " with the file's encoding, such as windows-1252.");
    }
    layout.names.push_back(cells[i].empty() ? fmt::format("{}{}", kUnnamed, i)
                                            : std::string(without_formula_guard(cells[i])));
    if (!seen.insert(layout.names.back()).second) {
      throw Error(place + ": two columns are named " + in_quotes(cells[i]) +
                  ". Rename one, or pass " + option("header", "none") + " if this line is data.");
    }
    if (!cells[i].empty()) layout.fewest_fields = i + 1;
  }
}

Layout describe(const Sample& sample, TableStart start, const FileHead& head) {
  const SampleRow& first = sample.rows[start.row];
  const std::string place = fmt::format("{}:{}", head.name, first.line);
  if (start.kind == RowKind::UNCLEAR) {
    throw Error(place + ": this line could be the columns' names or a row of data. Pass " +
                option("header", std::to_string(first.line)) + " or " + option("header", "none") +
                ".");
  }
  Layout layout;
  layout.separator = sample.separator;
  layout.has_header = start.kind == RowKind::HEADER;
  layout.title_lines = start.row;
  layout.data_offset = layout.has_header ? first.end : first.begin;
  layout.data_line = layout.has_header ? first.next_line : first.line;
  const auto body = std::span(sample.rows).subspan(start.row + (layout.has_header ? 1 : 0));
  const std::size_t width = usual_width(body);
  if (!layout.has_header) {
    for (std::size_t i = 0; i < width; ++i) layout.names.push_back(positional_name(i));
    layout.fewest_fields = layout.most_fields = width;
    return layout;
  }
  std::vector<std::string_view> cells = first.cells;
  if (has_row_names(body, cells.size())) cells.insert(cells.begin(), "");
  name_columns(layout, cells, place);
  layout.fewest_fields = std::max(layout.fewest_fields, std::min(cells.size(), width));
  layout.most_fields = body.empty() ? cells.size() + 1 : std::max(cells.size(), width);
  return layout;
}

/// Excel's "sep=;" on the first line.
std::optional<char> declared_separator(std::string_view text) {
  consume(text, "\"");
  if (text.size() < 6 || !equals_in_any_case(text.substr(0, 4), "sep=")) return std::nullopt;
  const char mark = text[4];
  const std::string_view rest = text.substr(5, text.find_first_of("\r\n") - 5);
  const bool is_usable = mark != '"' && mark != '\r' && mark != '\n' &&
                         rest.find_first_not_of(std::string{mark, '"', ' '}) == kNone;
  return is_usable ? std::optional(mark) : std::nullopt;
}

std::list<Sample> take_samples(std::string_view text, const ReadOptions& options) {
  std::list<Sample> samples;
  const std::optional<char> declared = declared_separator(text);
  const std::size_t first_line =
      std::max<std::size_t>(options.header.value_or(0), declared ? 2 : 1);
  if (declared) {
    samples.emplace_back(text, *declared, first_line);
    return samples;
  }
  // A tab is always tried: it is the separator that leaves a single column whole.
  for (const char separator : kSeparators) {
    if (separator == '\t' || text.find(separator) != kNone) {
      samples.emplace_back(text, separator, first_line);
    }
  }
  return samples;
}

}  // namespace

bool Layout::fits(std::span<const std::string_view> fields) const {
  if (fields.size() < fewest_fields || fields.size() > most_fields) return false;
  const auto extra = fields.subspan(std::min(fields.size(), names.size()));
  return std::all_of(extra.begin(), extra.end(), [](auto field) { return field.empty(); });
}

std::optional<Layout> find_layout(const FileHead& head, const ReadOptions& options,
                                  const NameIndex& expected) {
  const std::list<Sample> samples = take_samples(head.text, options);
  const std::vector<std::string>& names = expected.names();
  if (!options.header && !names.empty()) {
    const Choice choice = match_names(samples, expected);
    if (choice.matches == names.size() || (choice.matches > 1 && head.is_final)) {
      return describe(*choice.sample, choice.start, head);
    }
  }
  const bool expects_no_header =
      !names.empty() && std::all_of(names.begin(), names.end(), is_positional_name);
  const Sample& sample = likeliest(samples);
  const bool is_enough = !names.empty() && (options.header || expects_no_header) &&
                         usual_width(sample.rows) >= names.size();
  if (!head.is_final && !is_enough) return std::nullopt;

  if (sample.rows.empty()) {
    if (sample.splitter.fault() != RecordSplitter::Fault::NONE) {
      throw Error(fmt::format("{}:{}: {}", head.name, sample.splitter.line() + 1,
                              sample.splitter.describe_fault()));
    }
    if (options.header.value_or(0) == 0) {
      throw Error(fmt::format("{}: the file is empty.", head.name));
    }
  }
  if (options.header.value_or(0) > 0) {
    if (sample.rows.empty() || sample.rows.front().line != *options.header) {
      throw Error(fmt::format("{}:{}: there are no names on this line. Check ", head.name,
                              *options.header) +
                  option("header") + ".");
    }
    return describe(sample, {0, RowKind::HEADER}, head);
  }
  TableStart start;
  if (options.header) {
    // Only a title of one cell is passed over: the user has said that the rest is data.
    const std::size_t width = usual_width(sample.rows);
    while (sample.rows[start.row].cells.size() == 1 && width > 1) ++start.row;
    start.kind = RowKind::DATA;
  } else {
    start = find_table_start(sample.rows);
    const bool is_too_little_to_judge = start.kind == RowKind::UNCLEAR || sample.rows.size() == 1;
    if (expects_no_header && is_too_little_to_judge) start.kind = RowKind::DATA;
  }
  return describe(sample, start, head);
}

}  // namespace moonlet

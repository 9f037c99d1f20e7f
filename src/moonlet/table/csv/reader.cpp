#include "moonlet/table/csv/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/table/csv/planning.hpp"
#include "moonlet/table/csv/table_builder.hpp"
#include "moonlet/table/normalize_categories.hpp"
#include "moonlet/table/numbers.hpp"

namespace moonlet {

/// Takes the files through the second pass, one after another.
class CsvReader::State {
 public:
  State(std::vector<std::string> paths, ReadOptions options)
      : paths_(std::move(paths)), options_(std::move(options)), slab_count_(options_.threads) {
    if (paths_.empty()) throw Error("no file was given to read.");
  }

  void start_training(const ColumnRoles& roles, Depth depth, const Streaming* streaming = nullptr) {
    training_ = plan_training(paths_, options_, roles, depth, streaming);
    unread_ = roles.ignored;
    if (streaming != nullptr) keep_own_paths(*streaming);
  }

  void start_prediction(ColumnRequest request, const Streaming& streaming) {
    keep_own_paths(streaming);
    std::vector<std::string> names;
    names.reserve(request.columns.size());
    for (const ColumnSchema& column : request.columns) names.push_back(column.name);
    expected_ = NameIndex(std::move(names));
    training_.schema = request.columns;
    for (const std::string& name : request.keep) {
      training_.schema.push_back(ColumnSchema::of_category(name));
    }
    if (training_.schema.empty()) throw Error("no column was asked for.");
    request_ = std::move(request);
  }

  /// Reads the next chunk or, with `everything`, all that is left.
  bool read(Table& table, bool everything) {
    do {
      builder_.start_table(training_.schema, everything ? training_.rows : 0);
      while ((everything || builder_.rows() == 0) && read_batch(everything)) {
      }
      table = builder_.take();
      if (!training_.targets.empty()) {
        without_target_ += table.drop_rows_with_gaps(training_.targets);
      }
    } while (table.rows() == 0 && !is_finished());
    rows_ += table.rows();
    if (rows_ == 0 && reads_all_) fail_without_rows();
    return table.rows() > 0;
  }

  std::size_t file() const { return next_path_ - 1; }

  ReadReport report() const {
    Notes notes = layout_notes_;
    for (Message& note : builder_.notes()) notes.push_back(std::move(note));
    if (without_target_ > 0) {
      notes.push_back(
          data_loss("Skipped " + count_of(without_target_, "row") + " with no target."));
    }
    return {training_.targets, unread_, std::move(notes)};
  }

 private:
  void keep_own_paths(const Streaming& streaming) {
    reads_all_ = streaming.first_file == 0 && streaming.end_file >= paths_.size();
    paths_.resize(std::min(streaming.end_file, paths_.size()));
    paths_.erase(paths_.begin(),
                 paths_.begin() + static_cast<std::ptrdiff_t>(streaming.first_file));
  }

  bool is_finished() const { return !current_.file && next_path_ == paths_.size(); }

  void open_next_file() {
    const std::size_t index = next_path_++;
    if (!request_) {
      current_ = std::move(training_.files[index]);
    } else {
      current_.file =
          std::make_unique<CsvFile>(paths_[index], options_, expected_, CsvFile::Hold::NOTHING);
      CsvFile& file = *current_.file;
      planner_.emplace(file, options_, *request_);
      if (file.can_rewind()) {
        scan_for_prediction(file);
        file.rewind();
        current_.plan = planner_->plan();
        planner_.reset();
      }
    }
    builder_.start_file(current_.file->name(), current_.file->layout());
    note_layout(*current_.file);
  }

  /// Looking at every cell takes as long as reading it, so a plain file is only searched.
  void scan_for_prediction(CsvFile& file) {
    planner_->observe(file.next(1));
    if (!file.at_end() && planner_->looks_plain()) {
      const auto is_plain = [](std::string_view slab) {
        return slab.find('"') == slab.npos && !has_unit_sign(slab);
      };
      bool plain = true;
      while (plain && !file.at_end()) plain = std::ranges::all_of(file.next(1), is_plain);
      if (plain) return planner_->presume_points();
      file.rewind();
      planner_.emplace(file, options_, *request_);
    }
    while (!file.at_end()) planner_->observe(file.next(slab_count_(file)));
  }

  void note_layout(const CsvFile& file) {
    const Layout& layout = file.layout();
    if (layout.title_lines > 0) {
      layout_notes_.push_back(fmt::format("{}: skipped {} above the table.", file.name(),
                                          count_of(layout.title_lines, "line")));
    }
    if (!layout.has_header && !options_.header) {
      layout_notes_.push_back(
          fmt::format("{}: found no header, so line {} is data and the columns "
                      "are named column1, column2, ...",
                      file.name(), layout.data_line));
    }
  }

  /// Reads a batch of slabs or, with `to_the_end`, all of the file's.
  bool read_batch(bool to_the_end) {
    if (is_finished()) return false;
    if (!current_.file) open_next_file();
    CsvFile& file = *current_.file;
    std::vector<std::string_view> slabs = file.next(slab_count_(file));
    if (planner_) {  // A pipe has only the rows so far to show its notation.
      planner_->observe(slabs);
      current_.plan = planner_->plan();
    }
    const std::string earlier_blank_rows = request_ ? hold_back_blank_end(slabs) : "";
    if (!earlier_blank_rows.empty()) add_text(earlier_blank_rows);
    do {
      builder_.add(std::exchange(slabs, {}), current_.plan, [&] {
        if (to_the_end && !file.at_end()) slabs = file.next(slab_count_(file));
      });
    } while (!slabs.empty());
    if (file.at_end()) {
      current_.plan.keeps_bare_rows = false;
      if (!blank_end_.empty()) add_text(std::exchange(blank_end_, {}));
      builder_.finish_file(current_.plan);
      planner_.reset();
      current_ = {};
    }
    return true;
  }

  /// In prediction a row of bare separators is a row of gaps, but only if data follows it. So the
  /// blank rows that end `slabs` wait. Returns those that had waited, if `slabs` has data.
  std::string hold_back_blank_end(std::vector<std::string_view>& slabs) {
    current_.plan.keeps_bare_rows = true;
    std::string blank;
    for (; !slabs.empty(); slabs.pop_back()) {
      const std::size_t size = without_blank_end(slabs.back(), current_.file->layout().separator);
      blank.insert(0, slabs.back().substr(size));
      slabs.back() = slabs.back().substr(0, size);
      if (size > 0) return std::exchange(blank_end_, std::move(blank));
    }
    blank_end_ += blank;
    return {};
  }

  void add_text(std::string_view text) {
    builder_.add({&text, 1}, current_.plan, [] {});
  }

  [[noreturn]] void fail_without_rows() const {
    Message message = source_name(paths_.front()) + ": there are no rows of data.";
    for (const Message& note : builder_.notes()) message += " " + note;
    if (without_target_ > 0) {
      message = source_name(paths_.front()) + ": no row has a value for the target " +
                in_quotes(training_.schema[training_.targets.front()].name) +
                ". Name another with " + option("target") + ".";
    }
    throw Error(message);
  }

  std::vector<std::string> paths_;
  bool reads_all_ = true;
  ReadOptions options_;
  SlabCount slab_count_;
  TrainingPlan training_;  // For prediction, only its schema.
  std::vector<std::string> unread_;
  std::optional<ColumnRequest> request_;
  NameIndex expected_;
  std::size_t next_path_ = 0;
  PlannedFile current_;
  std::optional<PredictionPlanner> planner_;
  TableBuilder builder_;
  std::string blank_end_;
  std::size_t rows_ = 0;
  std::size_t without_target_ = 0;
  Notes layout_notes_;
};

Examples read_table(const std::vector<std::string>& paths, const ReadOptions& options,
                    const ColumnRoles& roles, ReadReport* report) {
  const auto read = [&](Depth depth) {
    CsvReader::State state(paths, options);
    state.start_training(roles, depth);
    Table table;
    state.read(table, /*everything=*/true);
    ReadReport done = state.report();
    for (const std::size_t i : done.targets) normalize_categories(table.columns[i]);
    if (report != nullptr) *report = std::move(done);
    return table;
  };
  // The start of a file nearly always tells the truth about the rest, which saves a pass.
  if (std::all_of(paths.begin(), paths.end(), regular_file_size)) {
    try {
      return read(Depth::SAMPLE);
    } catch (const Error&) {
      // The full pass decides, or reports it.
    }
  }
  return read(Depth::ALL);
}

CsvReader::CsvReader(std::vector<std::string> paths, ReadOptions options, ColumnRequest request,
                     const Streaming& streaming)
    : state_(std::make_unique<State>(std::move(paths), std::move(options))) {
  state_->start_prediction(std::move(request), streaming);
}

CsvReader::CsvReader(std::vector<std::string> paths, ReadOptions options, const ColumnRoles& roles,
                     const Streaming& streaming)
    : state_(std::make_unique<State>(std::move(paths), std::move(options))) {
  state_->start_training(roles, streaming.guesses_types ? Depth::SAMPLE : Depth::ALL, &streaming);
}

CsvReader::CsvReader(CsvReader&&) noexcept = default;
CsvReader& CsvReader::operator=(CsvReader&&) noexcept = default;
CsvReader::~CsvReader() = default;

bool CsvReader::next(Table& chunk) { return state_->read(chunk, /*everything=*/false); }
std::size_t CsvReader::file() const { return state_->file(); }
ReadReport CsvReader::report() const { return state_->report(); }

}  // namespace moonlet

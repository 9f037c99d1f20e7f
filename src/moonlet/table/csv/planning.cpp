#include "moonlet/table/csv/planning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "moonlet/base/error.hpp"
#include "moonlet/io/cell_text.hpp"
#include "moonlet/kernels/parallel.hpp"

namespace moonlet {
namespace {

bool is_comma_separated(const Layout& layout) {
  return layout.separator == ',' && layout.names.size() > 1;
}

/// The field of each name. No field serves two names, and an exact match has the first claim.
std::vector<std::size_t> match_fields(const std::vector<std::string>& names, const CsvFile& file,
                                      const ReadOptions& options) {
  const Layout& layout = file.layout();
  std::vector<std::size_t> fields(names.size());
  std::iota(fields.begin(), fields.end(), std::size_t{0});
  if (names == layout.names) return fields;
  const NameIndex index(layout.names);
  const auto is_found = [&](const auto& name) { return index.find(name) != NameIndex::kNotFound; };
  if (!std::all_of(names.begin(), names.end(), is_found) && !layout.has_header) {
    const bool order_is_known = options.header == ReadOptions::kNoHeader ||
                                std::all_of(names.begin(), names.end(), is_positional_name);
    if (order_is_known && names.size() == layout.names.size()) return fields;
    throw Error(
        fmt::format("{}:{}: the file has {} and no header, but {} needed, starting with {}. "
                    "Add a header, or give just those in order with ",
                    file.name(), layout.data_line, count_of(layout.names.size(), "column"),
                    names.size() == 1 ? "1 is" : fmt::format("{} are", names.size()),
                    in_quotes(names.front())) +
        option("header", "none") + ".");
  }
  std::vector<const std::string*> owners(layout.names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    // A column that never had a name is known by its place, in a file that has no spare columns.
    const bool by_place = names.size() == layout.names.size() && !is_found(names[i]) &&
                          names[i] == "column" + std::to_string(i + 1);
    fields[i] = by_place ? i : index.require(names[i], file.name());
    const std::string*& owner = owners[fields[i]];
    if (owner != nullptr && *owner != names[i]) {
      throw Error(fmt::format("{}: {} and {} are both needed, but there is only {}. Add the other.",
                              file.name(), in_quotes(*owner), in_quotes(names[i]),
                              in_quotes(layout.names[fields[i]])));
    }
    owner = &names[i];
  }
  return fields;
}

/// The type given for each field of a file, or null.
std::vector<const TypeOverride*> overrides_by_field(const CsvFile& file,
                                                    const ReadOptions& options) {
  std::vector<const TypeOverride*> overrides(file.layout().names.size());
  if (options.types.empty()) return overrides;
  const NameIndex index(file.layout().names);
  for (const TypeOverride& type : options.types) {
    overrides[index.require(type.column, file.name())] = &type;
  }
  return overrides;
}

/// Decides types and notations for training, from all the cells of all the files.
class TrainingPlanner {
 public:
  TrainingPlanner(const ReadOptions& options, const ColumnRoles& roles, Depth depth)
      : options_(options), roles_(roles), depth_(depth), slab_count_(options.threads) {}

  /// The files before `first_file` are left to other processes, but the first names the columns.
  void skip_to(std::size_t first_file, const std::string& first_path) {
    if (first_file == 0) return;
    choose_columns(CsvFile(first_path, options_, all_names_, CsvFile::Hold::NOTHING));
    first_file_ = first_file;
    scans_.resize(first_file);
  }

  void add_file(const std::string& path, CsvFile::Hold hold, std::size_t most_held) {
    auto file = std::make_unique<CsvFile>(path, options_, all_names_, hold, most_held);
    if (scans_.empty()) choose_columns(*file);
    std::vector<std::size_t> fields = find_fields(*file);
    std::vector<TypeScan::Subject> subjects;
    subjects.reserve(fields.size());
    for (const std::size_t field : fields) subjects.push_back({field, options_.missing});
    TypeScan scan(std::move(subjects));
    if (depth_ == Depth::SAMPLE) {
      const std::string_view sample = file->sample();
      scan.add({&sample, 1}, file->layout());
      // An estimate, a little high, so that the columns seldom have to move.
      const std::size_t samples = regular_file_size(path).value_or(0) / (sample.size() + 1) + 1;
      plan_.rows += scan.rows() * (samples + samples / 8);
    } else {
      while (!file->at_end()) scan.add(file->next(slab_count_(*file)), file->layout());
      plan_.rows += scan.rows();
    }
    file->rewind();
    scans_.push_back(
        {std::move(fields), scan.votes(), is_comma_separated(file->layout()), scan.rows() > 0});
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].votes.merge(scans_.back().votes[i]);
    }
    const Layout* layout = &file->layout();
    plan_.files.push_back(
        {std::move(file), {layout, {}, options_.skip_bad_rows, depth_ == Depth::SAMPLE}});
  }

  /// Takes in the scans of the files that other processes read.
  void broadcast_scans(std::size_t files, const Streaming& streaming) {
    scans_.resize(files);
    for (Candidate& column : columns_) column.votes = {};
    for (std::size_t f = 0; f < files; ++f) {
      FileScan& scan = scans_[f];
      streaming.broadcast(f, [&](StateArchive& archive) {
        archive.values(scan.is_comma_separated, scan.has_rows);
        archive.size_of(scan.votes);
        for (TypeVotes& votes : scan.votes) votes.serialize(archive);
      });
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        columns_[i].votes.merge(scan.votes[i]);
      }
    }
  }

  TrainingPlan finish() {
    const bool has_rows = std::ranges::any_of(scans_, &FileScan::has_rows);
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      Candidate& column = columns_[i];
      column.type = column.given != nullptr ? column.given->type : column.votes.likely_type();
      const bool is_padding = column.is_nameless && column.votes.is_empty();
      if (is_padding && depth_ == Depth::SAMPLE) {
        throw Error("a sample cannot show that a column is empty.");
      }
      if (!is_padding || column.is_target || !has_rows) kept.push_back(i);
    }
    if (kept.empty()) throw Error(first_name_ + ": no column is left to read.");
    const auto last = std::find_if(kept.rbegin(), kept.rend(), [&](std::size_t i) {
      return !roles_.has_other_role || !roles_.has_other_role(columns_[i].name);
    });
    if (roles_.targets.empty() && roles_.last_is_target && last != kept.rend()) {
      columns_[*last].is_target = true;
      plan_.targets.push_back(*last);
    }
    for (std::size_t& target : plan_.targets) {
      target = static_cast<std::size_t>(std::find(kept.begin(), kept.end(), target) - kept.begin());
    }
    Conventions everywhere;
    for (std::size_t f = 0; f < scans_.size(); ++f) add_conventions(everywhere, f);
    for (std::size_t f = 0; f < plan_.files.size(); ++f) {
      plan_file(first_file_ + f, kept, everywhere);
    }
    const std::vector<ColumnPlan>& first = plan_.files.front().plan.columns;
    plan_.schema.assign(first.begin(), first.end());
    return std::move(plan_);
  }

 private:
  struct Candidate {
    std::string name;
    const TypeOverride* given = nullptr;
    bool is_nameless = false;
    bool is_target = false;
    TypeVotes votes;
    ColumnType type = ColumnType::NUMBER;
  };
  struct FileScan {
    std::vector<std::size_t> fields;
    std::vector<TypeVotes> votes;
    bool is_comma_separated = false;
    bool has_rows = false;
  };

  void choose_columns(const CsvFile& file) {
    const Layout& layout = file.layout();
    first_name_ = file.name();
    all_names_ = NameIndex(layout.names);
    std::vector<bool> is_ignored(layout.names.size());
    for (const std::string& name : roles_.ignored) {
      is_ignored[all_names_.require(name, file.name())] = true;
    }
    const auto overrides = overrides_by_field(file, options_);
    std::vector<std::size_t> column_of(layout.names.size());
    for (std::size_t field = 0; field < layout.names.size(); ++field) {
      if (is_ignored[field]) continue;
      const std::string& name = layout.names[field];
      column_of[field] = columns_.size();
      const bool is_nameless = !layout.has_header || name.starts_with(kUnnamed);
      columns_.push_back({name, overrides[field], is_nameless, false, {}, {}});
    }
    for (const std::string& name : roles_.targets) {
      const std::size_t field = all_names_.require(name, file.name());
      if (is_ignored[field] || columns_[column_of[field]].is_target) {
        throw Error(fmt::format("the target {} is also {}. Name it once.", in_quotes(name),
                                is_ignored[field] ? "ignored" : "another target"));
      }
      columns_[column_of[field]].is_target = true;
      plan_.targets.push_back(column_of[field]);
    }
  }

  /// The field of each candidate. Later files may have another order, but no other columns.
  std::vector<std::size_t> find_fields(const CsvFile& file) const {
    const Layout& layout = file.layout();
    for (const std::string& name : layout.names) {
      if (layout.has_header && !name.starts_with(kUnnamed) &&
          all_names_.find(name) == NameIndex::kNotFound) {
        throw Error(fmt::format("{}: column {} is not in {}. The files must have the same columns.",
                                file.name(), in_quotes(name), first_name_));
      }
    }
    // An unnamed column that has been empty so far is padding, which a later file may lack.
    const auto is_needed = [&](const Candidate& column) {
      return !column.name.starts_with(kUnnamed) || !column.votes.is_empty() ||
             std::find(layout.names.begin(), layout.names.end(), column.name) != layout.names.end();
    };
    std::vector<std::string> names;
    for (const Candidate& column : columns_) {
      if (is_needed(column)) names.push_back(column.name);
    }
    const std::vector<std::size_t> found = match_fields(names, file, options_);
    std::vector<std::size_t> fields;
    fields.reserve(columns_.size());
    auto next = found.begin();
    for (const Candidate& column : columns_) {
      fields.push_back(is_needed(column) ? *next++ : kMaxColumns);
    }
    return fields;
  }

  void add_conventions(Conventions& conventions, std::size_t file) const {
    const bool commas = scans_[file].is_comma_separated;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      conventions.add(scans_[file].votes[i], columns_[i].type, commas);
    }
  }

  void plan_file(std::size_t file, std::span<const std::size_t> kept,
                 const Conventions& everywhere) {
    Conventions here;
    add_conventions(here, file);
    for (const std::size_t i : kept) {
      const Candidate& column = columns_[i];
      const TypeVotes& own = scans_[file].votes[i];
      Notation notation{options_.decimal,
                        {},
                        column.given != nullptr ? column.given->date_format : "",
                        options_.missing};
      notation.is_text = column.given != nullptr && column.given->is_text;
      here.complete(notation, column.type, own);
      everywhere.complete(notation, column.type, own);
      if (!notation.unit.empty()) notation.unit = column.votes.unit;  // The same in all files.
      plan_.files[file - first_file_].plan.columns.push_back(
          {{column.name, column.type, std::move(notation)},
           scans_[file].fields[i],
           markers_for(column.votes, options_.missing, column.is_target)});
    }
  }

  const ReadOptions& options_;
  const ColumnRoles& roles_;
  Depth depth_;
  SlabCount slab_count_;
  std::string first_name_;
  std::size_t first_file_ = 0;  ///< Of those that this process reads.
  NameIndex all_names_;
  std::vector<Candidate> columns_;
  std::vector<FileScan> scans_;
  TrainingPlan plan_;
};

}  // namespace

std::size_t SlabCount::operator()(const CsvFile& file) {
  if (file.is_short()) return 1;
  constexpr int kMostSlabs = 64;
  if (threads_ <= 0) threads_ = default_threads();
  return static_cast<std::size_t>(std::clamp(threads_, 1, kMostSlabs));
}

TrainingPlan plan_training(const std::vector<std::string>& paths, const ReadOptions& options,
                           const ColumnRoles& roles, Depth depth, const Streaming* streaming) {
  const Streaming rules = streaming != nullptr ? *streaming : Streaming();
  const auto hold = depth == Depth::ALL && streaming == nullptr ? CsvFile::Hold::PIPES_AND_DECODED
                                                                : CsvFile::Hold::PIPES;
  TrainingPlanner planner(options, roles, depth);
  planner.skip_to(rules.first_file, paths.front());
  for (std::size_t f = rules.first_file; f < std::min(rules.end_file, paths.size()); ++f) {
    planner.add_file(paths[f], hold, rules.most_held / paths.size());
  }
  if (rules.broadcast) planner.broadcast_scans(paths.size(), rules);
  return planner.finish();
}

PredictionPlanner::PredictionPlanner(const CsvFile& file, const ReadOptions& options,
                                     const ColumnRequest& request)
    : file_(file), request_(request), given_{&file.layout(), {}, options.skip_bad_rows} {
  std::vector<std::string> names;
  names.reserve(request.columns.size());
  for (const ColumnSchema& column : request.columns) names.push_back(column.name);
  const std::vector<std::size_t> fields = match_fields(names, file, options);
  const auto overrides = overrides_by_field(file, options);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const ColumnSchema& column = request.columns[i];
    Notation notation{options.decimal, {}, {}, column.notation.missing};
    notation.missing.insert(notation.missing.end(), options.missing.begin(), options.missing.end());
    if (const TypeOverride* given = overrides[fields[i]]) {
      if (given->type != column.type) {
        throw Error(option("type") +
                    fmt::format(": the model reads column {} as a {}, and that cannot change.",
                                in_quotes(column.name), type_name(column.type)));
      }
      notation.date_format = given->date_format;
    }
    given_.columns.push_back({{column.name, column.type, std::move(notation)},
                              fields[i],
                              Markers::KEPT,
                              /*type_is_fixed=*/true});
  }
  if (!request.keep.empty()) {
    const NameIndex index(file.layout().names);
    for (const std::string& name : request.keep) {
      given_.columns.push_back(
          {{name, ColumnType::CATEGORY, {}}, index.require(name, file.name()), Markers::VERBATIM});
    }
  }
  std::vector<TypeScan::Subject> subjects;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const ColumnPlan& column = given_.columns[i];
    if (column.type == ColumnType::CATEGORY) continue;
    scanned_.push_back(i);
    subjects.push_back({column.field, column.notation.missing});
  }
  scan_ = TypeScan(std::move(subjects));
}

void PredictionPlanner::observe(std::span<const std::string_view> slabs) {
  scan_.add(slabs, file_.layout());
}

bool PredictionPlanner::looks_plain() const {
  const auto is_number = [&](std::size_t i) {
    return given_.columns[i].type == ColumnType::NUMBER;
  };
  const auto is_plain = [](const TypeVotes& votes) {
    return votes.numbers > 0 && votes.with_unit == 0 && votes.decimal.second == 0;
  };
  return is_comma_separated(file_.layout()) && std::ranges::all_of(scanned_, is_number) &&
         std::ranges::all_of(scan_.votes(), is_plain);
}

void PredictionPlanner::presume_points() {
  for (const std::size_t i : scanned_) {
    char& decimal = given_.columns[i].notation.decimal;
    if (decimal == 0) decimal = '.';
  }
}

FilePlan PredictionPlanner::plan() {
  const std::vector<TypeVotes> votes = scan_.votes();
  Conventions here;
  for (std::size_t k = 0; k < scanned_.size(); ++k) {
    here.add(votes[k], given_.columns[scanned_[k]].type, is_comma_separated(file_.layout()));
  }
  FilePlan plan = given_;
  for (std::size_t k = 0; k < scanned_.size(); ++k) {
    ColumnPlan& column = plan.columns[scanned_[k]];
    Notation& notation = column.notation;
    const Notation& trained = request_.columns[scanned_[k]].notation;
    here.complete(notation, column.type, votes[k]);
    break_ties(notation, trained);
    Notation& fixed = given_.columns[scanned_[k]].notation;
    if (votes[k].decimal.in_doubt) fixed.decimal = notation.decimal;
    if (votes[k].date_order.in_doubt) fixed.date_format = notation.date_format;
  }
  return plan;
}

}  // namespace moonlet

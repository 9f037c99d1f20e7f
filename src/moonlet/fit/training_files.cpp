#include "moonlet/fit/training_files.hpp"

#include <climits>
#include <filesystem>

#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/fit/rows/file_assignment.hpp"
#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/io/byte_source.hpp"
#include "moonlet/table/column_names.hpp"
#include "moonlet/table/name_hints.hpp"
#include "moonlet/table/normalize_categories.hpp"
#include "moonlet/table/sources/open_source.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

/// Beyond this, sending every rank the whole table takes long, even if each has room for it.
constexpr std::size_t kLargestSharedTable = 1'000'000'000;

/// Tells the reader which columns are targets, which it can skip, and which hold names.
ColumnRoles column_roles(const FitOptions& options, ReadOptions& read_options) {
  // The reader knows nothing of patterns, which `Model::fit` settles.
  ColumnRoles roles;
  std::ranges::remove_copy_if(options.targets, std::back_inserter(roles.targets), is_pattern);
  const auto read_as_names = [&](const std::string& column) {
    if (std::ranges::count(read_options.types, column, &TypeOverride::column) > 0) return;
    read_options.types.push_back({column, ColumnType::CATEGORY, ""});
  };
  std::vector<std::string> others = options.ignore;
  std::erase_if(others, [&](const std::string& name) {
    if (is_pattern(name) || name == options.weight) return false;
    if (options.split && name == options.split->column) return false;
    // An id or a time is no input, but it may still say which rows must be held out.
    const NameHint::Kind hint = hint_of(name).kind;
    if (!options.split && (hint == NameHint::ID || hint == NameHint::TIME)) {
      read_as_names(name);
      return false;
    }
    roles.ignored.push_back(name);
    return true;
  });
  const bool has_groups = options.split && options.split->kind == SplitRule::GROUP;
  if (has_groups) read_as_names(options.split->column);
  roles.last_is_target = options.targets.empty();
  if (options.weight) others.push_back(*options.weight);
  if (has_groups) others.push_back(options.split->column);
  roles.has_other_role = [others](const std::string& column) {
    return std::ranges::any_of(others, [&](const auto& name) { return refers_to(name, column); });
  };
  return roles;
}

/// The columns that a model has, or will have.
ColumnRequest request_for(const std::vector<ColumnSchema>& inputs, const Decoder& decoder,
                          const FitOptions& options) {
  std::vector<ColumnSchema> others = decoder.targets;
  for (ColumnSchema& column : role_columns(options, inputs)) others.push_back(std::move(column));
  return column_request(inputs, others);
}

/// Reads one set of files: straight into a table if they are small, and otherwise through a store.
class Loader {
 public:
  /// The rows may take `part` of the memory that a training table may.
  Loader(DataFiles files, ReadRequest request, const FitOptions& options, const FitContext& context,
         double part)
      : files_(std::move(files)),
        request_(std::move(request)),
        memory_(options.memory, context.ranks),
        ranks_(dividing_ranks(options, context)),
        on_note_(context.on_note),
        part_(part) {
    int& threads = files_.options.threads;
    threads = memory_.threads(threads);
    // Then the training rows have taken their room already.
    if (part < 1) threads = std::min(threads, std::max(1, memory_.threads(INT_MAX) / 3));
    for (const std::string& path : files_.paths) {
      if (context.ranks && !can_be_reread(path) && std::filesystem::exists(path)) {
        throw Error(source_name(path) + ": ranks cannot share a pipe. Put the rows in a file.");
      }
    }
    source_ = open_source(files_);
  }

  /// Whether the files' sizes alone show that they can be read as one table.
  bool surely_fit() const {
    const std::optional<double> bytes = ranks_ ? std::nullopt : source_->most_bytes();
    return bytes && *bytes <= static_cast<double>(memory_.budget(part_));
  }

  TrainingRows read_whole() {
    if (request_.model) return read_rows_as(files_, *request_.model);
    Examples examples = Table();
    request_.streaming = std::nullopt;
    report_ =
        source_->read(request_, [&](Examples& all, std::size_t) { examples = std::move(all); });
    return with_report(std::move(examples));
  }

  /// As one table if that fits.
  TrainingRows training_rows() {
    store_rows();
    const std::size_t room = memory_.budget(budget::kTable);
    const std::size_t most = store_->rows_within(
        ranks_ ? std::min(room, kLargestSharedTable) : room, budget::kBytesPerRow);
    if (store_->rows() <= most) return with_report(take_sample(most));
    store_->move_to_disk();
    release_free_memory();
    TrainingRows rows = with_report(store_->shape());
    rows.store = std::move(store_);
    return rows;
  }

  /// As many as fit.
  TrainingRows scored_rows() {
    store_rows();
    const std::size_t most = store_->sample_size(budget::kGathered, 0);
    if (store_->rows() > most) {
      report_.notes.push_back(
          printable(files_.paths.front()) + " has " + count_of(store_->rows(), "row") +
          ", which is more than fit in memory, so a random sample of them is scored.");
    }
    return with_report(take_sample(most));
  }

 private:
  static bool can_be_reread(const std::string& path) { return regular_file_size(path).has_value(); }

  TrainingRows with_report(Examples examples) {
    return {std::move(examples), nullptr, std::move(report_.notes), std::move(report_.unread)};
  }

  /// Guessing the types saves a pass over the text, unless the start of a file misleads.
  void store_rows() {
    const bool can_repeat = std::ranges::all_of(files_.paths, can_be_reread) &&
                            (files_.labels.empty() || can_be_reread(files_.labels));
    try {
      if (can_repeat && !request_.model && !ranks_) return store_rows(/*guesses_types=*/true);
    } catch (const TemporaryFileError&) {
      throw;
    } catch (const Error&) {
      // The full pass decides, or reports it.
    }
    store_rows(/*guesses_types=*/false);
  }

  void store_rows(bool guesses_types) {
    start_store();
    request_.streaming = {.guesses_types = guesses_types,
                          .most_held = memory_.budget(part_ * budget::kHeldPipe),
                          .first_file = own_.first_file,
                          .end_file = own_.end_file};
    if (assignments_.size() > 1) {
      request_.streaming->broadcast = [&](std::size_t file, const Serialize& list) {
        ranks_->broadcast(
            list, std::ranges::upper_bound(assignments_, file, {}, &FileAssignment::end_file)
                      ->first_rank);
      };
    }
    report_ = source_->read(request_, [&](Examples& chunk, std::size_t file) {
      store_->add(std::exchange(chunk, Table()), file);
    });
    finish_store();
  }

  void start_store() {
    store_ = nullptr;
    store_ = std::make_unique<RowStore>(memory_, memory_.budget(part_ * budget::kPackedRows),
                                        ranks_, on_note_);
    own_ = {.end_file = files_.paths.size()};
    if (!ranks_) return;
    std::vector<std::size_t> sizes;
    for (const std::string& path : files_.paths) {
      sizes.push_back(regular_file_size(path).value_or(0));
    }
    // Every rank must deal alike, even if it sees another copy of the files.
    ranks_->broadcast([&](StateArchive& archive) { archive.list(sizes); });
    assignments_ = deal_files(sizes, ranks_->size());
    own_ =
        *(std::ranges::upper_bound(assignments_, ranks_->rank(), {}, &FileAssignment::first_rank) -
          1);
    store_->take_turns(ranks_->rank() - own_.first_rank, own_.ranks);
  }

  void finish_store() {
    store_->finish();
    release_free_memory();
    if (!ranks_) return;
    const Notes own = std::exchange(report_.notes, {});
    for (const FileAssignment& assigned : assignments_) {
      Notes lines = own;
      const Serialize list = [&](StateArchive& archive) {
        archive.size_of(lines);
        for (Message& line : lines) line.serialize(archive);
      };
      ranks_->broadcast(list, assigned.first_rank);
      const std::string reader =
          assignments_.size() > 1 ? "Rank " + std::to_string(assigned.first_rank) + ": " : "";
      for (const Message& line : lines) report_.notes.push_back(reader + line);
    }
  }

  Examples take_sample(std::size_t count) {
    Examples examples = std::exchange(store_, nullptr)->sample(count).examples;
    for (const std::size_t i : report_.targets) normalize_categories(examples.table.columns[i]);
    release_free_memory();
    return examples;
  }

  DataFiles files_;
  ReadRequest request_;
  MemoryBound memory_;
  Ranks* ranks_;
  NoteCallback on_note_;
  double part_;
  std::unique_ptr<TableSource> source_;

  std::vector<FileAssignment> assignments_;
  FileAssignment own_;
  std::unique_ptr<RowStore> store_;
  ReadReport report_;
};

}  // namespace

Ranks* dividing_ranks(const FitOptions& options, const FitContext& context) {
  const bool spreads_members = !context.from && options.preset == kBestRecipe.name;
  return context.ranks && context.ranks->size() > 1 && !spreads_members ? context.ranks : nullptr;
}

TrainingRows read_rows_as(const DataFiles& files, const ColumnRequest& request) {
  ChunkJoiner joiner;
  Notes notes = for_each_chunk(
      files, request, [&](const Table& chunk) { joiner.add(chunk, first_rows(chunk.rows())); },
      /*holds_all=*/true);
  return {.examples = joiner.take().examples, .notes = std::move(notes)};
}

TrainingRows read_training_files(const DataFiles& files, const FitOptions& options,
                                 const FitContext& context) {
  DataFiles typed = files;
  ReadRequest request;
  if (const Model* from = context.from) {
    request.model = request_for(from->encoder().schema(), from->decoder(), options);
  } else {
    request.roles = column_roles(options, typed.options);
  }
  Loader loader(std::move(typed), std::move(request), options, context, 1);
  return loader.surely_fit() ? loader.read_whole() : loader.training_rows();
}

TrainingRows read_validation_files(const DataFiles& files, const std::vector<ColumnSchema>& inputs,
                                   const Decoder& decoder, const FitOptions& options,
                                   const FitContext& context) {
  Loader loader(files, {.model = request_for(inputs, decoder, options)}, options, context,
                budget::kScoredRows);
  return loader.surely_fit() ? loader.read_whole() : loader.scored_rows();
}

}  // namespace moonlet

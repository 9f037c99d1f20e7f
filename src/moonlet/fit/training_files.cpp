#include "moonlet/fit/training_files.hpp"

#include <climits>
#include <filesystem>

#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/fit/rows/file_shares.hpp"
#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/fit/splits/splits.hpp"
#include "moonlet/io/byte_source.hpp"
#include "moonlet/table/column_names.hpp"
#include "moonlet/table/normalize_categories.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

/// A row of two digits becomes two doubles and all that is kept beside a row.
constexpr double kMostBytesPerByte = 64;
/// Beyond this, sending every rank the whole table takes long, even if each has room for it.
constexpr std::size_t kLargestSharedTable = 1'000'000'000;

/// Takes out of `options.ignore` the columns that the reader can skip.
ColumnRoles column_roles(FitOptions& options, ReadOptions& read_options) {
  // The reader knows nothing of patterns, which `Model::fit` settles.
  ColumnRoles roles;
  std::ranges::remove_copy_if(options.targets, std::back_inserter(roles.targets), is_pattern);
  const auto read_as_names = [&](const std::string& column) {
    if (std::ranges::count(read_options.types, column, &TypeOverride::column) > 0) return;
    read_options.types.push_back({column, ColumnType::CATEGORY, ""});
  };
  std::erase_if(options.ignore, [&](const std::string& name) {
    if (is_pattern(name) || name == options.weight) return false;
    if (options.split && name == options.split->column) return false;
    // An id or a time is no input, but it may still say which rows must be held out.
    if (!options.split && (names_an_individual(name) || names_a_time(name))) {
      read_as_names(name);
      return false;
    }
    roles.ignored.push_back(name);
    return true;
  });
  const bool has_groups = options.split && options.split->kind == SplitRule::GROUP;
  if (has_groups) read_as_names(options.split->column);
  roles.last_is_target = options.targets.empty();
  std::vector<std::string> others = options.ignore;
  if (options.weight) others.push_back(*options.weight);
  if (has_groups) others.push_back(options.split->column);
  roles.has_other_role = [others](const std::string& column) {
    return std::ranges::any_of(others, [&](const auto& name) { return refers_to(name, column); });
  };
  return roles;
}

/// Reads one set of files into a store.
class Loader {
 public:
  /// Opens a reader on the files that `Streaming` names.
  using Open = std::function<TableReader(const Streaming&)>;

  /// The rows may take `part` of the memory that a training table may.
  Loader(DataFiles files, const FitOptions& options, const FitContext& context, double part)
      : files_(std::move(files)),
        memory_(options.memory, context.ranks),
        ranks_(dividing_ranks(options, context)),
        on_note_(context.on_note),
        part_(part),
        is_array_(holds_an_array(files_)),
        can_reread_(std::ranges::all_of(files_.paths, can_be_reread)) {
    int& threads = files_.options.threads;
    threads = memory_.threads(threads);
    // Then the training rows have taken their room already.
    if (part < 1) threads = std::min(threads, std::max(1, memory_.threads(INT_MAX) / 3));
    for (const std::string& path : files_.paths) {
      if (context.ranks && !can_be_reread(path) && std::filesystem::exists(path)) {
        throw Error(source_name(path) + ": ranks cannot share a pipe. Put the rows in a file.");
      }
    }
  }

  DataFiles& files() { return files_; }
  bool is_array() const { return is_array_; }

  /// Whether the files' sizes alone show that they can be read as one table.
  bool surely_fit() const {
    if (ranks_ || is_array_ || !can_reread_) return false;
    double bytes = 0;
    for (const std::string& path : files_.paths) {
      bytes += static_cast<double>(ByteSource::open(path)->facts().most_bytes);
    }
    return bytes * kMostBytesPerByte <= static_cast<double>(memory_.budget(part_));
  }

  void store_array(const ArrayRequest& request) {
    start_store();
    for_each_array_chunk(files_, request, [&](const Examples& chunk) { store_->add(chunk, 0); });
    finish_store();
    for (std::size_t i = 0; !request.inputs && i < store_->shape().table.columns.size(); ++i) {
      targets_.push_back(i);
    }
  }

  /// Saves a pass over the text, unless the start of a file misleads.
  void store_tables_guessing(const Open& open) {
    try {
      if (can_reread_ && !ranks_) return store_tables(open, /*guesses_types=*/true);
    } catch (const TemporaryFileError&) {
      throw;
    } catch (const Error&) {
      // The full pass decides, or reports it.
    }
    store_tables(open);
  }

  void store_tables(const Open& open, bool guesses_types = false) {
    start_store();
    Streaming streaming{.guesses_types = guesses_types,
                        .most_held = memory_.budget(part_ * budget::kHeldPipe),
                        .first_file = own_.first_file,
                        .end_file = own_.end_file};
    if (shares_.size() > 1) {
      streaming.share = [&](std::size_t file, const Serialize& list) {
        ranks_->broadcast(
            list, std::ranges::upper_bound(shares_, file, {}, &FileShare::end_file)->first_rank);
      };
    }
    {
      TableReader reader = open(streaming);
      for (Examples chunk = Table(); reader.next(chunk.table); chunk = Table()) {
        store_->add(chunk, own_.first_file + reader.file());
      }
      targets_ = reader.targets();
      notes_ = reader.notes();
    }
    finish_store();
  }

  /// As one table if that fits.
  TrainingRows training_rows() {
    const std::size_t room = memory_.budget(budget::kTable);
    const std::size_t most = store_->rows_within(
        ranks_ ? std::min(room, kLargestSharedTable) : room, budget::kBytesPerRow);
    if (store_->rows() <= most) return {take_sample(most), nullptr, std::move(notes_)};
    store_->move_to_disk();
    release_free_memory();
    return {store_->shape(), std::move(store_), std::move(notes_)};
  }

  /// As many as fit.
  LoadedExamples scored_rows() {
    const std::size_t most = store_->sample_size(budget::kProbe, 0);
    if (store_->rows() > most) {
      notes_.push_back(printable(files_.paths.front()) + " has " + count_of(store_->rows(), "row") +
                       ", which is more than fit in memory, so a random sample of them is scored.");
    }
    return {take_sample(most), std::move(notes_)};
  }

 private:
  static bool can_be_reread(const std::string& path) { return regular_file_size(path).has_value(); }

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
    shares_ = deal_files(sizes, ranks_->size());
    own_ = *(std::ranges::upper_bound(shares_, ranks_->rank(), {}, &FileShare::first_rank) - 1);
    store_->take_turns(ranks_->rank() - own_.first_rank, own_.ranks);
  }

  void finish_store() {
    store_->finish();
    release_free_memory();
    if (!ranks_) return;
    const Notes own = std::exchange(notes_, {});
    for (const FileShare& share : shares_) {
      Notes lines = own;
      const Serialize list = [&](StateArchive& archive) {
        archive.size_of(lines);
        for (Message& line : lines) line.serialize(archive);
      };
      ranks_->broadcast(list, share.first_rank);
      const std::string reader =
          shares_.size() > 1 ? "Rank " + std::to_string(share.first_rank) + ": " : "";
      for (const Message& line : lines) notes_.push_back(reader + line);
    }
  }

  Examples take_sample(std::size_t count) {
    Examples examples = std::exchange(store_, nullptr)->sample(count).examples;
    for (const std::size_t i : targets_) normalize_categories(examples.table.columns[i]);
    release_free_memory();
    return examples;
  }

  DataFiles files_;
  MemoryBound memory_;
  Ranks* ranks_;
  NoteCallback on_note_;
  double part_;
  bool is_array_;
  bool can_reread_;

  std::vector<FileShare> shares_;
  FileShare own_;
  std::unique_ptr<RowStore> store_;
  std::vector<std::size_t> targets_;
  Notes notes_;
};

/// Reads the columns that a model has, or will have. The result is empty if `loader` has them.
std::optional<LoadedExamples> load_as(Loader& loader, const std::vector<ColumnSchema>& inputs,
                                      const Decoder& decoder, const FitOptions& options) {
  const DataFiles& files = loader.files();
  std::vector<ColumnSchema> others = decoder.targets;
  for (ColumnSchema& column : role_columns(options, inputs)) others.push_back(std::move(column));
  if (loader.surely_fit()) return read_examples_as(files, inputs, others);
  if (loader.is_array()) {
    loader.store_array({&inputs, &others});
    return std::nullopt;
  }
  ColumnRequest request{inputs, {}};
  request.columns.insert(request.columns.end(), others.begin(), others.end());
  loader.store_tables([&](const Streaming& streaming) {
    return TableReader(files.paths, files.options, request, streaming);
  });
  return std::nullopt;
}

}  // namespace

Ranks* dividing_ranks(const FitOptions& options, const FitContext& context) {
  const bool spreads_members = !context.from && options.preset == kBestRecipe.name;
  return context.ranks && context.ranks->size() > 1 && !spreads_members ? context.ranks : nullptr;
}

TrainingRows read_training_files(const DataFiles& files, FitOptions& options,
                                 const FitContext& context) {
  Loader loader(files, options, context, 1);
  if (const Model* from = context.from) {
    auto loaded = load_as(loader, from->encoder().schema(), from->decoder(), options);
    if (loaded) return {std::move(loaded->examples), nullptr, std::move(loaded->notes)};
  } else if (loader.is_array()) {
    loader.store_array({});
  } else {
    ReadOptions& read_options = loader.files().options;
    const ColumnRoles roles = column_roles(options, read_options);
    if (loader.surely_fit()) {
      TrainingTable read = read_table(files.paths, read_options, roles);
      return {std::move(read.table), nullptr, std::move(read.notes)};
    }
    loader.store_tables_guessing([&](const Streaming& streaming) {
      return TableReader(files.paths, read_options, roles, streaming);
    });
  }
  return loader.training_rows();
}

LoadedExamples read_validation_files(const DataFiles& files,
                                     const std::vector<ColumnSchema>& inputs,
                                     const Decoder& decoder, const FitOptions& options,
                                     const FitContext& context) {
  Loader loader(files, options, context, budget::kScoredRows);
  std::optional<LoadedExamples> loaded = load_as(loader, inputs, decoder, options);
  return loaded ? std::move(*loaded) : loader.scored_rows();
}

}  // namespace moonlet

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <utility>

#include "cli/command.hpp"
#include "cli/launch.hpp"
#include "cli/output.hpp"
#include "cli/progress_bar.hpp"
#include "moonlet/assess/summary.hpp"
#include "moonlet/fit/progress/checkpoint_folder.hpp"
#include "moonlet/fit/roles.hpp"
#include "moonlet/fit/training_files.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/kernels/target.hpp"
#include "moonlet/table/iris.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace moonlet::cli {
namespace {

constexpr std::size_t kMostColumnLines = 30;

/// glibc comes to keep freed blocks of up to 32 MB, which a small bound has no room for.
void limit_kept_blocks([[maybe_unused]] std::size_t memory) {
#ifdef __GLIBC__
  const auto largest = static_cast<int>(std::min<std::size_t>(memory / 32, 32 << 20));
  mallopt(M_MMAP_THRESHOLD, largest);
  mallopt(M_TRIM_THRESHOLD, 2 * largest);
#endif
}

class Train final : public Command {
 public:
  const char* name() const override { return "train"; }
  const char* purpose() const override { return "Learn a model from a table"; }

  std::vector<Argument> arguments() override {
    std::vector<Argument> list{
        data_argument(data_),
        text_option("-o,--output", "MODEL", "Where to save it (default: DATA's name with .moonlet)",
                    output_),
        labels_option(data_),
        text_option("--valid", "DATA", "Rows to score on, in place of held-out ones", valid_),
        text_option("--valid-labels", "FILE", "Their targets, for .npy or IDX", valid_labels_),
        text_option("--from", "MODEL", "Go on training this model", from_path_),
        flag("--resume", "Go on with a run that was stopped", resume_),
        flag("--restart", "Discard the checkpoint of a run that was stopped", restart_),
        {"--checkpoint-every", "SECONDS", "The time between checkpoints (default: 10)",
         [this](const std::string& text) {
           checkpoint_every_ = parse_plain_number(text).value_or(-1);
           if (checkpoint_every_ >= 0) return;
           throw Error("--checkpoint-every: expected 0 or more seconds, but got " +
                       in_quotes(text));
         }},
        json_flag(json_)};
    list.front().required = false;
    list.front().help += "; without it, the built-in Iris table";
    for (const auto& spec : fit_option_specs()) {
      list.push_back(table_option(spec, options_, "Training"));
    }
    return with_read_options(std::move(list), data_.options);
  }

  void run() override {
    const auto start = std::chrono::steady_clock::now();
    check_usage();
    std::signal(SIGPIPE, SIG_IGN);  // A log that closes must not cost the model.
    std::signal(SIGXFSZ, SIG_IGN);  // On any rank, a temporary file may meet `ulimit -f`.
    if (options_.memory) limit_kept_blocks(*options_.memory);
    data_.options.threads = options_.threads;
    if (output_.empty()) output_ = default_output();
    std::vector<std::string> inputs = data_.paths;
    inputs.insert(inputs.end(), {data_.labels, valid_, valid_labels_, from_path_});
    OutputFile file(output_, FileKind::model(), inputs);
    open_checkpoint();

    if (!from_path_.empty()) load_earlier_model();
    const auto elapsed = [&] {
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    std::optional<Model> fitted;
    run_to_the_end(checkpoint_ ? &*checkpoint_ : nullptr, [&] {
      fitted = fit(elapsed);
      together([&] {
        file.write(fitted->to_bytes());
        file.commit();
      });
    });
    const Model& model = *fitted;

    const double seconds = elapsed();
    print_progress("Trained in " + rounded_text(seconds, 2) + " s on " + simd_target() +
                   ", preset " + printable(model.record().preset + ": " + model.record().method) +
                   ".\n");
    if (json_) {
      print_result(
          summary_json(model, {{"model", output_}, {"simd", simd_target()}, {"seconds", seconds}}));
    } else {
      print_result("\n" + held_out_text(model));
      print_progress("\n");
    }
    print_note("Saved " + output_ + ". Next: " + next_command());
  }

 private:
  void check_usage() const {
    if (resume_ && restart_) throw UsageError("give --resume or --restart, not both");
    if (!valid_.empty() && options_.split) throw UsageError("give --valid or --split, not both");
    if (valid_.empty() && !valid_labels_.empty()) throw UsageError("--valid-labels needs --valid");
    if (data_.paths.empty() && !data_.labels.empty()) throw UsageError("--labels needs DATA");
    if (output_ == "-") throw UsageError("a model goes to a file, not to standard output");
    if (ranks() && (valid_ == "-" || std::ranges::count(data_.paths, "-") > 0)) {
      throw UsageError("only one rank gets standard input. Put the rows in a file.");
    }
  }

  /// Beside the model, unless that goes to a device or a pipe.
  void open_checkpoint() {
    namespace fs = std::filesystem;
    const bool exists = fs::exists(output_);
    if (exists && !fs::is_regular_file(output_)) {
      if (resume_) throw UsageError("--resume needs -o to name a file");
      return;
    }
    const std::string model =
        exists && fs::is_symlink(output_) ? fs::canonical(output_).string() : output_;
    CheckpointOptions options{
        .every = checkpoint_every_, .on_note = ProgressBar::interrupt, .ranks = ranks()};
    if (resume_) options.earlier = CheckpointOptions::RESUME;
    if (restart_) options.earlier = CheckpointOptions::DISCARD;
    checkpoint_.emplace(model + ".checkpoint", std::move(options));
  }

  void load_earlier_model() {
    from_ = Model::load(from_path_);
    if (options_.split || !valid_.empty()) return;
    // `Model::fit` would keep it too, but the reader has to be asked for its column.
    options_.split = split_of(from_->record());
    if (!options_.split) return;
    print_note("Rows are held out by " + in_quotes(options_.split->column) +
               ", as for the earlier model. --split random overrides that.");
  }

  std::string default_output() const {
    if (data_.paths.empty()) return "iris.moonlet";
    if (data_.paths.front() == "-") return "model.moonlet";
    std::filesystem::path name = std::filesystem::path(data_.paths.front()).filename();
    if (fold_text(name.extension().string()) == ".gz") name = name.stem();
    return name.stem().string() + ".moonlet";
  }

  std::string next_command() const {
    if (data_.paths.empty()) return "moonlet train YOUR_TABLE.csv --target COLUMN";
    const std::string& data = valid_.empty() ? data_.paths.front() : valid_;
    std::string command = "moonlet predict " + shell_word(output_) + " " + shell_word(data);
    for (const auto& [name, value] : given_options(data_.options)) {
      if (name == "type" || name == "missing") continue;  // The model remembers these.
      command += " --" + name + (value == "true" ? "" : " " + shell_word(value));
    }
    return command;
  }

  TrainingRows read_training_rows(const FitContext& context) {
    if (!data_.paths.empty()) return read_training_files(data_, options_, context);
    return {.examples = iris_table(),
            .notes = {"This is the built-in Iris table (E. Anderson; R. A. Fisher, 1936)."}};
  }

  Model fit(const std::function<double()>& elapsed) {
    FitContext context{.from = from_ ? &*from_ : nullptr, .ranks = ranks()};
    Message last_note;  // Files may be read twice.
    context.on_note = [&](const Message& line) {
      if (std::exchange(last_note, line) != line) print_note(line);
    };
    TrainingRows loaded = read_training_rows(context);
    Notes notes = std::move(loaded.notes);
    context.seconds_spent = elapsed();
    context.read_options = given_options(data_.options);
    for (const TypeOverride& type : data_.options.types) {
      context.typed_columns.push_back(type.column);
    }
    if (!valid_.empty()) {
      context.read_validation = [&](const std::vector<ColumnSchema>& inputs,
                                    const Decoder& decoder) {
        DataFiles files{{valid_}, valid_labels_, data_.options};
        files.options.types.clear();
        TrainingRows rows = read_validation_files(files, inputs, decoder, options_, context);
        notes.insert(notes.end(), rows.notes.begin(), rows.notes.end());
        return std::move(rows.examples);
      };
    }
    context.on_start = [&](const Encoder& encoder, const Decoder& decoder,
                           const TrainingRecord& record) {
      print_progress(task_text(encoder, decoder, record) +
                     columns_text(encoder, record, kMostColumnLines));
      print_notes(notes);
      print_notes(record.notes);
    };
    ProgressBar bar;
    context.on_progress = [&bar](const Progress& progress) {
      bar.show(progress);
      return true;
    };
    context.checkpoint = checkpoint_ ? &*checkpoint_ : nullptr;
    return fit_rows(std::move(loaded), options_, context);
  }

  DataFiles data_;
  FitOptions options_;
  std::string output_;
  std::string valid_;
  std::string valid_labels_;
  std::string from_path_;
  std::optional<Model> from_;
  std::optional<double> checkpoint_every_;
  std::optional<CheckpointFolder> checkpoint_;
  bool resume_ = false;
  bool restart_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace moonlet::cli

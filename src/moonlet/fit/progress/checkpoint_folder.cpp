#include "moonlet/fit/progress/checkpoint_folder.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sstream>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/state_file.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/kernels/target.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

namespace fs = std::filesystem;

constexpr double kSecondsBetweenSaves = 10;
constexpr double kShareOfTimeForSaving = 0.02;

constexpr const char* kFactsFile = "facts.moonlet-state";
constexpr const char* kStateExtension = ".moonlet-state";
constexpr const char* kRankPrefix = "rank-";
// The facts are these, the options under "option NAME", and what `remember` was given.
constexpr const char* kOptionPrefix = "option ";
constexpr const char* kRelease = "release";
constexpr const char* kProcessor = "processor";
constexpr const char* kData = "data";
constexpr const char* kRanks = "ranks";

void list_facts(StateArchive& archive, std::map<std::string, std::string>& facts) {
  OptionValues entries(facts.begin(), facts.end());
  archive.size_of(entries);
  for (auto& [name, value] : entries) {
    archive.list(name);
    archive.list(value);
  }
  facts = {entries.begin(), entries.end()};
}

std::string fact(const std::map<std::string, std::string>& facts, const std::string& name) {
  const auto found = facts.find(name);
  return found == facts.end() ? "" : found->second;
}

/// It never throws, although another rank may be removing the folder.
std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code gone;
  for (fs::directory_iterator file(folder, gone); file != end(file); file.increment(gone)) {
    files.push_back(file->path());
  }
  return files;
}

/// Only files of ours, among them any that a killed run left half written.
void remove_files(const fs::path& folder, bool keep_states) {
  std::error_code ignored;
  for (const fs::path& file : files_in(folder)) {
    const bool is_unfinished =
        file.filename().string().starts_with(".moonlet-") && file.extension() == ".tmp";
    if (is_unfinished || (!keep_states && file.extension() == kStateExtension)) {
      fs::remove(file, ignored);
    }
  }
}

/// An option with each of its `values`, which end in null characters.
Message as_given(const std::string& name, const std::string& values) {
  if (values.empty()) return "no " + option(name);
  Message all;
  std::istringstream stream(values);
  for (std::string value; std::getline(stream, value, '\0');) {
    all += (all.parts.empty() ? "" : " ") + option(name, printable(value));
  }
  return all;
}

}  // namespace

class CheckpointFolder::KeptRun {
 public:
  KeptRun(CheckpointFolder& owner, std::string name, Serialize list_own)
      : owner_(owner),
        name_(std::move(name)),
        list_own_(std::move(list_own)),
        every_(owner.options_.every.value_or(kSecondsBetweenSaves)) {}

  void operator()(const RunPause& pause) {
    const Serialize list = [&](StateArchive& archive) {
      archive.values(has_ended_);
      pause.list_state(archive);
      if (list_own_) list_own_(archive);
    };
    const bool follows = pause.ranks && pause.ranks->rank() > 0;
    if (pause.moment == RunPause::START) {
      if (!follows) start(pause, list);
      if (pause.ranks) share_start(*pause.ranks);
      return;
    }
    if (has_ended_ || follows) return;
    has_ended_ = pause.moment == RunPause::END;
    // Runs that end within the first interval are not worth a file: they are simply run again.
    // Under a long time limit they would end differently, and so would all that builds on them.
    const bool is_due = has_ended_ ? std::max(owner_.seconds_used(), owner_.time_limit_) >= every_
                                   : owner_.seconds_used() >= last_save_ + every_;
    if (!is_due) return;
    const Clock::time_point start = Clock::now();
    owner_.save(file_, list);
    last_save_ = owner_.seconds_used();
    if (owner_.options_.every) return;
    const std::chrono::duration<double> cost = Clock::now() - start;
    every_ = std::max(kSecondsBetweenSaves, cost.count() / kShareOfTimeForSaving);
  }

 private:
  /// A run is known by its first state, so it can never be given another's.
  void start(const RunPause& pause, const Serialize& list) {
    const std::string key = fingerprint([&](StateArchive& archive) {
      archive.list(name_);
      pause.list_state(archive);
    });
    file_ = owner_.folder_ / (key + kStateExtension);
    owner_.restore(file_, list);
    last_save_ = owner_.seconds_used();
  }

  /// The trainer passes its own state on.
  void share_start(Ranks& ranks) {
    double restored = owner_.seconds_restored_;
    ranks.broadcast([&](StateArchive& archive) {
      archive.values(restored);
      if (list_own_) list_own_(archive);
    });
    owner_.seconds_restored_ = restored;
  }

  CheckpointFolder& owner_;
  std::string name_;
  Serialize list_own_;
  fs::path file_;
  double every_;
  double last_save_ = 0;
  bool has_ended_ = false;
};

CheckpointFolder::CheckpointFolder(fs::path folder, CheckpointOptions options)
    : folder_(std::move(folder)), options_(std::move(options)) {
  if (is_subfolder()) folder_ /= kRankPrefix + std::to_string(options_.ranks->rank());
  shown_ = printable(folder_.string());
  std::error_code absent;
  if (!fs::exists(folder_ / kFactsFile, absent)) {
    if (options_.earlier == CheckpointOptions::RESUME) {
      note("There is no checkpoint in " + shown_ + ", so training starts from the beginning.");
    }
    return;
  }
  lock_folder();
  if (options_.earlier == CheckpointOptions::REFUSE) {
    throw Error(shown_ + " holds an unfinished run. Pass " + option("resume") +
                " to go on with it, or " + option("restart") + " to discard it.");
  }
  if (options_.earlier == CheckpointOptions::DISCARD) return;
  Facts facts;
  if (!read_state(folder_ / kFactsFile, [&](StateArchive& in) { list_facts(in, facts); })) {
    throw Error(shown_ + ": this checkpoint is damaged. " +
                if_offered("Pass " + option("restart") + " to discard it.", "Delete the folder."));
  }
  earlier_facts_ = std::move(facts);
}

void CheckpointFolder::Lock::operator()(DIR* folder) const { closedir(folder); }

void CheckpointFolder::begin(const OptionValues& options, Serialize list_data) {
  list_data_ = std::move(list_data);
  facts_ = {{kRelease, MOONLET_VERSION}, {kProcessor, simd_target()}};
  for (const auto& [name, value] : options) {
    facts_[kOptionPrefix + name] += value + '\0';
    if (name == "time-limit") time_limit_ = parse_plain_number(value).value_or(0);
  }
  if (options_.ranks) agree_with_other_ranks();
  if (earlier_facts_) {
    compare_facts();
    remove_files(folder_, /*keep_states=*/true);
    is_started_ = true;
    note("Resuming from " + shown_ + ".");
  } else if (lock_) {
    remove();  // Only now, so that a mistake in the command or the data discards nothing.
  }
  // Nobody saves until rank 0 has cleared the folder.
  if (options_.ranks) options_.ranks->together([] {});
  start_ = Clock::now();
}

void CheckpointFolder::agree_with_other_ranks() {
  Ranks& ranks = *options_.ranks;
  if (ranks.size() > 1) facts_[kRanks] = std::to_string(ranks.size());
  list_data_ = [all = ranks.all_gather(fingerprint(list_data_))](StateArchive& archive) mutable {
    for (std::string& of_rank : all) archive.list(of_rank);
  };
  // Without rank 0's facts, what the clock chose last time is lost.
  if (!ranks.any(ranks.rank() == 0 && earlier_facts_)) earlier_facts_.reset();
}

bool CheckpointFolder::is_subfolder() const { return options_.ranks && options_.ranks->rank() > 0; }

void CheckpointFolder::compare_facts() const {
  const Facts& earlier = *earlier_facts_;
  if (fact(earlier, kRelease) != MOONLET_VERSION) {
    refuse("was made by moonlet " + printable(fact(earlier, kRelease)) + ". Use that release");
  }
  if (const std::string ranks = fact(earlier, kRanks); ranks != fact(facts_, kRanks)) {
    refuse("had " + (ranks.empty() ? "one process" : printable(ranks) + " ranks") +
           ". Start as many");
  }
  for (const Facts* facts : {&earlier, &facts_}) {
    for (const auto& [name, value] : *facts) {
      if (!name.starts_with(kOptionPrefix) || fact(earlier, name) == fact(facts_, name)) continue;
      const std::string own = name.substr(std::strlen(kOptionPrefix));
      refuse("had " + as_given(own, fact(earlier, name)) + ", but this one has " +
             as_given(own, fact(facts_, name)) + ". Give the same options");
    }
  }
  if (fact(earlier, kData) != fingerprint(list_data_)) {
    refuse("learnt from other data. Give the same files, read in the same way");
  }
  if (fact(earlier, kProcessor) != simd_target()) {
    note("The checkpoint was made on " + printable(fact(earlier, kProcessor)) +
         ", which rounds differently, so some networks may train again.");
  }
}

std::function<void(const RunPause&)> CheckpointFolder::keep(std::string name, Serialize list_own) {
  return KeptRun(*this, std::move(name), std::move(list_own));
}

double CheckpointFolder::remember(const std::string& name, double value) {
  const std::scoped_lock guard(mutex_);
  if (earlier_facts_) return parse_plain_number(fact(*earlier_facts_, name)).value_or(value);
  facts_[name] = number_text(value);
  return value;
}

void CheckpointFolder::restore(const fs::path& file, const Serialize& list) {
  std::error_code absent;
  if (!earlier_facts_ || !fs::exists(file, absent)) return;
  double seconds = 0;
  const bool is_sound = read_state(file, [&](StateArchive& archive) {
    archive.values(seconds);
    list(archive);
  });
  const std::scoped_lock guard(mutex_);
  if (!is_sound) note(printable(file.string()) + " is damaged, so that network trains again.");
  seconds_restored_ = seconds_restored_ + std::max(0.0, seconds - seconds_used());
}

void CheckpointFolder::save(const fs::path& file, const Serialize& list) {
  try {
    start_folder();
    double seconds = seconds_used();
    write_state(file, [&](StateArchive& archive) {
      archive.values(seconds);
      list(archive);
    });
  } catch (const Error& error) {
    const std::scoped_lock guard(mutex_);
    if (std::exchange(has_failed_, true)) return;
    note("A checkpoint was not saved, but training goes on: " + error.message());
  }
}

void CheckpointFolder::start_folder() {
  const std::scoped_lock guard(mutex_);
  if (is_started_) return;
  if (!lock_) {
    if (is_subfolder()) mkdir(folder_.parent_path().c_str(), 0700);
    if (mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) fail_with(errno);
    lock_folder();
    if (std::error_code absent; fs::exists(folder_ / kFactsFile, absent)) {
      lock_.reset();
      throw Error(shown_ + " belongs to another run.");
    }
    remove_files(folder_, /*keep_states=*/false);
    facts_[kData] = fingerprint(list_data_);
  }
  write_state(folder_ / kFactsFile, [&](StateArchive& out) { list_facts(out, facts_); });
  is_started_ = true;
  note("Saving checkpoints in " + shown_ + ". If this run stops, repeat " +
       if_offered("it with " + option("resume") + ".", "the call."));
}

void CheckpointFolder::lock_folder() {
  std::unique_ptr<DIR, Lock> folder(opendir(folder_.c_str()));
  if (!folder) fail_with(errno);
  // Any other failure means a file system without locks, which should still get checkpoints.
  if (flock(dirfd(folder.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(shown_ + " is in use by a run that is still training. Stop it, or give another " +
                option("output") + ".");
  }
  lock_ = std::move(folder);
}

void CheckpointFolder::remove() {
  if (!lock_) return;
  std::error_code ignored;
  // The facts go first: without them, what is left is no checkpoint.
  fs::remove(folder_ / kFactsFile, ignored);
  remove_files(folder_, /*keep_states=*/false);
  for (const fs::path& inner : files_in(folder_)) {
    if (!inner.filename().string().starts_with(kRankPrefix) || fs::is_symlink(inner, ignored)) {
      continue;
    }
    remove_files(inner, /*keep_states=*/false);
    rmdir(inner.c_str());
  }
  rmdir(folder_.c_str());
  if (is_subfolder()) rmdir(folder_.parent_path().c_str());
  lock_.reset();
  is_started_ = false;
}

double CheckpointFolder::seconds_used() const {
  return std::chrono::duration<double>(Clock::now() - start_).count() + seconds_restored_;
}

void CheckpointFolder::note(const Message& line) const {
  if (options_.on_note) options_.on_note(line);
}

void CheckpointFolder::refuse(const Message& why) const {
  throw Error("the run in " + shown_ + " " + why + ", or " +
              if_offered("pass " + option("restart") + " to discard it.", "delete the folder."));
}

void CheckpointFolder::fail_with(int error) const {
  throw Error(shown_ + ": cannot be used: " + std::generic_category().message(error));
}

void run_to_the_end(CheckpointFolder* folder, const std::function<void()>& work) {
  try {
    work();
  } catch (const Diverged&) {
    if (folder) folder->remove();
    throw;
  }
  if (folder) folder->remove();
}

}  // namespace moonlet

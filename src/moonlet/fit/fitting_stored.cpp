// From rows on disk to a sample and held-out rows in memory, and shuffled features on disk.

#include "moonlet/fit/fitting.hpp"
#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/fit/rows/probes.hpp"
#include "moonlet/fit/training_files.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kRowsForDecisions = 100'000;
/// For a member's features, which take a thousand, and for the linear baseline.
constexpr std::size_t kRowsForRecipes = 50'000;
/// These rows are seldom learnt from afterwards, so they are never as many as a small table's.
constexpr double kLargestHeldOutShare = 0.1;

/// `room_per_row` is a row's bytes, over the share of the room that such rows have.
void require_sample(const MemoryBound& memory, double room_per_row) {
  memory.require(RowStore::kFewestRowsInSample * room_per_row, 1, "a sample of these rows",
                 "Leave columns out with --ignore.");
}

}  // namespace

/// For a table that fits, but whose features would not.
void Fitting::store_table() {
  Ranks* ranks = dividing_ranks(options_, context_);
  store_ = std::make_unique<RowStore>(memory_, 0, ranks, context_.on_note);
  if (ranks) store_->take_turns(ranks->rank(), ranks->size());
  truth_ = {};
  learnable_ = Rows();
  store_->add(examples_, 0);
  store_->finish();
  draw_sample();
  truth_ = read_learnable_truth(decoder_, table_, options_.weight);
  make_plan();
}

void Fitting::draw_sample() {
  examples_ = Table();
  release_free_memory();
  require_sample(memory_, store_->bytes_per_row() / budget::kSample);
  // The task is not known yet, so the targets are taken to be values.
  const std::size_t per_row = budget::kBytesPerRow + roles_.targets.size() * sizeof(double);
  Piece sample =
      store_->sample(std::min(kRowsForDecisions, store_->sample_size(budget::kSample, per_row)));
  examples_ = std::move(sample.examples);
  positions_ = std::move(sample.positions);
  normalize_inputs();
}

/// As cells while they are gathered, and then as features.
PileSizes Fitting::rows_that_fit() const {
  const auto sampled = static_cast<double>(bytes_per_row()) / budget::kTrainingSample;
  const auto scored = static_cast<double>(bytes_per_scored_row()) / budget::kScoredRows;
  require_sample(memory_, std::max(sampled, scored));
  const auto within = [&](double room_per_row) {
    const auto rows =
        static_cast<std::size_t>(static_cast<double>(memory_.budget(1)) / room_per_row);
    return std::min(std::max(rows, RowStore::kFewestRowsInSample),
                    store_->sample_size(budget::kSample, 0));
  };
  return {std::min(kRowsForRecipes, within(sampled)), within(scored)};
}

/// It uses up the sample.
HoldOut Fitting::choose_hold_out() {
  SplitRule::Kind kind = split_.kind;
  std::vector<std::size_t> columns;
  if (kind != SplitRule::RANDOM) {
    // It refuses a column that cannot split the rows.
    const Splitter check(split_, table_, truth_, decoder_.task);
    columns = {table_.index_of(split_.column)};
  } else if (may_keep_copies_together() && probe_copies(*store_, roles_)) {
    note_copies();
    kind = SplitRule::GROUP;
    columns = roles_.inputs();
  }
  const std::size_t most = rows_that_fit()[HELD_OUT];
  const double share = std::min({plan_.held_out_fraction, kLargestHeldOutShare,
                                 static_cast<double>(most) / static_cast<double>(store_->rows())});
  return {kind, std::move(columns), share, options_.seed,
          Piece{std::exchange(examples_, store_->shape()), std::move(positions_)}};
}

void Fitting::gather_scored_rows(const HoldOut& hold_out, const Census& census) {
  PileSizes counts = rows_that_fit();
  // Whole groups, or all the rows of one moment, may be far more than were asked for.
  const auto planned = static_cast<std::size_t>(
      2 * plan_.held_out_fraction * static_cast<double>(store_->rows()) + 1);
  counts[HELD_OUT] = std::min(planned, counts[HELD_OUT]);
  const auto pick = [&](const Piece& piece) {
    const std::vector<std::uint8_t> piles = hold_out.mark(piece);
    return rows_where(piece, [&](auto row) {
      return is_sampled(piece.positions[row], counts[piles[row]], census.rows[piles[row]]);
    });
  };
  Piece sample = store_->gather({}, pick);
  const std::vector<std::uint8_t> piles = hold_out.mark(sample);
  examples_ = std::move(sample.examples);
  truth_ = read_truth(decoder_, table_, options_.weight);
  UnusualRows::Count counted_already;
  clip_target_outliers(bounds_, decoder_, table_, truth_, counted_already);

  folds_ = {{}};
  Fold& fold = folds_.front();
  for (std::uint32_t row = 0; row < piles.size(); ++row) {
    (piles[row] == HELD_OUT ? fold.held_out : fold.train).push_back(row);
  }
  learnable_ = plan_.learns_from_every_row ? first_rows(truth_.rows) : fold.train;
  const auto has_weight = [&](std::uint32_t row) { return truth_.weight(row) > 0; };
  if (std::ranges::none_of(fold.held_out, has_weight)) fold.held_out.clear();
}

void Fitting::prepare_store(bool is_checked) {
  // Training again with the held-out rows takes as long again, and there are few of them.
  plan_.learns_from_every_row = from_ || split_.kind == SplitRule::TIME;
  plan_.folds = 1;
  const std::vector<std::size_t> columns = encoded_columns();
  const HoldOut hold_out = has_validation() ? HoldOut() : choose_hold_out();
  examples_ = store_->shape();
  release_free_memory();

  std::optional<EncoderLearner> learner;
  if (from_) {
    encoder_ = from_->encoder();
    check_array_width(encoder_, examples_);
  } else {
    learner.emplace(plan_.encoding, columns, store_->rows(), options_.threads,
                    memory_.budget(budget::kTallies));
  }
  const Census census = take_census(*store_,
                                    {.hold_out = hold_out,
                                     .learns_from_held_out = plan_.learns_from_every_row,
                                     .input_columns = columns,
                                     .weight = options_.weight,
                                     .bounds = bounds_,
                                     .learner = learner ? &*learner : nullptr,
                                     .earlier = from_ ? &encoder_ : nullptr},
                                    decoder_);
  if (learner) encoder_ = std::exchange(learner, {})->finish();
  largest_weight_ = census.largest_weight;
  if (census.target_outliers.rows > 0 && !is_checked)
    note(target_outliers_note(census.target_outliers));
  weigh_by_baseline();
  // A class whose few rows were all held out would never be learnt.
  if (decoder_.task == Task::CLASSIFY && std::ranges::count(decoder_.baseline, 0.0) > 0) {
    plan_.learns_from_every_row = true;
  }

  release_free_memory();
  if (has_validation()) read_validation_rows();
  gather_scored_rows(hold_out, census);
  if (has_validation()) hold_out_validation_rows();
  encode(census.unusual);
  stored_.emplace(*store_, StoredRows::Encoding{encoder_, decoder_, bounds_, options_}, hold_out,
                  census, plan_.learns_from_every_row);
  release_free_memory();
}

}  // namespace moonlet

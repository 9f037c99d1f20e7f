#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/columns/encoder.hpp"
#include "moonlet/model/options.hpp"
#include "moonlet/model/progress.hpp"
#include "moonlet/nn/layer.hpp"
#include "moonlet/table/examples.hpp"
#include "moonlet/tasks/decoder.hpp"
#include "moonlet/tasks/scores.hpp"

namespace moonlet {

class CheckpointFolder;
class Model;
class Ranks;

/// What `fit` takes besides its options.
struct FitContext {
  /// Rows that are scored and never learnt from. Without them, rows are held out.
  const Examples* validation = nullptr;
  /// Or a way to read them, once it is known which columns they need.
  std::function<Examples(const std::vector<ColumnSchema>& inputs, const Decoder&)> read_validation =
      {};
  /// A model to go on training. Its columns and scaling stay, and it gains new categories and
  /// classes.
  const Model* from = nullptr;
  /// Columns whose type the user gave, and which therefore stay even if they look like identifiers.
  std::vector<std::string> typed_columns = {};
  /// How the cells were read, from `given_options`. It is only recorded, to train the same again.
  OptionValues read_options = {};
  /// Time that counts against the time limit already, such as that for reading.
  double seconds_spent = 0;
  ProgressCallback on_progress = {};
  /// Where a long run is saved as it goes, and resumed from.
  CheckpointFolder* checkpoint = nullptr;
  /// Called once before training, with what was decided: a record that has no scores yet.
  std::function<void(const Encoder&, const Decoder&, const TrainingRecord&)> on_start = {};
  /// The processes that fit this model together. Each calls `fit`, and gets the same model.
  Ranks* ranks = nullptr;
  /// Gets lines for the user that say nothing of the model, such as where a temporary file is.
  NoteCallback on_note = {};
};

/// Probabilities, or values in the targets' units.
struct Predictions {
  std::size_t rows = 0;
  int width = 0;
  std::vector<double> values = {};  ///< Row-major.

  const double* row(std::size_t index) const { return values.data() + index * width; }
};

/// A column encoder, a network and a decoder. It never changes, so many threads may use one, and a
/// copy shares the original's memory.
class Model {
 public:
  /// Throws unless the three fit each other. A classifier's network gives logits, or ends in the
  /// softmax or sigmoid, which then moves to the decoder. Two classes may have a single output.
  Model(Encoder encoder, std::unique_ptr<Layer> network, Decoder decoder,
        TrainingRecord record = {});

  static Model fit(Examples examples, const FitOptions& options = {},
                   const FitContext& context = {});

  static Model load(const std::string& path);
  /// Leaves the old file or the new one, whatever happens.
  void save(const std::string& path) const;
  /// `name` is for messages.
  static Model from_bytes(std::string_view bytes, std::string_view name = "the model");
  std::string to_bytes() const;

  const Encoder& encoder() const { return parts_->encoder; }
  const Layer& network() const { return *parts_->network; }
  const Decoder& decoder() const { return parts_->decoder; }
  const TrainingRecord& record() const { return parts_->record; }
  /// Raw values in a row, and predictions for a row.
  int inputs() const { return encoder().raw_width(); }
  int outputs() const { return decoder().width(); }

  /// Finds the model's columns by name. `decoder().choose` turns a row into a label.
  Predictions predict(const Table& table, UnusualRows* unusual = nullptr, int threads = 0) const;
  /// The same in blocks of bounded size, in order, for results that need not all be in memory.
  /// The table comes from a reader, or has passed `Table::validate`.
  using BlockCallback = std::function<void(std::size_t first_row, const Predictions&)>;
  void predict_blocks(const Table& table, const BlockCallback& take, UnusualRows* unusual = nullptr,
                      int threads = 0) const;

  /// Any number of rows of raw values (see `ColumnEncoding`). On one thread, nothing is allocated
  /// once the thread is warm.
  void predict(std::span<const double> raw, std::span<double> out, int threads = 0) const;
  void predict(std::span<const float> raw, std::span<float> out, int threads = 0) const;
  /// Rows that are encoded already.
  void predict_encoded(const ConstMatrix& features, double* out, int threads = 0) const;

  /// For each row, [outputs][inputs] derivatives of the predictions by the raw values. Those by a
  /// category or a gap are 0.
  void jacobian(std::span<const double> raw, std::span<double> out) const;

  /// The rows in `raw_size` raw values. Throws unless they are whole and the results fit exactly.
  std::size_t rows_in(std::size_t raw_size, std::size_t out_size, std::size_t out_per_row) const;

 private:
  struct Parts {
    Encoder encoder;
    std::unique_ptr<Layer> network;
    Decoder decoder;
    TrainingRecord record;
  };
  std::shared_ptr<const Parts> parts_;
};

}  // namespace moonlet

#include "moonlet/fit/rows/encoded_rows.hpp"

namespace moonlet {

void for_each_part(const Examples& examples,
                   const std::function<void(const Table&, std::size_t)>& visit) {
  if (!examples.array) return visit(examples.table, 0);
  const DenseArray& array = *examples.array;
  const std::size_t part = std::max<std::size_t>(256, (1 << 18) / array.columns());
  for (std::size_t first = 0; first < array.rows(); first += part) {
    visit(array.to_table(first, std::min(part, array.rows() - first)), first);
  }
}

void learn_encoding(const Examples& examples, std::span<const std::uint32_t> rows,
                    EncoderLearner& learner) {
  auto next = rows.begin();
  for_each_part(examples, [&](const Table& part, std::size_t first) {
    std::vector<std::uint32_t> within;
    for (; next != rows.end() && *next < first + part.rows(); ++next) {
      within.push_back(static_cast<std::uint32_t>(*next - first));
    }
    learner.add(part, within);
  });
}

void check_array_width(const Encoder& encoder, const Examples& examples) {
  if (!examples.array || examples.array->columns() == encoder.columns().size()) return;
  throw Error("the array has " + count_of(examples.array->columns(), "column") +
              ", but the model takes " + std::to_string(encoder.columns().size()));
}

void encode_examples(const Encoder& encoder, const Examples& examples, float* out, int threads,
                     UnusualRows* unusual) {
  check_array_width(encoder, examples);
  const int width = encoder.width();
  for_each_part(examples, [&](const Table& part, std::size_t first) {
    const TableEncoder matched(encoder, part);
    matched.encode(0, Matrix(out + first * width, static_cast<int>(part.rows()), width), threads);
    if (unusual && !examples.array) matched.count_unusual_rows(*unusual);
  });
}

TargetValues read_learnable_truth(const Decoder& decoder, const Table& table,
                                  const std::optional<std::string>& weight) {
  TargetValues truth = read_truth(decoder, table, weight);
  check_learnable(decoder, truth, table);
  for (std::size_t row = 0; row < truth.labels.size(); ++row) {
    if (truth.labels[row] >= 0) continue;
    throw Error(table.where(row) + ": this row's class is not one of the model's");
  }
  return truth;
}

TargetValues read_clipped_targets(const Decoder& decoder, std::span<const TargetBounds> bounds,
                                  const Table& table, const std::optional<std::string>& weight,
                                  UnusualRows::Count* outliers) {
  TargetValues targets = read_learnable_truth(decoder, table, weight);
  UnusualRows::Count uncounted;
  clip_target_outliers(bounds, decoder, table, targets, outliers ? *outliers : uncounted);
  return targets;
}

std::vector<float> training_weights(const Decoder& decoder, const TargetValues& truth,
                                    double largest) {
  std::vector<float> weights;
  if (truth.weights.empty() && decoder.class_weights.empty()) return weights;
  for (std::size_t row = 0; row < truth.rows; ++row) {
    const double of_class =
        decoder.class_weights.empty() ? 1 : decoder.class_weights[truth.labels[row]];
    weights.push_back(static_cast<float>(truth.weight(row) / largest * of_class));
  }
  return weights;
}

bool OutOfFold::has(std::uint64_t position) const {
  return positions.empty() || std::ranges::binary_search(positions, position);
}

void OutOfFold::replace(std::uint64_t position, const FeatureLayout& layout,
                        float* features) const {
  std::size_t row = position;
  if (!positions.empty()) {
    row = std::ranges::lower_bound(positions, position) - positions.begin();
    if (row == rows || positions[row] != position) return;
  }
  features += layout.numbers - layout.statistics;
  for (const std::vector<float>& part : parts) {
    const std::size_t width = part.size() / rows;
    features = std::copy_n(&part[row * width], width, features);
  }
}

}  // namespace moonlet

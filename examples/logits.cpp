// With use_softmax = false, `predict` gives raw logits. Dividing them by a temperature makes an
// overconfident network honest, and softened logits teach a small network what a large one knows.

#include <cmath>
#include <moonlet/moonlet.hpp>
#include <vector>

#include "claim.hpp"

using namespace moonlet;

/// Three spiral arms, blurred so that they overlap.
struct Spirals {
  Spirals(int rows, uint64_t seed) : x(rows, 2) {
    const Random random(seed);
    for (int row = 0; row < rows; ++row) {
      labels.push_back(row % 3);
      const float radius = 0.3f + 2 * random.stream(0).uniform(row);
      const float angle = 2.094f * static_cast<float>(labels.back()) + 1.5f * radius +
                          0.55f * random.stream(1).normal(row);
      x.at(row, 0) = radius * std::cos(angle);
      x.at(row, 1) = radius * std::sin(angle);
    }
  }
  Dataset data() const { return {x.data(), labels.data(), x.rows(), 2, 3}; }

  Tensor x;
  std::vector<int> labels;
};

void train(MLP& model, const Dataset& data, int epochs) {
  Adam adam(0.01f);
  Trainer::Config config;
  config.epochs = epochs;
  config.schedule.shape = Schedule::COSINE;
  config.verbose = false;
  Trainer(&model, &adam, LossType::CROSS_ENTROPY).fit(data, config);
}

Tensor logits_at(float temperature, const MLP& model, const Tensor& x) {
  Tensor logits = model.predict(x);
  for (float& logit : logits.span()) logit /= temperature;
  return logits;
}

int main() {
  const Spirals training(300, 1);
  const Spirals held_out(600, 2);
  const Spirals test(3000, 3);
  MLP teacher({2, 64, 64, 3}, ActType::RELU, /*use_softmax=*/false);
  train(teacher, training.data(), 1000);

  const auto log_loss = [&](float temperature, const Spirals& rows) {
    return cross_entropy_forward(logits_at(temperature, teacher, rows.x), rows.labels);
  };
  float temperature = 1;
  while (log_loss(1.1f * temperature, held_out) < log_loss(temperature, held_out)) {
    temperature *= 1.1f;
  }
  std::printf("test log loss: %.3f as trained, %.3f at temperature %.1f\n", log_loss(1, test),
              log_loss(temperature, test), temperature);
  claim(log_loss(temperature, test) < 0.8f * log_loss(1, test),
        "one number, chosen on held-out rows, mends overconfidence.");

  // The student sees no label: only the teacher's probabilities for new points.
  const Tensor points = Spirals(3000, 4).x;
  const Tensor soft_labels =
      ActivationLayer(ActType::SOFTMAX).predict(logits_at(temperature, teacher, points));
  MLP student({2, 16, 3}, ActType::RELU, /*use_softmax=*/false);
  train(student, Dataset(points.data(), soft_labels.data(), points.rows(), 2, 3), 100);

  const float teacher_accuracy = teacher.accuracy(test.data());
  const float student_accuracy = student.accuracy(test.data());
  std::printf("test accuracy: teacher %.1f%% with %zu parameters, student %.1f%% with %zu\n",
              100 * teacher_accuracy, teacher.parameter_count(), 100 * student_accuracy,
              student.parameter_count());
  claim(student_accuracy > teacher_accuracy - 0.01f, "a far smaller student keeps the accuracy.");
}

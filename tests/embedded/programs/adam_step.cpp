// The instructions of an Adam step on one sample, and all the RAM that training takes, for each
// way of asking for it. The build gives LAYER_SIZES.

#include <iterator>
#include <new>

#include <moonlet/moonlet.hpp>

#include "rig.h"

using namespace moonlet;

namespace {

constexpr int kSizes[] = {LAYER_SIZES};
constexpr int kFeatures = kSizes[0];
constexpr int kClasses = kSizes[std::size(kSizes) - 1];
constexpr int kRows = 100;

float samples[kRows][kFeatures];
int labels[kRows];

struct Learner {
  MLP model = {LAYER_SIZES};
  Adam adam;
  Trainer trainer{&model, &adam, LossType::CROSS_ENTROPY};
};
alignas(Learner) char objects[sizeof(Learner)];
Learner* learner;
float numbers[mlp_training_floats({LAYER_SIZES})];

[[gnu::noinline]] void set_up() {
  learner = new (objects) Learner;
  learner->trainer.use_memory_for_all(numbers);
}

[[gnu::noinline]] void step_on_samples() {
  for (int row = 0; row < kRows; ++row) learner->trainer.step(samples[row], labels[row]);
}

[[gnu::noinline]] void step_on_data_sets() {
  for (int row = 0; row < kRows; ++row) {
    learner->trainer.step(Dataset(samples[row], &labels[row], 1, kFeatures, kClasses));
  }
}

[[gnu::noinline]] void fit() {
  Trainer::Config config;
  config.epochs = config.batch_size = 1;
  config.verbose = false;
  learner->trainer.fit(Dataset(samples[0], labels, kRows, kFeatures, kClasses), config);
}

void measure(void (*train)()) {
  rig_stack_begin();
  set_up();
  const int32_t allocations = rig_allocations();
  train();
  rig_report("stack", rig_stack_end());
  rig_report("heap", rig_heap_peak());
  rig_report("allocations", rig_allocations() - allocations);

  // Apart from the stack, which the counter's interrupt would add to.
  rig_count_begin();
  train();
  rig_report("instructions", rig_count_end() / kRows);
  learner->~Learner();
}

}  // namespace

int main() {
  for (int row = 0; row < kRows; ++row) {
    for (int i = 0; i < kFeatures; ++i) samples[row][i] = 4 * Random(row).uniform(i) - 2;
    labels[row] = row % kClasses;
  }
  rig_report("numbers", sizeof numbers);
  rig_report("objects", sizeof objects);
  measure(step_on_samples);
  measure(step_on_data_sets);
  measure(fit);
}

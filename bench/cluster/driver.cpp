// One rank of a timed training, through the public API. The variant is "window" or "messages".
#include "../speed/native/harness.hpp"
#include "moonlet/moonlet.hpp"
#include "moonlet/mpi/mpi_ranks.hpp"

namespace {

using namespace moonlet;

constexpr int kEpochs = 8;

/// Its seconds include waiting for the other ranks.
class TimedRanks final : public MpiRanks {
 public:
  using MpiRanks::MpiRanks;
  double take_seconds() { return std::exchange(seconds_, 0); }

 private:
  void exchange(std::byte* bytes, Starts starts) override {
    seconds_ -= MPI_Wtime();
    MpiRanks::exchange(bytes, starts);
    seconds_ += MPI_Wtime();
  }
  void add_up(float* values, Starts starts) override {
    seconds_ -= MPI_Wtime();
    MpiRanks::add_up(values, starts);
    seconds_ += MPI_Wtime();
  }

  double seconds_ = 0;
};

void train(const bench::Trial& trial) {
  TimedRanks ranks(MPI_COMM_WORLD, trial.variant == "window");
  const auto inputs = trial.read("inputs");
  const auto labels = trial.read<int>("targets");
  const int features = trial.dims.front();
  const Range own = even_part(trial.rows, ranks.size(), ranks.rank());
  const Dataset data(&inputs[std::size_t(own.first) * features], &labels[own.first], own.count,
                     features, trial.dims.back());
  MLP model(trial.dims, ActType::RELU, /*use_softmax=*/false);
  trial.read_into<float>("parameters", model.parameters());

  Trainer::Config config;
  config.epochs = kEpochs;
  config.batch_size = trial.batch;
  config.threads = trial.threads;
  config.verbose = false;
  config.ranks = &ranks;
  double start = MPI_Wtime();
  config.on_epoch = [&](const EpochStats& stats) {
    if (ranks.rank() == 0) {
      std::printf("%g %g %g\n", MPI_Wtime() - start, double{stats.loss}, ranks.take_seconds());
    }
    start = MPI_Wtime();
    return true;
  };
  Adam adam(trial.learning_rate);
  Trainer(&model, &adam, LossType::CROSS_ENTROPY).fit(data, config);
}

}  // namespace

int main(int count, char** arguments) {
  int provided = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
  train(bench::Trial(arguments));
  MPI_Finalize();
}

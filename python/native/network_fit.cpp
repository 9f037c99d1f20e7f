// Carries arrays, settings and progress between an estimator and `scikit_fit`.

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "moonlet/io/memory_limit.hpp"
#include "moonlet/train/solvers/scikit_fit.hpp"
#include "python/native/arrays.hpp"
#include "python/native/network.hpp"

namespace moonlet::python {
namespace {

template <class Enum>
Enum choice(nb::handle value, std::span<const char* const> names) {
  const auto found = std::ranges::find(names, nb::cast<std::string>(value));
  if (found == names.end()) throw Error("there is no choice " + nb::cast<std::string>(value));
  return static_cast<Enum>(found - names.begin());
}

template <class Value>
void read(const nb::dict& fields, const char* name, Value& value) {
  if (fields.contains(name)) value = nb::cast<Value>(fields[name]);
}

ScikitOptions read_options(const nb::dict& settings) {
  constexpr const char* kSolvers[] = {"adam", "sgd", "lbfgs"};
  constexpr const char* kRateModes[] = {"constant", "invscaling", "adaptive"};
  ScikitOptions options;
  options.loss = choice<LossType>(settings["loss"], kLossNames);
  options.solver = choice<ScikitOptions::Solver>(settings["solver"], kSolvers);
  options.learning_rate = choice<ScikitOptions::RateMode>(settings["learning_rate"], kRateModes);
  read(settings, "learning_rate_init", options.learning_rate_init);
  read(settings, "power_t", options.power_t);
  read(settings, "alpha", options.alpha);
  read(settings, "momentum", options.momentum);
  read(settings, "nesterovs_momentum", options.nesterovs_momentum);
  read(settings, "beta_1", options.beta_1);
  read(settings, "beta_2", options.beta_2);
  read(settings, "epsilon", options.epsilon);
  read(settings, "tol", options.tol);
  read(settings, "n_iter_no_change", options.n_iter_no_change);
  read(settings, "batch_size", options.batch_size);
  read(settings, "max_iter", options.max_iter);
  read(settings, "max_fun", options.max_fun);
  read(settings, "shuffle", options.shuffle);
  read(settings, "seed", options.seed);
  read(settings, "threads", options.threads);
  return options;
}

template <class Visit>
void for_each_number(ScikitState& state, const Visit& visit) {
  visit("steps", state.steps);
  visit("rate", state.rate);
  visit("rows_seen", state.rows_seen);
  visit("idle_epochs", state.idle_epochs);
  visit("best_loss", state.best_loss);
  visit("best_score", state.best_score);
}

ScikitState read_state(const nb::dict& progress) {
  ScikitState state;
  for_each_number(state, [&](const char* name, auto& value) { read(progress, name, value); });
  if (progress.contains("moments")) {  // The dict keeps them alive.
    state.moments = Array(nb::object(progress["moments"])).values<const float>();
  }
  return state;
}

nb::dict state_fields(ScikitState& state) {
  nb::dict fields;
  for_each_number(state, [&](const char* name, auto value) { fields[name] = value; });
  if (!state.moments_owner || state.moments.empty()) return fields;
  using Owner = std::shared_ptr<const void>;
  const nb::capsule owner(new Owner(state.moments_owner),
                          [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  fields["moments"] =
      nb::ndarray<nb::numpy, const float>(state.moments.data(), {state.moments.size()}, owner);
  return fields;
}

/// A data set that views the caller's arrays.
class Rows {
 public:
  Rows(nb::handle inputs, nb::handle targets, nb::handle weights, int outputs)
      : dense_(inputs), targets_(targets), weights_(weights) {
    if (nb::isinstance<nb::tuple>(inputs)) sparse_.emplace(inputs);
    const int rows = sparse_ ? sparse_->matrix().rows : dense_.matrix().rows();
    if (targets_.element() == Element::OTHER || targets_.rows() != rows) {
      throw Error("X and y have different numbers of rows");
    }
    const auto view = [&](const auto* values, int width) {
      return sparse_ ? Dataset(sparse_->matrix(), values, width)
                     : Dataset(dense_.matrix().data(), values, rows, dense_.cols(), width);
    };
    data_ = targets_.element() == Element::INT32
                ? view(targets_.values<const std::int32_t>().data(), std::max(2, outputs))
                : view(targets_.values<const float>().data(), targets_.cols());
    if (!weights.is_none()) data_.set_row_weights(weights_.values<const float>());
  }

  const Dataset& all() const { return data_; }
  Dataset subset(const nb::object& row_numbers) const {
    const Array held(row_numbers);
    const auto picks = held.values<const std::int32_t>();
    return data_.subset({reinterpret_cast<const std::uint32_t*>(picks.data()), picks.size()});
  }

 private:
  Array dense_;
  std::optional<SparseArrays> sparse_;
  Array targets_;
  Array weights_;
  Dataset data_;
};

}  // namespace

nb::dict fit_network(Network& network, nb::handle inputs, nb::handle targets, nb::handle weights,
                     nb::handle split, const nb::dict& settings, const nb::dict& progress) {
  const Rows rows(inputs, targets, weights, network.sizes.back());
  const Dataset train = split.is_none() ? rows.all() : rows.subset(split[0]);
  const Dataset validation = split.is_none() ? Dataset() : rows.subset(split[1]);
  ScikitOptions options = read_options(settings);
  ScikitState state = read_state(progress);
  const auto dropout = nb::cast<float>(settings["dropout"]);

  // The weights, Adam's moments, and their copies, or the 25 vectors of L-BFGS.
  const double copies = options.solver == ScikitOptions::LBFGS ? 30 : 8;
  require_memory(copies * static_cast<double>(network.layers.parameters().size_bytes()),
                 "training these layers", "Use smaller hidden_layer_sizes.");

  // A signal's handler may raise. Training then ends in good order, and the caller decides.
  nb::object interruption = nb::none();
  Metronome metronome;
  options.keep_going = [&] {
    if (!metronome.is_due()) return true;
    const WithGil acquire;
    if (PyErr_CheckSignals() != 0) interruption = nb::borrow(nb::python_error().value());
    return interruption.is_none();
  };
  if (nb::cast<bool>(settings["verbose"])) {
    options.log = [](const char* line) {
      const WithGil acquire;
      call(nb::builtins()["print"], line);
    };
  }

  // A copy learns, so that a failure leaves the estimator's weights as they were.
  std::optional<Network::Learner> learner = std::exchange(network.spare_learner, {});
  ScikitResult result;
  {
    const WithoutGil release;
    if (!learner || learner->dropout != dropout) {
      learner = {scikit_network(network.sizes, network.activation, dropout), dropout};
    }
    Layer& layers = learner->layers;
    std::ranges::copy(network.layers.parameters(), layers.parameters().begin());
    result = scikit_fit(layers, train, split.is_none() ? nullptr : &validation, options, state);
    std::ranges::copy(layers.parameters(), network.layers.parameters().begin());
  }
  if (options.max_iter == 1) network.spare_learner = std::move(learner);
  nb::dict outcome;
  outcome["iterations"] = result.iterations;
  outcome["out_of_iterations"] = result.reason == LbfgsResult::OUT_OF_ITERATIONS;
  outcome["out_of_evaluations"] = result.reason == LbfgsResult::OUT_OF_EVALUATIONS;
  outcome["losses"] = result.losses;
  outcome["scores"] = result.scores;
  outcome["progress"] = state_fields(state);
  outcome["interruption"] = interruption;
  return outcome;
}

}  // namespace moonlet::python

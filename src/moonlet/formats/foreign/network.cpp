#include "moonlet/formats/foreign/network.hpp"

#include <set>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/foreign/layers.hpp"
#include "moonlet/io/number_text.hpp"

namespace moonlet::foreign {
namespace {

void require_distinct(const std::vector<std::string>& names, const char* what) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (name.empty() || !is_utf8(name)) throw Error(what + std::string(" need names, in UTF-8"));
    if (!seen.insert(name).second) {
      throw Error("two " + std::string(what) + " have the name " + in_quotes(name));
    }
  }
}

bool ends_in_softmax(const Step& last) {
  return last.is(ActType::SOFTMAX) || last.op == Op::LOG_SOFTMAX;
}

Task choose_task(Network& network, const ImportOptions& options) {
  const Step& last = network.trace[network.output];
  if (options.task) return *options.task;
  if (network.task) return *network.task;
  if (!options.classes.empty() || ends_in_softmax(last)) return Task::CLASSIFY;
  if (last.is(ActType::SIGMOID)) return last.width == 1 ? Task::CLASSIFY : Task::MULTILABEL;
  network.notes.emplace_back(
      "The outputs are taken as values. If they are a classifier's logits, pass " +
      option("task", "classify") + ".");
  return Task::REGRESS;
}

/// The step before the softmax or sigmoid that the decoder will apply.
int logits_of(const Trace& trace, int output, Task task) {
  const Step& last = trace[output];
  if (!ends_in_softmax(last) && !last.is(ActType::SIGMOID)) return output;
  if (ends_in_softmax(last) != (task == Task::CLASSIFY && last.width > 1)) {
    throw Error(last.origin + ": this last step, over " + count_of(last.width, "output") +
                ", does not suit " + option("task", name_of(task)));
  }
  return last.inputs.front();
}

/// Moves the last scalers to the decoder, so that further training sees targets of the usual size.
int take_scalers(const Trace& trace, int output, Decoder& decoder) {
  for (; trace[output].op == Op::AFFINE; output = trace[output].inputs.front()) {
    const Step& scaler = trace[output];
    const Step& before = trace.input_of(output);
    const bool is_bias = before.op == Op::DENSE && before.shift.empty() && !scaler.scales();
    if (is_bias || std::ranges::count(scaler.scale, 0.0) > 0) break;
    for (int j = 0; j < scaler.width; ++j) {
      decoder.offsets[j] += decoder.scales[j] * scaler.shift_at(j);
      decoder.scales[j] *= scaler.scale_at(j);
    }
  }
  return output;
}

/// The inputs' names, then the targets'.
std::vector<std::string> choose_names(Network& network, const ImportOptions& options, int targets) {
  const auto inputs = static_cast<std::size_t>(network.trace[0].width);
  std::vector<std::string> names = options.columns;
  if (names.empty()) {
    names = Encoder::default_names(inputs);
    for (std::size_t i = 0; i < network.columns.size(); ++i) names[i] = network.columns[i].name;
  } else if (names.size() != inputs &&
             (names.size() != inputs + targets || !options.targets.empty())) {
    throw Error("the network has " + count_of(inputs, "input") + " and " +
                count_of(targets, "target") + ", but " + option("columns") + " has " +
                count_of(names.size(), "name"));
  }
  if (options.columns.empty() && network.columns.empty()) {
    network.notes.emplace_back("The inputs are taken in order. To find them by name, pass " +
                               option("columns") + ".");
  }
  if (!options.targets.empty() && std::ssize(options.targets) != targets) {
    throw Error("the network has " + count_of(targets, "target") + ", but " + option("targets") +
                " names " + std::to_string(options.targets.size()));
  }
  names.insert(names.end(), options.targets.begin(), options.targets.end());
  if (names.size() == inputs) {
    const std::vector<std::string> by_place = Encoder::default_names(inputs + targets);
    names.insert(names.end(), by_place.end() - targets, by_place.end());
    network.notes.push_back("A table's targets must follow its inputs, from " + names[inputs] +
                            " on. To find them by name, pass " + option("targets") + ".");
  }
  require_distinct(names, "columns");
  return names;
}

std::vector<std::string> choose_classes(const Network& network, const ImportOptions& options) {
  const int count = std::max(2, network.trace[network.output].width);
  std::vector<std::string> classes = options.classes.empty() ? network.classes : options.classes;
  if (classes.empty()) {
    for (int i = 0; i < count; ++i) classes.push_back(std::to_string(i));
  }
  if (std::ssize(classes) != count) {
    throw Error("the network tells " + std::to_string(count) + " classes apart, but " +
                std::to_string(classes.size()) + " are named. Name each with " + option("classes") +
                ".");
  }
  require_distinct(classes, "classes");
  return classes;
}

}  // namespace

Imported model_of(Network network, const ImportOptions& options) {
  const Trace& trace = network.trace;
  const Task task = choose_task(network, options);
  if (task != Task::CLASSIFY && !options.classes.empty()) {
    throw Error(option("classes") + " is for " + option("task", "classify") + ", not " +
                name_of(task));
  }
  const int inputs = trace[0].width;
  std::vector<std::string> names =
      choose_names(network, options, task == Task::CLASSIFY ? 1 : trace[network.output].width);
  const std::vector<std::string> targets(names.begin() + inputs, names.end());
  names.resize(inputs);

  Decoder decoder = task == Task::CLASSIFY
                        ? Decoder::of_classes(targets.front(), choose_classes(network, options))
                    : task == Task::MULTILABEL ? Decoder::of_labels(targets)
                                               : Decoder::of_values(targets);
  const auto is_number = [](const std::string& name) {
    return number_text(parse_plain_number(name).value_or(0)) == name;
  };
  if (std::ranges::all_of(decoder.classes, is_number)) {
    decoder.targets.front().type = ColumnType::NUMBER;
  }
  if (task == Task::MULTILABEL) decoder.threshold = network.threshold;
  const int output = task == Task::REGRESS ? take_scalers(trace, network.output, decoder)
                                           : logits_of(trace, network.output, task);

  std::vector<ColumnEncoding> columns = Encoder::of_numbers(std::move(names)).columns();
  for (std::size_t i = 0; i < network.columns.size(); ++i) {
    columns[i].type = network.columns[i].type;
  }
  const Preprocessing start(trace, output, std::move(columns));
  std::unique_ptr<Layer> layers = layers_of(trace, output, start);
  if (layers->in_width() == 0) throw Error("its output passes through no layer with weights");
  return {Model(start.encoder(), std::move(layers), std::move(decoder)), std::move(network.notes)};
}

}  // namespace moonlet::foreign

#include "moonlet/tasks/task.hpp"

#include "moonlet/base/error.hpp"

namespace moonlet {

const TaskRules& rules_of(Task task) {
  switch (task) {
    case Task::CLASSIFY:
      return classify_rules();
    case Task::REGRESS:
      return regress_rules();
    case Task::MULTILABEL:
      return multilabel_rules();
  }
  throw Error("there is no such task");
}

std::string the_target(const ColumnSchema& column) {
  return "the target " + in_quotes(column.name);
}

std::string targets_text(const Decoder& decoder, std::string_view noun) {
  const std::size_t count = decoder.targets.size();
  if (count == 1) return in_quotes(decoder.targets[0].name);
  return count_of(count, noun) + " (" + in_quotes(decoder.targets[0].name) +
         (count > 2 ? " to " : " and ") + in_quotes(decoder.targets.back().name) + ")";
}

void refuse_class_options(const TaskOptions& options, const Decoder& decoder) {
  const bool has_no_use = options.threshold && !decoder.gives_probabilities();
  const char* misplaced = options.positive           ? "positive"
                          : options.weighs_classes() ? "class-weight"
                          : has_no_use               ? "threshold"
                                                     : nullptr;
  if (!misplaced) return;
  throw Error(option(misplaced) + " is for " + option("task", "classify") + ", but the task is " +
              name_of(decoder.task));
}

}  // namespace moonlet

#include "moonlet/model/options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "moonlet/base/error.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

using Text = std::string_view;
using Values = std::vector<std::string>;

[[noreturn]] void refuse(Text value, const std::string& expected) {
  throw Error("expected " + expected + ", but got " + in_quotes(value));
}

template <class Integer>
Integer whole_number(Text text, Integer least, Integer most = std::numeric_limits<Integer>::max()) {
  Integer value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end || value < least || value > most) {
    refuse(text, "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return value;
}

double above_zero(Text text) {
  const double value = parse_plain_number(text).value_or(0);
  if (value <= 0) refuse(text, "a number above 0");
  return value;
}

double share(Text text) {
  const double value = parse_plain_number(text).value_or(0);
  if (value <= 0 || value >= 1) refuse(text, "a number between 0 and 1");
  return value;
}

/// "500M", "1.5 GB" and "2Gi". Only the last kind counts in powers of 1024.
std::size_t byte_count(Text text) {
  const std::string folded = fold_text(text);
  Text number = folded;
  const auto take = [&](char letter) {
    const bool is_there = number.ends_with(letter);
    number.remove_suffix(is_there ? 1 : 0);
    return is_there;
  };
  take('b');
  const double step = take('i') ? 1024 : 1000;
  const int power = take('k') ? 1 : take('m') ? 2 : take('g') ? 3 : take('t') ? 4 : 0;
  take(' ');
  const double bytes = parse_plain_number(number).value_or(0) * std::pow(step, power);
  if (bytes < 1 || bytes > 1e18) refuse(text, "a size such as 500M or 2G");
  return static_cast<std::size_t>(std::llround(bytes));
}

template <class Enum>
Enum choice(Text text, std::span<const char* const> names) {
  std::string list;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (text == names[i]) return static_cast<Enum>(i);
    list += (i == 0 ? "" : i + 1 == names.size() ? " or " : ", ") + std::string(names[i]);
  }
  refuse(text, list);
}

constexpr const char* kFlagNames[] = {"false", "true"};

SplitRule split_rule(Text text) {
  if (text == "random") return {};
  if (text.starts_with("group:")) return {SplitRule::GROUP, std::string(text.substr(6))};
  if (text.starts_with("time:")) return {SplitRule::TIME, std::string(text.substr(5))};
  refuse(text, "random, group:COL or time:COL");
}

LossOptions loss_options(Text text) {
  const std::size_t colon = text.find(':');
  LossOptions loss{.type = choice<LossType>(text.substr(0, colon), kLossNames)};
  if (colon == Text::npos) return loss;
  if (loss.type != LossType::QUANTILE) refuse(text, "a number only after quantile");
  loss.quantile = static_cast<float>(share(text.substr(colon + 1)));
  return loss;
}

ActType hidden_activation(Text text) {
  const auto type = choice<ActType>(text, kActivationNames);
  if (type == ActType::SOFTMAX) refuse(text, "an activation for hidden layers, such as relu");
  return type;
}

std::string text_of(const std::string& text) { return text; }
std::string text_of(double number) { return number_text(number); }
std::string text_of(Task task) { return name_of(task); }
std::string text_of(ActType type) { return name_of(type); }
std::string text_of(OptimizerKind kind) { return kOptimizerNames[static_cast<int>(kind)]; }
std::string text_of(const SplitRule& rule) {
  if (rule.kind == SplitRule::RANDOM) return "random";
  return (rule.kind == SplitRule::GROUP ? "group:" : "time:") + rule.column;
}
std::string text_of(const LossOptions& loss) {
  if (loss.type != LossType::QUANTILE) return name_of(loss.type);
  return "quantile:" + rounded_text(loss.quantile, 6);
}
std::string text_of(const std::vector<int>& sizes) {
  std::string text;
  for (const int size : sizes) text += (text.empty() ? "" : ",") + std::to_string(size);
  return sizes.empty() ? "none" : text;
}
std::string text_of(const TypeOverride& type) {
  return type.column + "=" + std::string(type.is_text ? "text" : type_name(type.type)) +
         (type.date_format.empty() ? "" : ":" + type.date_format);
}

Values value_if(bool given, const std::string& text) { return given ? Values{text} : Values{}; }

template <class Value>
Values values_of(const std::optional<Value>& value) {
  return value ? Values{text_of(*value)} : Values{};
}

template <class Value>
Values values_of(const std::vector<Value>& values) {
  Values texts;
  for (const Value& value : values) texts.push_back(text_of(value));
  return texts;
}

template <auto kField, class Options>
Values get(const Options& options) {
  return values_of(options.*kField);
}

void set_class_weight(FitOptions& options, Text text) {
  if (const std::size_t equals = text.rfind('='); equals != Text::npos) {
    options.class_weights.push_back(
        {std::string(text.substr(0, equals)), above_zero(text.substr(equals + 1))});
    return;
  }
  if (text != "balanced" && text != "none") refuse(text, "none, balanced or LABEL=WEIGHT");
  options.balance_classes = text == "balanced";
}

Values get_class_weights(const FitOptions& options) {
  Values values = value_if(options.balance_classes, "balanced");
  for (const auto& [label, weight] : options.class_weights) {
    values.push_back(label + "=" + number_text(weight));
  }
  return values;
}

constexpr int kMostThreads = 1024;
using Fit = FitOptions;

constexpr OptionSpec<Fit> kFitOptions[] = {
    {"target", "COL", true, "The column to predict, or a pattern such as 'y*' (default: the last)",
     [](Fit& o, Text v) { o.targets.emplace_back(v); }, get<&Fit::targets>},
    {"task", "NAME", false, "classify, regress or multilabel (default: from the target's values)",
     [](Fit& o, Text v) { o.task = choice<Task>(v, kTaskNames); }, get<&Fit::task>},
    {"ignore", "COL", true, "A column to leave out, or a pattern",
     [](Fit& o, Text v) { o.ignore.emplace_back(v); }, get<&Fit::ignore>},
    {"weight", "COL", false, "A column that says how much each row counts",
     [](Fit& o, Text v) { o.weight = v; }, get<&Fit::weight>},
    {"class-weight", "RULE", true, "balanced makes every class count the same; or LABEL=WEIGHT",
     set_class_weight, get_class_weights},
    {"split", "RULE", false, "The rows to hold out: random, group:COL or time:COL",
     [](Fit& o, Text v) { o.split = split_rule(v); }, get<&Fit::split>},
    {"preset", "NAME", false,
     "tuned (the default): an ensemble that trains in seconds; best: three times the work; fast: a "
     "tenth of it; plain: one network of dense layers",
     [](Fit& o, Text v) { o.preset = kPresetNames[find_preset(v)]; }, get<&Fit::preset>},
    {"hidden", "SIZES", false, "The hidden layers' widths, such as 16,8, or none",
     [](Fit& o, Text v) { o.hidden = v == "none" ? std::vector<int>() : parse_sizes(v); },
     get<&Fit::hidden>},
    {"activation", "NAME", false, "relu, leaky_relu, gelu, silu, tanh, sigmoid, ...",
     [](Fit& o, Text v) { o.activation = hidden_activation(v); }, get<&Fit::activation>},
    {"loss", "NAME", false, "For regression: mse, mae, huber, quantile:Q or poisson",
     [](Fit& o, Text v) { o.loss = loss_options(v); }, get<&Fit::loss>},
    {"optimizer", "NAME", false, "sgd, adam or adamw",
     [](Fit& o, Text v) { o.optimizer = choice<OptimizerKind>(v, kOptimizerNames); },
     get<&Fit::optimizer>},
    {"lr", "X", false, "The learning rate at its peak",
     [](Fit& o, Text v) { o.learning_rate = above_zero(v); }, get<&Fit::learning_rate>},
    {"epochs", "N", false, "The most passes over the rows",
     [](Fit& o, Text v) { o.epochs = whole_number(v, 1); }, get<&Fit::epochs>},
    {"batch", "N", false, "Rows in each step", [](Fit& o, Text v) { o.batch = whole_number(v, 1); },
     get<&Fit::batch>},
    {"positive", "LABEL", false, "The class that recall, precision and the threshold are about",
     [](Fit& o, Text v) { o.positive = v; }, get<&Fit::positive>},
    {"threshold", "P", false, "Predict the positive class from this probability on",
     [](Fit& o, Text v) { o.threshold = share(v); }, get<&Fit::threshold>},
    {"log-target", nullptr, false, "Learn the target's logarithm, so that relative errors count",
     [](Fit& o, Text v) { o.log_target = choice<bool>(v, kFlagNames); },
     [](const Fit& o) { return value_if(o.log_target, "true"); }},
    {"time-limit", "SECONDS", false, "Fit the training into this time",
     [](Fit& o, Text v) { o.time_limit = above_zero(v); }, get<&Fit::time_limit>},
    {"memory", "SIZE", false,
     "Stay within this much memory, such as 500M or 2G (default: three quarters of what there is)",
     [](Fit& o, Text v) { o.memory = byte_count(v); }, nullptr},
    {"seed", "N", false, "The same seed gives the same model (default: 0)",
     [](Fit& o, Text v) { o.seed = whole_number<std::uint64_t>(v, 0); },
     [](const Fit& o) { return value_if(o.seed != 0, std::to_string(o.seed)); }},
    {"threads", "N", false, "At most this many threads (default: all cores)",
     [](Fit& o, Text v) { o.threads = whole_number(v, 0, kMostThreads); }, nullptr},
};

using Read = ReadOptions;

constexpr OptionSpec<Read> kReadOptions[] = {
    {"type", "COL=TYPE", true, "Read a column as number, category, text or date:FORMAT",
     [](Read& o, Text v) { o.types.push_back(parse_type_option(v)); }, get<&Read::types>},
    {"header", "LINE", false, "The line that names the columns, or none",
     [](Read& o, Text v) { o.header = parse_header_option(v); },
     [](const Read& o) {
       return o.header == Read::kNoHeader
                  ? Values{"none"}
                  : value_if(o.header.has_value(), std::to_string(o.header.value_or(0)));
     }},
    {"decimal", "MARK", false, "The decimal mark: . or ,",
     [](Read& o, Text v) { o.decimal = parse_decimal_option(v); },
     [](const Read& o) { return value_if(o.decimal != 0, std::string(1, o.decimal)); }},
    {"missing", "TOKEN", true, "More text that stands for a missing value",
     [](Read& o, Text v) { o.missing.emplace_back(v); }, get<&Read::missing>},
    {"encoding", "NAME", false, "The text's encoding, such as windows-1252 (default: UTF-8)",
     [](Read& o, Text v) { o.encoding = v; },
     [](const Read& o) { return value_if(!o.encoding.empty(), o.encoding); }},
    {"skip-bad-rows", nullptr, false, "Skip and count rows that cannot be read",
     [](Read& o, Text v) { o.skip_bad_rows = choice<bool>(v, kFlagNames); },
     [](const Read& o) { return value_if(o.skip_bad_rows, "true"); }},
};

template <class Options>
void set_by_name(std::span<const OptionSpec<Options>> specs, Options& options, Text name,
                 Text value) {
  std::string dashed(name);
  std::ranges::replace(dashed, '_', '-');
  const auto spec = std::ranges::find(specs, dashed, &OptionSpec<Options>::name);
  if (spec == specs.end()) throw Error("there is no option " + in_quotes(name));
  try {
    spec->set(options, value);
  } catch (const Error& error) {
    throw Error(option(dashed) + ": " + error.message());
  }
}

template <class Options>
OptionValues list_given(std::span<const OptionSpec<Options>> specs, const Options& options) {
  OptionValues given;
  for (const auto& spec : specs) {
    if (!spec.get) continue;
    for (std::string& value : spec.get(options)) given.emplace_back(spec.name, std::move(value));
  }
  return given;
}

}  // namespace

std::span<const OptionSpec<FitOptions>> fit_option_specs() { return kFitOptions; }
std::span<const OptionSpec<ReadOptions>> read_option_specs() { return kReadOptions; }

void set_option(FitOptions& options, Text name, Text value) {
  set_by_name(fit_option_specs(), options, name, value);
}

void set_option(ReadOptions& options, Text name, Text value) {
  set_by_name(read_option_specs(), options, name, value);
}

OptionValues given_options(const FitOptions& options) {
  return list_given(fit_option_specs(), options);
}

OptionValues given_options(const ReadOptions& options) {
  return list_given(read_option_specs(), options);
}

int find_preset(Text name) { return choice<int>(name, kPresetNames); }

std::vector<int> parse_sizes(Text text) {
  std::vector<int> sizes;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    sizes.push_back(whole_number(text.substr(start, end - start), 1));
    start = end + 1;
  }
  return sizes;
}

}  // namespace moonlet

// A date column: a number of seconds since 1970, with the cycles that its rows show.

#include "moonlet/columns/number.hpp"
#include "moonlet/table/csv/csv_writer.hpp"

namespace moonlet {
namespace {

constexpr double kDay = 86'400;
constexpr double kPeriods[] = {365.2425 * kDay, 7 * kDay, kDay};

class DateLearner final : public NumberLearner {
 public:
  void finish(const EncodingRules& rules, ColumnEncoding& column) override {
    NumberLearner::finish(rules, column);
    for (const double period : kPeriods) {
      // A cycle is worth learning once it has come round again, and the rows differ in phase.
      const bool repeats = column.highest - column.lowest >= 1.5 * period;
      const bool varies = std::ranges::any_of(sample(), [&](double x) {
        return std::abs(std::remainder(x - first_value(), period)) > period / 20;
      });
      if (repeats && varies) column.periods.push_back(period);
    }
  }
};

class DateKind final : public NumberKind {
 public:
  std::unique_ptr<ColumnLearner> learner() const override {
    return std::make_unique<DateLearner>();
  }

  std::size_t most_features(const EncodingRules& rules, const Column& cells) const override {
    return NumberKind::most_features(rules, cells) + 2 * std::size(kPeriods);
  }

  std::optional<double> origin(const ColumnEncoding& column) const override {
    return std::round(column.center / kDay) * kDay;
  }

 private:
  std::string value_text(double value, int /*digits*/) const override {
    CsvWriter writer;
    writer.date(value);
    return writer.take();
  }
};

}  // namespace

const ColumnKind& date_kind() {
  static const DateKind kind;
  return kind;
}

}  // namespace moonlet

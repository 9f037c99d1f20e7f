#pragma once

#include <map>
#include <string>

#include "moonlet/base/message.hpp"

namespace moonlet {

class StateArchive;

/// Counts the rows that hold something that training did not prepare the model for.
struct UnusualRows {
  struct Count {
    std::size_t rows = 0;
    std::string first = {};  ///< The place, column and value of the first one.
  };
  struct InColumn {
    std::size_t rows = 0;
    double usual_rate = 0;  ///< The fraction of rows like the training rows that would count.
  };
  struct Cause : Count {
    std::map<std::string, InColumn> columns = {};
  };

  std::size_t rows = 0;  ///< All that were looked at.
  Cause unseen_categories;
  Cause new_gaps;
  Cause far_values;  ///< Further outside the training range than that range is wide.

  /// Adds the counts of later rows.
  void merge(const UnusualRows& later);
  void serialize(StateArchive& archive);

  /// One for each cause that some column has more often than its usual rate explains.
  Notes notes() const;
};

}  // namespace moonlet

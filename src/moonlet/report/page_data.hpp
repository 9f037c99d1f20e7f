#pragma once

#include <string>

#include "moonlet/report/observations.hpp"
#include "moonlet/report/report.hpp"

namespace moonlet::report {

/// All that the page shows, as JSON that is safe inside a script element. page/types.d.ts has its
/// form.
std::string page_data(const Model& model, const ReportOptions& options,
                      const Evaluation& evaluation, const Observations& observations);

}  // namespace moonlet::report

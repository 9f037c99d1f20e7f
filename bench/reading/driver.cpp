// Times moonlet's reader and writer on one file: reading_driver FILE THREADS REPEATS.
// It prints the best times as JSON, with totals by which the caller checks what was read.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <limits>
#include <string>

#include "moonlet/table/csv/csv_writer.hpp"
#include "moonlet/table/csv/reader.hpp"

namespace {

template <class Work>
double best_seconds(int repeats, const Work& work) {
  double best = std::numeric_limits<double>::infinity();
  for (int i = 0; i < repeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    const auto result = work();  // It is freed after the clock has stopped, as the peers' are.
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
  }
  return best;
}

void run(const std::string& path, int threads, int repeats) {
  moonlet::ReadOptions options;
  options.threads = threads;
  const auto read = [&] { return moonlet::read_table({path}, options).table; };
  const double read_seconds = best_seconds(repeats, read);
  const moonlet::Table table = read();
  const double write_seconds = best_seconds(1, [&] { return moonlet::to_csv(table, threads); });

  double sum = 0;
  std::size_t categories = 0;
  for (const moonlet::Column& column : table.columns) {
    for (const double value : column.values) sum += std::isnan(value) ? 0 : std::abs(value);
    categories += column.categories.size();
  }
  std::printf(R"({"read": %g, "write": %g, "rows": %zu, "sum": %.17g, "categories": %zu})"
              "\n",
              read_seconds, write_seconds, table.rows(), sum, categories);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::fputs("usage: reading_driver FILE THREADS REPEATS\n", stderr);
    return 2;
  }
  run(argv[1], std::stoi(argv[2]), std::stoi(argv[3]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

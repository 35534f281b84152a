// Reads a log as the controller does, for reading.py.
//
// usage: scan_driver LOG [NAME...]
//
// With no name it reads every series. It prints the number of values, and its peak memory in KiB.

#include <sys/resource.h>

#include <iostream>
#include <span>

#include "runner/log_reader.h"
#include "runner/metric_text.h"

int main(int argc, char** argv) {
  const std::span words(argv, static_cast<std::size_t>(argc));
  if (words.size() < 2) {
    std::cerr << "usage: scan_driver LOG [NAME...]\n";
    return 2;
  }
  std::vector<sweepq::MetricFinder> finders;
  for (const char* name : words.subspan(2)) {
    finders.emplace_back(name, "");
  }
  sweepq::LogScanner scanner =
      finders.empty() ? sweepq::LogScanner::of_all_series() : sweepq::LogScanner(finders);

  std::size_t values = 0;
  sweepq::LogReader(words[1]).read(/*is_complete=*/true, [&](std::string_view lines) {
    scanner.scan(lines, [&](const sweepq::PrintedLine& line) { values += line.values.size(); });
  });
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  std::cout << values << ' ' << usage.ru_maxrss << '\n';
}

// Reads the `log` in a folder as the controller does, for reading.py.
//
// usage: scan_driver FOLDER [NAME...]
//
// With no name it reads every series. It prints its status, for the peak memory there.

#include <fstream>
#include <iostream>
#include <span>

#include "runner/metric_reader.h"

int main(int argc, char** argv) {
  const std::span words(argv, static_cast<std::size_t>(argc));
  if (words.size() < 2) {
    std::cerr << "usage: scan_driver FOLDER [NAME...]\n";
    return 2;
  }
  sweepq::MetricQuery query;
  for (const char* name : words.subspan(2)) {
    query.finders.emplace_back(name, "");
  }
  query.wants_all_printed = query.finders.empty();

  sweepq::MetricReader reader(sweepq::AttemptFolder(words[1]), {}, query);
  reader.read(/*has_ended=*/true);
  std::cout << std::ifstream("/proc/self/status").rdbuf();
}

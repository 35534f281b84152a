// Reads an attempt's folder as the controller does, for reading.py. If there is an event file in
// it, it reads only that, as a supervisor does.
//
// usage: scan_driver FOLDER [NAME...]
//
// With no name it reads every series. It prints its status, for the peak memory there.

#include <fstream>
#include <iostream>
#include <span>

#include "runner/loggers/source.h"
#include "runner/metric_reader.h"

namespace {

void read_events(const sweepq::Path& file) {
  const sweepq::AttemptFolder folder(file.parent_path());
  sweepq::SourceContext context{sweepq::LoggedFile(folder.logged_file()), folder.path()};
  const auto source = sweepq::tensorboard_events.make(context);
  source->after(sweepq::Access::write, file);
  source->poll();
  context.logged.finish();
}

}  // namespace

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

  if (const auto events = sweepq::match_glob(words[1], "*.tfevents.*"); !events.empty()) {
    read_events(events.front());
  } else {
    sweepq::MetricReader(sweepq::AttemptFolder(words[1]), {}, query).read(/*has_ended=*/true);
  }
  std::cout << std::ifstream("/proc/self/status").rdbuf();
}

#include "web/simulation_files.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string>

#include <fmt/format.h>

#include "base/csv.h"
#include "base/text.h"
#include "base/units.h"
#include "sim/run_name.h"

namespace sweepq::web {
namespace {

/// Calls `take` with each row's cells, and their line.
template <class Take>
void read_rows(const Path& file, Take take) {
  const std::string text = read_file(file);
  CsvReader reader(text, ',');
  CsvRecord header;
  reader.read(header);
  for (CsvRecord row; reader.read(row);) {
    const SourcePosition where{file, row.line};
    if (row.is_blank()) {
      continue;
    }
    if (row.cells.size() != header.cells.size()) {
      throw Error(where, "the row does not have a cell for each column", "simulate again");
    }
    take(header.cells, row.cells, where);
  }
}

double number_in(std::string_view cell, const SourcePosition& where) {
  const std::optional<double> number = parse_number(cell);
  if (!number || *number < 0 || *number > 1e15) {
    throw Error(where, fmt::format("'{}' is not a time or a count", cell), "simulate again");
  }
  return *number;
}

bool is_run(const Json& record) {
  return record.is_object() && record.contains("average_jct") &&
         record.value("policy", Json()).is_string() && record.value("cluster", Json()).is_string();
}

std::vector<Json> records_in_csv(const Path& file) {
  std::vector<Json> records;
  read_rows(file, [&](const auto& names, const auto& cells, const SourcePosition& /*where*/) {
    Json& record = records.emplace_back();
    for (std::size_t column = 0; column < names.size(); ++column) {
      const std::string& cell = cells[column];
      record[names[column]] = cell.empty() ? Json() : parse_json(cell).value_or(Json(cell));
    }
  });
  return records;
}

/// A file of `--json` is one document, and a log ends with a line that is one.
std::vector<Json> records_in_json(const Path& file, bool starts_as_json) {
  const std::string text = starts_as_json ? read_file(file) : read_tail(file, 4096);
  const std::optional<Json> json =
      parse_json(starts_as_json ? text : split(trim(text), '\n').back());
  if (json && json->is_array()) {
    return {json->begin(), json->end()};
  }
  return json ? std::vector<Json>(1, *json) : std::vector<Json>();
}

/// What `CLUSTER/POLICY/seed=N/WORKLOAD` says of a run.
Json labels_in(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '/');
  Json labels{{"cluster", parts.at(0)}, {"policy", parts.at(1)}};
  std::vector<std::string_view> numbers = split(parts.at(3), ',');
  numbers.push_back(parts.at(2));
  for (const std::string_view label : numbers) {
    const std::vector<std::string_view> sides = split(label, '=');
    if (const std::optional<Json> value = parse_json(sides.back());
        value && value->is_number() && !labels.contains(sides.front())) {
      labels[std::string(sides.front())] = *value;
    }
  }
  return labels;
}

class RunFinder {
 public:
  /// Returns whether the simulator wrote the file.
  bool add(const Path& file) {
    const std::string head = read_file(file, 1024);
    if (head.starts_with("job,start,end,steps,gpu_type,gpus,servers,partner")) {
      timelines_.push_back(file);
      return true;
    }
    if (head.starts_with(
            "job,job_type,scale_factor,priority_weight,total_steps,arrival_time,jct")) {
      jobs_.push_back(file);
      return true;
    }
    bool has_runs = false;
    for (const Json& record : head.starts_with("cluster,policy,")
                                  ? records_in_csv(file)
                                  : records_in_json(file, trim(head).find_first_of("[{") == 0)) {
      if (is_run(record)) {
        add_run(record, file);
        has_runs = true;
      }
    }
    return has_runs;
  }

  std::vector<RecordedRun> finish() {
    for (const Path& file : timelines_) {
      owner_of(file, ".timeline.csv", &RecordedRun::timeline).timeline = file;
    }
    for (const Path& file : jobs_) {
      owner_of(file, ".jobs.csv", &RecordedRun::jobs).jobs = file;
    }
    return std::move(runs_);
  }

 private:
  /// A run may be in a log and in a table too.
  void add_run(const Json& record, const Path& file) {
    const std::string name = sim::name_of_run(record);
    const auto [first, last] = places_.equal_range(name);
    if (std::none_of(first, last, [&](const auto& known) {
          return runs_[known.second].record.at("average_jct") == record.at("average_jct");
        })) {
      places_.emplace(name, runs_.size());
      by_stem_.emplace(stem_of(file), runs_.size());
      runs_.push_back({record});
    }
  }

  /// `out/fifo` for `out/fifo.json` and `out/fifo.timeline.csv`.
  static Path stem_of(const Path& file) {
    return file.parent_path() / split(file.filename().native(), '.').front();
  }

  /// In a sweep, a file's path ends with the name of its run. A single run's goes by its stem.
  RecordedRun& owner_of(const Path& file, std::string_view extension,
                        std::optional<Path> RecordedRun::* slot) {
    const Path full = fs::absolute(file).lexically_normal();
    const std::vector<std::string> parts(full.begin(), full.end());
    std::string name = join(std::span(parts).last(std::min<std::size_t>(parts.size(), 4)), "/");
    name.resize(name.size() - (name.ends_with(extension) ? extension.size() : 0));
    if (const auto found = places_.find(name); found != places_.end()) {
      return runs_[found->second];
    }
    if (by_stem_.count(stem_of(file)) == 1) {
      return runs_[by_stem_.find(stem_of(file))->second];
    }
    if (places_.size() == 1 && !(runs_.front().*slot)) {
      return runs_.front();
    }
    // CLUSTER/POLICY/seed=N/WORKLOAD tells more than its last part.
    const bool is_of_sweep = parts.size() > 4 && parts[parts.size() - 2].starts_with("seed=");
    const Json record =
        is_of_sweep ? labels_in(name) : Json{{"policy", stem_of(file).filename().native()}};
    const auto found = std::ranges::find(runs_, record, &RecordedRun::record);
    return found == runs_.end() ? runs_.emplace_back(RecordedRun{record}) : *found;
  }

  std::vector<RecordedRun> runs_;
  std::multimap<std::string, std::size_t> places_;
  std::multimap<Path, std::size_t> by_stem_;
  std::vector<Path> timelines_;
  std::vector<Path> jobs_;
};

std::vector<Path> files_at(const Path& path) {
  if (!fs::is_directory(path)) {
    return {path};
  }
  std::vector<Path> files;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied)) {
    const Path extension = entry.path().extension();
    if (entry.is_regular_file() &&
        (extension == ".csv" || extension == ".json" || extension == ".log")) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

/// One for each GPU of `v100=12,k80=4`, with its type as the host.
std::vector<Track> tracks_of(std::string_view cluster, std::size_t most) {
  std::vector<Track> tracks;
  for (const std::string_view group : split(cluster, ',')) {
    const std::vector<std::string_view> sides = split(group, '=');
    const auto count = static_cast<std::size_t>(
        std::clamp<std::int64_t>(parse_integer(sides.back()).value_or(0), 0, 65536));
    tracks.resize(std::min(tracks.size() + count, most), Track{.host = std::string(sides.front())});
  }
  return tracks;
}

}  // namespace

std::vector<RecordedRun> read_runs(std::span<const Path> paths) {
  RunFinder finder;
  for (const Path& path : paths) {
    bool has_any = false;
    for (const Path& file : files_at(path)) {
      has_any = finder.add(file) || has_any;
    }
    if (!has_any) {
      throw Error({path}, "it holds no output of `sweepq simulate`",
                  "give what --json, --csv, --log-dir, --timeline or --per-job wrote");
    }
  }
  return finder.finish();
}

Schedule read_schedule(const RecordedRun& run) {
  constexpr std::size_t most_gpus = 100'000;
  Schedule schedule;
  schedule.tracks = tracks_of(run.record.value("cluster", ""), most_gpus);
  const auto jobs = std::make_shared<std::vector<std::uint64_t>>();
  read_rows(run.timeline.value(), [&](const auto& /*names*/, const auto& cells, const auto& where) {
    Stay stay{.job = static_cast<std::uint64_t>(number_in(cells[0], where)),
              .period = {number_in(cells[1], where), number_in(cells[2], where)}};
    for (const std::string_view gpu : split(cells[5], ' ')) {
      const std::size_t track =
          std::min(static_cast<std::size_t>(number_in(gpu, where)), most_gpus);
      schedule.tracks.resize(std::max(schedule.tracks.size(), track + 1));
      schedule.tracks[track].host = cells[4];
      stay.tracks.push_back(track);
    }
    schedule.extent.end = std::max(schedule.extent.end, stay.period.end);
    schedule.gpu_seconds += stay.period.length() * static_cast<double>(stay.tracks.size());
    jobs->push_back(stay.job);
    schedule.stays.push_back(std::move(stay));
  });
  for (std::size_t track = 0; track < schedule.tracks.size(); ++track) {
    schedule.tracks[track].name = fmt::format("GPU {}", track);
  }
  schedule.describe = [jobs](std::size_t stay) -> Json { return {{"job", (*jobs)[stay]}}; };
  return schedule;
}

std::vector<double> read_completion_times(const Path& jobs) {
  std::vector<double> times;
  read_rows(jobs, [&](const auto& /*names*/, const auto& cells, const SourcePosition& where) {
    if (!cells[6].empty()) {
      times.push_back(number_in(cells[6], where));
    }
  });
  return times;
}

}  // namespace sweepq::web

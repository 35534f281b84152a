#include "sim/prices.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <limits>

#include <fmt/format.h>

#include "base/csv.h"
#include "base/decode.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/input_limits.h"

namespace sweepq::sim {
namespace {

/// One instance type's prices: by zone, and then by seconds since 1970.
using Zones = std::map<std::string, std::map<double, double>>;
/// By instance type.
using Logs = std::map<std::string, Zones>;

Path logs_folder(const Path& folder, Cloud cloud) {
  return folder / (cloud == Cloud::aws ? "aws/logs/us-east-1" : "azure/logs");
}

std::vector<Path> log_files(const Path& folder, Cloud cloud) {
  return match_glob(logs_folder(folder, cloud), cloud == Cloud::aws ? "*" : "*.csv");
}

/// Whatever follows the format, such as milliseconds, is passed over.
double parse_time(const std::string& text, const char* format, const SourcePosition& where,
                  std::string_view example) {
  std::tm parts{};
  if (::strptime(text.c_str(), format, &parts) == nullptr) {
    throw Error(where, fmt::format("'{}' is not a time", text),
                fmt::format("write it as {}", example));
  }
  return static_cast<double>(::timegm(&parts));
}

double parse_price(std::string_view text, const SourcePosition& where) {
  const std::optional<double> price =
      parse_number(trim(text.substr(text.starts_with('$') ? 1 : 0)));
  if (!price || *price <= 0) {
    throw Error(where, fmt::format("'{}' is not a price", text), "give dollars an hour, above 0");
  }
  return *price;
}

void read_aws_log(const Path& file, Logs& logs) {
  const SourcePosition where{file.string()};
  const std::string text = read_text_file(file, where.source, most_csv_bytes);
  try {
    const Json log = require_json(text);
    for (const Json& record : log.at("SpotPriceHistory")) {
      const auto field = [&](const char* name) { return record.at(name).get<std::string>(); };
      const double time =
          parse_time(field("Timestamp"), "%Y-%m-%dT%H:%M:%S", where, "2020-01-31T12:00:00.000Z");
      logs[field("InstanceType")][field("AvailabilityZone")][time] =
          parse_price(field("SpotPrice"), where);
    }
  } catch (const Json::exception& error) {
    throw Error(where, fmt::format("it is not a log of spot prices ({})", error.what()),
                "save what `aws ec2 describe-spot-price-history` prints");
  }
}

void read_azure_log(const Path& file, Logs& logs) {
  const std::string text = read_text_file(file, file.string(), most_csv_bytes);
  CsvReader reader(text, ',');
  CsvRecord header;
  reader.read(header);
  for (CsvRecord row; reader.read(row);) {
    const SourcePosition where{file.string(), row.line};
    if (row.fault != CsvRecord::Fault::none || row.width() > header.width()) {
      throw Error(where, "this row does not match the header",
                  "give a date, then a cell for each instance type");
    }
    for (std::size_t column = 1; column < row.width(); ++column) {
      if (!row.cells[column].empty()) {
        const double time = parse_time(row.cells[0], "%m/%d/%Y", where, "1/31/2020");
        logs[header.cells[column]][file.stem()][time] = parse_price(row.cells[column], where);
      }
    }
  }
}

void offer(Prices& prices, const std::string& type, const PriceHistory& history) {
  const auto [entry, is_new] = prices.try_emplace(type, history);
  if (!is_new) {
    entry->second = entry->second.cheapest_with(history);
  }
}

/// Time 0 is the instance type's earliest record in any zone.
void offer_zones(Prices& prices, const std::string& type, const Zones& zones, double factor = 1) {
  double start = std::numeric_limits<double>::infinity();
  for (const auto& [zone, records] : zones) {
    start = std::min(start, records.begin()->first);
  }
  for (const auto& [zone, records] : zones) {
    std::map<double, double> shifted;
    for (const auto& [time, price] : records) {
      shifted.emplace(time - start, price * factor);
    }
    offer(prices, type, PriceHistory(std::move(shifted)));
  }
}

Logs read_logs(const Path& folder, Cloud cloud) {
  const std::vector<Path> files = log_files(folder, cloud);
  if (files.empty()) {
    throw Error({logs_folder(folder, cloud).string()}, "there are no price logs here",
                fmt::format("put some there, or leave {} out of --clouds", cloud_names.of(cloud)));
  }
  Logs logs;
  for (const Path& file : files) {
    cloud == Cloud::aws ? read_aws_log(file, logs) : read_azure_log(file, logs);
  }
  return logs;
}

}  // namespace

double PriceHistory::at(double time) const {
  const auto later = records_.upper_bound(time);
  return (later == records_.begin() ? later : std::prev(later))->second;
}

std::optional<double> PriceHistory::next_change(double after) const {
  const auto later = records_.upper_bound(after);
  return later == records_.end() ? std::nullopt : std::optional(later->first);
}

double PriceHistory::dollars(double from, double to) const {
  double total = 0;
  while (from < to) {
    const double until = std::min(next_change(from).value_or(to), to);
    total += at(from) * (until - from) / 3600;
    from = until;
  }
  return total;
}

PriceHistory PriceHistory::cheapest_with(const PriceHistory& other) const {
  std::map<double, double> records = records_;
  records.insert(other.records_.begin(), other.records_.end());
  for (auto& [time, price] : records) {
    price = std::min(at(time), other.at(time));
  }
  return PriceHistory(std::move(records));
}

std::vector<Cloud> clouds_logged_in(const Path& folder) {
  std::vector<Cloud> clouds{Cloud::aws, Cloud::azure};
  std::erase_if(clouds, [&](Cloud cloud) { return log_files(folder, cloud).empty(); });
  return clouds;
}

Prices read_cloud_prices(const Path& folder, std::span<const Cloud> clouds) {
  Prices prices;
  for (const Cloud cloud : clouds) {
    Logs logs = cloud == Cloud::gcp ? Logs() : read_logs(folder, cloud);
    switch (cloud) {
      case Cloud::aws:
        offer_zones(prices, "v100", logs["p3.2xlarge"]);
        offer_zones(prices, "p100", logs["p2.xlarge"],
                    1.5);  // AWS has none; this is Gavel's guess.
        offer_zones(prices, "k80", logs["p2.xlarge"]);
        break;
      case Cloud::azure:
        offer_zones(prices, "v100", logs["NC6s v3"]);
        offer_zones(prices, "p100", logs["NC6s v2"]);
        offer_zones(prices, "k80", logs["NC6"]);
        break;
      case Cloud::gcp:
        offer(prices, "v100", PriceHistory(0.74));
        offer(prices, "p100", PriceHistory(0.43));
        offer(prices, "k80", PriceHistory(0.135));
        break;
    }
  }
  return prices;
}

}  // namespace sweepq::sim

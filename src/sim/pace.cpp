#include "sim/pace.h"

#include <algorithm>
#include <cmath>

#include "engine/remit.h"

namespace sweepq::sim {
namespace {

/// A streak takes at most this part of what each place still has to do.
constexpr double streaks_to_a_place = 6;

/// A trial that should have ended by now is given the time that it is over by, and at least this
/// part of its length.
constexpr double overtime = 0.05;

double rate_with(Luck luck, const policy::Estimate& rate) {
  if (luck == Luck::usual) {
    return rate.value;
  }
  return luck == Luck::best ? rate.high : rate.low;
}

/// Rather too many than too few.
double places_on(const HostDescription& host, const Ticket& ticket) {
  const Resources& wanted = ticket.resources;
  if (wanted.gpus == 0) {
    return host.rules.cpus.value_or(host.reading.cpus);
  }
  constexpr double sharing_by_size = 8;
  return static_cast<double>(host.reading.gpus.size()) *
         (wanted.gpu_memory_mib > 0 ? sharing_by_size : 1 / wanted.gpus);
}

double places_for(const Ticket& ticket, const StepLoad& step, const Scenario& scenario) {
  double places = 0;
  for (const auto& [target, site] : scenario.sites) {
    if (ticket.terms_on(target) == nullptr) {
      continue;
    }
    places += site.jobs_at_once;
    for (const HostDescription& host : site.hosts) {
      places += places_on(host, ticket);
    }
    if (site.rental) {
      places += site.rental->max_hosts * places_on(site.rental->instance, ticket);
    }
  }
  if (const std::optional<int> most = step.settings.max_parallel) {
    places = ticket.terms->ignores_cpu_count ? *most : std::min<double>(places, *most);
  }
  return std::max(places, 1.0);
}

}  // namespace

double Pace::seconds(const Batch& batch, const std::string& device, Duration turnaround,
                     Luck luck) {
  const auto& [estimate, startup] = timing_of(batch, device);
  const double rate = rate_with(luck, estimate);
  const Underway so_far = batch.underway.value_or(Underway{});
  // A start-up is timed from the launch to the verdict, so most of the turnaround is in it.
  const double overhead = std::max(startup, to_seconds(turnaround));
  double whole = (so_far.has_started_up ? 0 : overhead) + (batch.steps / rate);
  if (const std::optional<Duration> timeout = batch.ticket.terms->limits.timeout) {
    whole = std::min(whole, to_seconds(*timeout));
  }
  return std::max(std::abs(whole - so_far.unreported_seconds), whole * overtime);
}

double Pace::restart_seconds(const Batch& batch) const {
  return speeds_.restart_seconds(batch.kind).value_or(0);
}

const Pace::Timing& Pace::timing_of(const Batch& batch, const std::string& device) {
  const bool shares = may_share_gpus(batch.ticket.resources);
  const auto [entry, is_new] = timings_.try_emplace({batch.kind, device, shares});
  if (is_new) {
    std::optional<policy::Estimate> rate = speeds_.rate(batch.kind, device);
    if (shares || !rate) {
      const std::optional<policy::Estimate> sharing = speeds_.sharing_rate(batch.kind, device);
      rate = sharing ? sharing : rate;
    }
    entry->second = {rate.value(), speeds_.startup_seconds(batch.kind).value_or(0)};
  }
  return entry->second;
}

std::vector<Streak> cut_into_streaks(const StepLoad& step, const Scenario& scenario) {
  std::int64_t to_come = 0;
  for (const Batch& batch : step.batches) {
    to_come += batch.trials;
  }
  std::vector<Streak> streaks;
  for (const Batch& batch : step.batches) {
    const double pieces = streaks_to_a_place * places_for(batch.ticket, step, scenario);
    for (std::int64_t left = batch.trials; left > 0; left -= streaks.back().trials) {
      const std::int64_t most = std::llround(static_cast<double>(to_come) / pieces);
      streaks.push_back({&batch, std::clamp<std::int64_t>(most, 1, left)});
      to_come -= streaks.back().trials;
    }
  }
  return streaks;
}

}  // namespace sweepq::sim

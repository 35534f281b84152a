#include "targets/ssh/gang.h"

#include <algorithm>

#include <fmt/format.h>

namespace sweepq::remote {
namespace {

bool went_well(const Outcome& outcome) {
  return outcome.cause == Cause::exit && outcome.exit_code == 0;
}

bool was_taken_away(const Outcome& outcome) {
  return outcome.cause == Cause::loss || outcome.cause == Cause::preemption;
}

}  // namespace

Gang::Gang(const Job& job) : nodes_{job} {
  for (const Placement& peer : job.peers) {
    nodes_.emplace_back(job).placement = peer;
  }
  for (int rank = 0; Job& node : nodes_) {
    node.role = {.nodes = static_cast<int>(nodes_.size()), .rank = rank++};
  }
}

std::vector<Job> Gang::live_nodes() const {
  std::vector<Job> live = nodes_;
  std::erase_if(live, [this](const Job& node) { return !live_.contains(node.placement.host); });
  return live;
}

void Gang::gather_at(const std::string& address, int port) {
  for (Job& node : nodes_) {
    node.role.master_addr = address;
    node.role.port = port;
  }
}

void Gang::note_end(const std::string& host, const Outcome& outcome) {
  live_.erase(host);
  ++ends_;
  const auto is_there = [&](const Job& node) { return node.placement.host == host; };
  const auto rank =
      static_cast<std::size_t>(std::ranges::find_if(nodes_, is_there) - nodes_.begin());
  const bool decides = !outcome_ || (went_well(*outcome_) && (rank == 0 || !went_well(outcome))) ||
                       (was_taken_away(outcome) && !was_taken_away(*outcome_));
  if (decides) {
    outcome_ = outcome;
    decider_ = rank;
  }
  is_doomed_ = is_doomed_ || !went_well(outcome);
}

Outcome Gang::outcome() const {
  Outcome outcome = outcome_.value();
  if (is_broken_ || (went_well(outcome) && ends_ < std::ssize(nodes_))) {
    outcome.cause = Cause::loss;
    outcome.detail = "not all of its nodes were started";
  } else if (decider_ > 0) {
    outcome.detail = fmt::format("on node {}, {}{}{}", decider_, deciding_node().placement.host,
                                 outcome.detail.empty() ? "" : ": ", outcome.detail);
  }
  return outcome;
}

}  // namespace sweepq::remote

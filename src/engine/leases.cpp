#include "engine/leases.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace sweepq::planning {
namespace {

/// A lease lasts at least this many times the trial's restart cost.
constexpr int shortest_lease_in_restarts = 4;

/// Trials that take turns swap once one is behind by this many restart costs. A turn then lasts
/// twice that, so restarts take 5% of the time.
constexpr int lead_in_restarts = 10;

/// Shares that whole GPUs cannot honour, as for three jobs of 8 GPUs on 12, would pile up a claim
/// that kept newcomers out. So nobody is owed more than this many rounds' worth.
constexpr int most_rounds_owed = 10;

/// The higher of a pair's. Nothing if either may not be preempted.
std::optional<Duration> restart_cost_of(const Leases& leases, Party party) {
  const auto& first = leases.candidates.at(party.first).facts.restart_cost;
  const auto& second =
      party.is_pair() ? leases.candidates.at(party.second).facts.restart_cost : first;
  return first && second ? std::max(first, second) : std::nullopt;
}

double lead_of(const Leases& leases, Party party) {
  return lead_in_restarts * to_seconds(restart_cost_of(leases, party).value_or(0ms));
}

bool has_started(const Leases& leases, Party party) {
  return leases.candidates.at(party.first).is_running ||
         leases.candidates.at(party.second).is_running;
}

double seconds_left(const Leases& leases, JobId job, std::size_t type) {
  const TrialProfiled& facts = leases.candidates.at(job).facts;
  const double rate = leases.speeds.alone(facts.profile)[type];
  return rate > 0 ? facts.remaining_steps / rate : std::numeric_limits<double>::infinity();
}

bool must_stay(const Leases& leases, const Seat& seat, TimePoint now) {
  if (!has_started(leases, seat.party)) {
    return false;
  }
  const std::optional<Duration> cost = restart_cost_of(leases, seat.party);
  if (!cost || (seat.since <= now && now - seat.since < shortest_lease_in_restarts * *cost)) {
    return true;
  }
  return !seat.party.is_pair() &&
         seconds_left(leases, seat.party.first, seat.type) <= to_seconds(*cost);
}

/// To a type that is no slower, but would not make up for the restart.
bool is_futile_move(const Leases& leases, const Seat& from, const Seat& to) {
  if (from.party.is_pair() || from.type == to.type || !has_started(leases, from.party)) {
    return false;
  }
  const JobId job = from.party.first;
  const double gain = seconds_left(leases, job, from.type) - seconds_left(leases, job, to.type);
  return gain >= 0 && gain < to_seconds(restart_cost_of(leases, from.party).value_or(0ms));
}

bool has_a_share(const PartyAccounts& row) {
  return std::ranges::any_of(row.by_type, [](const Account& account) { return account.share > 0; });
}

/// Ranks the claims of one choice.
class Ranking {
 public:
  Ranking(const Leases& leases, const Plan& plan)
      : leases_(leases), rows_(plan.accounts.rows()), seats_(rows_.size()) {
    for (const Seat& seat : plan.seats) {
      if (const PartyAccounts* row = plan.accounts.find(seat.party)) {
        seats_[row - rows_.data()] = &seat;
      }
    }
  }

  const Seat* seat_of(const PartyAccounts& row) const { return seats_[&row - rows_.data()]; }

  /// First is the party that would soonest be a whole round behind its share.
  double of_share(const PartyAccounts& row, std::size_t type) const {
    const Account& account = row.by_type[type];
    const double lead = sits_on(row, type) ? lead_of(leases_, row.party) : 0;
    return (account.deficit + lead - to_seconds(leases_.round)) / account.share;
  }

  /// First is the job that is there already, and then the one whose best type this is.
  double of_spare_gpu(const PartyAccounts& row, std::size_t type) const {
    if (leases_.policy.is_fifo() && !has_a_share(row)) {
      return no_claim;
    }
    if (sits_on(row, type)) {
      return 2;
    }
    const std::span<const double> rates = leases_.speeds.alone(row.profile);
    return leases_.policy.form == policy::Form::plain ? 1 : rates[type] / std::ranges::max(rates);
  }

 private:
  bool sits_on(const PartyAccounts& row, std::size_t type) const {
    const Seat* seat = seat_of(row);
    return seat != nullptr && seat->type == type;
  }

  const Leases& leases_;
  std::span<const PartyAccounts> rows_;
  std::vector<const Seat*> seats_;
};

std::vector<Seat> choose(const Leases& leases, const Plan& plan, const Ranking& ranking,
                         std::span<const Seat* const> staying) {
  Selection selection(plan.accounts, leases.speeds,
                      count_by_type(leases.slots, plan.accounts.types()));
  for (const Seat* seat : staying) {
    selection.keep(*seat);
  }
  for (const auto& [job, candidate] : leases.candidates) {
    if (candidate.is_left_out) {
      selection.leave_out(job);
    }
  }
  std::vector<std::size_t> types(plan.accounts.types());
  std::iota(types.begin(), types.end(), 0);
  selection.serve_shares(types, std::bind_front(&Ranking::of_share, &ranking));
  selection.fill_spare_gpus(types, std::bind_front(&Ranking::of_spare_gpu, &ranking));
  return selection.take_seats();
}

}  // namespace

void Leases::settle(Plan& plan, TimePoint now) const {
  const double elapsed = to_seconds(std::max(now - std::exchange(plan.settled, now), 0ms));
  if (elapsed == 0) {
    return;
  }
  for (const Seat& seat : plan.seats) {
    plan.accounts.charge(seat, elapsed);
  }
  for (PartyAccounts& row : plan.accounts.rows()) {
    const double swing = to_seconds(round) + (2 * lead_of(*this, row.party));
    for (Account& account : row.by_type) {
      const double received = std::exchange(account.received, 0);
      if (account.share > 0) {  // A spare GPU is a gift.
        const double most = swing + (most_rounds_owed * account.share * to_seconds(round));
        account.deficit =
            std::clamp(account.deficit + (account.share * elapsed) - received, -swing, most);
      }
    }
  }
}

std::vector<Seat> Leases::renew(const Plan& plan, TimePoint now) const {
  std::vector<const Seat*> staying;
  for (const Seat& seat : plan.seats) {
    if (must_stay(*this, seat, now)) {
      staying.push_back(&seat);
    }
  }
  const Ranking ranking(*this, plan);
  while (true) {
    std::vector<Seat> seats = choose(*this, plan, ranking, staying);
    const std::size_t stayed = staying.size();
    for (const Seat& seat : seats) {
      const Seat* old =
          seat.party.is_pair() ? nullptr : ranking.seat_of(*plan.accounts.find(seat.party));
      if (old != nullptr && is_futile_move(*this, *old, seat)) {
        staying.push_back(old);
      }
    }
    if (staying.size() == stayed) {
      place_without_moving(seats, plan.seats, slots, now);
      return seats;
    }
  }
}

std::vector<Seat> Leases::fill(const Plan& plan, TimePoint now) const {
  std::vector<const Seat*> staying;
  staying.reserve(plan.seats.size());
  for (const Seat& seat : plan.seats) {
    staying.push_back(&seat);
  }
  std::vector<Seat> seats = choose(*this, plan, Ranking(*this, plan), staying);
  place_without_moving(seats, plan.seats, slots, now);
  return seats;
}

}  // namespace sweepq::planning

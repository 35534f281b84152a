#include "engine/leases.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "engine/ranking.h"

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

bool must_stay(const Leases& leases, const Seat& seat, TimePoint now) {
  if (!leases.has_started(seat.party)) {
    return false;
  }
  const std::optional<Duration> cost = leases.restart_cost_of(seat.party);
  if (!cost || (seat.since <= now && now - seat.since < shortest_lease_in_restarts * *cost) ||
      leases.candidates.at(seat.party.first).is_settling ||
      leases.candidates.at(seat.party.second).is_settling) {
    return true;
  }
  return !seat.party.is_pair() &&
         leases.seconds_left(seat.party.first, seat.type) <= to_seconds(*cost);
}

/// To a type that is no slower, but would not make up for the restart.
bool is_futile_move(const Leases& leases, const Seat& from, const Seat& to) {
  if (from.party.is_pair() || from.type == to.type || !leases.has_started(from.party)) {
    return false;
  }
  const JobId job = from.party.first;
  const double gain = leases.seconds_left(job, from.type) - leases.seconds_left(job, to.type);
  return gain >= 0 && gain < to_seconds(leases.restart_cost_of(from.party).value_or(0ms));
}

/// Chooses by the GPU counts and then places, again and again with more seats fixed or more claims
/// barred, until every chosen party has GPUs and none moves in vain.
class SeatChoice {
 public:
  SeatChoice(const Leases& leases, const Plan& plan, std::vector<Seat> fixed, TimePoint now)
      : leases_(leases),
        plan_(plan),
        now_(now),
        ranking_(leases, plan),
        fixed_(std::move(fixed)),
        slots_(leases.slots.begin(), leases.slots.end()) {}

  std::vector<Seat> make() {
    if (leases_.is_real()) {
      save_for_wide_trials();
    }
    while (true) {
      std::vector<Seat> seats = choose();
      if (fix_futile_moves(seats)) {
        continue;
      }
      std::ranges::copy(fixed_, seats.begin());
      place_without_moving(seats, plan_.seats, slots_, now_, leases_.suits);
      const auto homeless =
          std::ranges::find_if(seats, [](const Seat& seat) { return seat.gpus.empty(); });
      if (homeless == seats.end()) {
        return seats;
      }
      make_room_or_bar(*homeless);
    }
  }

 private:
  /// The fixed ones come first.
  std::vector<Seat> choose() const {
    Selection selection(plan_.accounts, leases_.speeds,
                        count_by_type(slots_, plan_.accounts.types()));
    for (const Seat& seat : fixed_) {
      selection.keep(seat);
    }
    for (const auto& [job, candidate] : leases_.candidates) {
      if (candidate.is_left_out) {
        selection.leave_out(job);
      }
    }
    std::vector<std::size_t> types(plan_.accounts.types());
    std::iota(types.begin(), types.end(), 0);
    selection.serve_shares(types, std::bind_front(&Ranking::of_share, &ranking_));
    selection.fill_spare_gpus(types, std::bind_front(&Ranking::of_spare_gpu, &ranking_));
    return selection.take_seats();
  }

  bool fix_futile_moves(const std::vector<Seat>& seats) {
    const std::size_t before = fixed_.size();
    for (const Seat& seat : std::span(seats).subspan(before)) {
      const Seat* old =
          seat.party.is_pair() ? nullptr : ranking_.seat_of(*plan_.accounts.find(seat.party));
      if (old != nullptr && is_futile_move(leases_, *old, seat) && !is_promised(*old)) {
        fixed_.push_back(*old);
      }
    }
    return fixed_.size() > before;
  }

  /// Room has been made on some of its GPUs for another.
  bool is_promised(const Seat& old) const {
    return leases_.is_real() && std::ranges::any_of(fixed_, [&](const Seat& seat) {
             return std::ranges::find_first_of(seat.gpus, old.gpus) != seat.gpus.end();
           });
  }

  /// Only a party with a share may turn running trials out of a host.
  void make_room_or_bar(Seat seat) {
    const PartyAccounts& row = *plan_.accounts.find(seat.party);
    seat.gpus = best_host_for(seat, fixed_, plan_.seats, slots_, leases_.suits);
    const bool evicts = std::ranges::any_of(
        seat.gpus, [this](std::size_t gpu) { return is_seated_on(plan_.seats, gpu); });
    if (std::ssize(seat.gpus) == seat.scale && (row.by_type[seat.type].share > 0 || !evicts)) {
      seat.since = now_;
      fixed_.push_back(std::move(seat));
    } else {
      ranking_.bar(row, seat.type);
    }
  }

  /// Narrow trials would take each GPU as it came free, so a wide one that is first in line for a
  /// type has them kept idle on one host.
  void save_for_wide_trials() {
    std::vector<const PartyAccounts*> savers;
    for (std::size_t type = 0; type < plan_.accounts.types(); ++type) {
      const PartyAccounts* first = first_in_line(type);
      if (first == nullptr || first->scale == 1 || std::ranges::count(savers, first) > 0 ||
          has_room_anywhere(*first)) {
        continue;
      }
      savers.push_back(first);
      for (const std::size_t gpu : room_for(*first, type)) {
        slots_[gpu].is_usable = is_seated_on(plan_.seats, gpu);
      }
    }
  }

  const PartyAccounts* first_in_line(std::size_t type) const {
    const PartyAccounts* first = nullptr;
    double best = no_claim;
    for (const PartyAccounts& row : plan_.accounts.jobs()) {
      const Candidate& candidate = leases_.candidates.at(row.party.first);
      if (row.by_type[type].share > 0 && ranking_.seat_of(row) == nullptr &&
          !candidate.is_running && !candidate.is_left_out && ranking_.of_share(row, type) > best) {
        best = ranking_.of_share(row, type);
        first = &row;
      }
    }
    return first;
  }

  bool has_room_anywhere(const PartyAccounts& row) const {
    for (std::size_t type = 0; type < row.by_type.size(); ++type) {
      if (row.by_type[type].share > 0 && std::ssize(room_for(row, type)) == row.scale) {
        return true;
      }
    }
    return false;
  }

  std::vector<std::size_t> room_for(const PartyAccounts& row, std::size_t type) const {
    return best_host_for({row.party, type, row.scale}, fixed_, plan_.seats, slots_, leases_.suits);
  }

  const Leases& leases_;
  const Plan& plan_;
  TimePoint now_;
  Ranking ranking_;
  /// With their GPUs.
  std::vector<Seat> fixed_;
  /// Those that are being saved are not usable.
  std::vector<Slot> slots_;
};

/// An experiment that has no share of a type forgets what it was owed of it, or had overdrawn.
void settle_experiments(const Leases& leases, Plan& plan, double elapsed) {
  decltype(plan.owed) owed;
  for (std::size_t type = 0; type < plan.accounts.types(); ++type) {
    const std::map<ExperimentId, Holding> holdings = holdings_of(leases, plan, type);
    Holding all;
    for (const auto& [experiment, holding] : holdings) {
      all.share += holding.share;
      all.seated += holding.share > 0 ? holding.seated : 0;
    }
    for (const auto& [experiment, holding] : holdings) {
      if (holding.share > 0) {
        // Of what was really handed out, so that time in which GPUs lay idle is owed to nobody.
        const double due = all.seated * holding.share / all.share;
        owed[{experiment, type}] =
            plan.owed[{experiment, type}] + ((due - holding.seated) * elapsed);
      }
    }
  }
  plan.owed = std::move(owed);
}

}  // namespace

bool Leases::has_started(Party party) const {
  return candidates.at(party.first).is_running || candidates.at(party.second).is_running;
}

std::optional<Duration> Leases::restart_cost_of(Party party) const {
  const auto& first = candidates.at(party.first).facts.restart_cost;
  const auto& second = party.is_pair() ? candidates.at(party.second).facts.restart_cost : first;
  return first && second ? std::max(first, second) : std::nullopt;
}

double Leases::lead_of(Party party) const {
  return lead_in_restarts * to_seconds(restart_cost_of(party).value_or(0ms));
}

double Leases::seconds_left(JobId job, std::size_t type) const {
  const TrialProfiled& facts = candidates.at(job).facts;
  const double rate = speeds.alone(facts.profile)[type];
  return rate > 0 ? facts.remaining_steps / rate : std::numeric_limits<double>::infinity();
}

void Leases::settle(Plan& plan, TimePoint now) const {
  const double elapsed = to_seconds(std::max(now - std::exchange(plan.settled, now), 0ms));
  if (elapsed == 0) {
    return;
  }
  if (is_real()) {
    settle_experiments(*this, plan, elapsed);
  }
  for (const Seat& seat : plan.seats) {
    plan.accounts.charge(seat, elapsed);
  }
  for (PartyAccounts& row : plan.accounts.rows()) {
    const double swing = to_seconds(round) + (2 * lead_of(row.party));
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
  std::vector<Seat> staying;
  std::ranges::copy_if(plan.seats, std::back_inserter(staying),
                       [&](const Seat& seat) { return must_stay(*this, seat, now); });
  return SeatChoice(*this, plan, std::move(staying), now).make();
}

std::vector<Seat> Leases::fill(const Plan& plan, TimePoint now) const {
  return SeatChoice(*this, plan, plan.seats, now).make();
}

}  // namespace sweepq::planning

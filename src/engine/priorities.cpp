#include "engine/priorities.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace sweepq::planning {

Accounts::Accounts(std::size_t types, std::vector<PartyAccounts> rows)
    : types_(types), rows_(std::move(rows)) {
  index_from(0);
}

const PartyAccounts* Accounts::find(Party party) const {
  if (!party.is_pair()) {
    return &rows_[row_of(party.first)];
  }
  const auto pairs = std::span(rows_).subspan(row_of_.size());
  const auto found = std::ranges::lower_bound(pairs, party, {}, &PartyAccounts::party);
  return found != pairs.end() && found->party == party ? &*found : nullptr;
}

PartyAccounts* Accounts::find(Party party) {
  const PartyAccounts* found = std::as_const(*this).find(party);
  return found == nullptr ? nullptr : &rows_[static_cast<std::size_t>(found - rows_.data())];
}

void Accounts::add(JobId job, policy::Profile profile, int scale, double received) {
  const std::size_t row = row_of_.size();
  rows_.insert(rows_.begin() + static_cast<std::ptrdiff_t>(row),
               {.party = Party::of(job),
                .profile = profile,
                .scale = scale,
                .by_type = std::vector<Account>(types_, {.received = received})});
  row_of_.emplace(job, row);
}

void Accounts::remove(JobId job) {
  const std::size_t first_moved = row_of(job);
  row_of_.erase(job);
  std::erase_if(rows_, [job](const PartyAccounts& row) { return row.party.has(job); });
  index_from(first_moved);
}

void Accounts::index_from(std::size_t first_row) {
  for (std::size_t row = first_row; row < rows_.size() && !rows_[row].party.is_pair(); ++row) {
    row_of_[rows_[row].party.first] = row;
  }
}

void Accounts::set_shares(std::span<const policy::Job> jobs, const policy::Allocation& allocation,
                          double received) {
  for (PartyAccounts& row : rows_) {
    for (Account& account : row.by_type) {
      account.share = 0;
    }
  }
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (const auto found = row_of_.find(jobs[job].id); found != row_of_.end()) {
      PartyAccounts& row = rows_[found->second];
      row.is_allocated = true;
      for (std::size_t type = 0; type < types_; ++type) {
        row.by_type[type].share = allocation.alone(job, type);
      }
    }
  }

  std::map<Party, PartyAccounts> pairs;
  for (const policy::PairShare& pair : allocation.pairs) {
    const Party party = Party::of(jobs[pair.first].id, jobs[pair.second].id);
    if (!has(party.first) || !has(party.second)) {
      continue;
    }
    const auto [entry, is_new] = pairs.try_emplace(party);
    if (const PartyAccounts* known = find(party); is_new && known != nullptr) {
      entry->second = *known;
    } else if (is_new) {
      entry->second = {.party = party,
                       .scale = jobs[pair.first].scale,
                       .is_allocated = true,
                       .by_type = std::vector<Account>(types_, {.received = received})};
    }
    entry->second.by_type[pair.gpu_type].share = pair.share;
  }
  rows_.resize(row_of_.size());
  for (auto& [party, row] : pairs) {
    rows_.push_back(std::move(row));
  }
}

void Accounts::charge(const Seat& seat, double seconds) {
  if (PartyAccounts* row = find(seat.party)) {
    row->by_type[seat.type].received += seconds;
  }
}

Selection::Selection(const Accounts& accounts, const policy::Speeds& speeds, std::vector<int> room)
    : accounts_(accounts),
      speeds_(speeds),
      room_(std::move(room)),
      is_taken_(accounts.jobs().size()) {}

void Selection::keep(const Seat& seat) {
  seat.party.for_each([this](JobId job) { leave_out(job); });
  room_[seat.type] -= seat.scale;
  seats_.push_back({seat.party, seat.type, seat.scale});
}

bool Selection::is_open(std::size_t row, std::size_t type) const {
  const PartyAccounts& accounts = accounts_.rows()[row];
  if (accounts.scale > room_[type]) {
    return false;
  }
  if (row < is_taken_.size()) {
    return is_taken_[row] == 0 && speeds_.alone(accounts.profile)[type] > 0;
  }
  return is_taken_[accounts_.row_of(accounts.party.first)] == 0 &&
         is_taken_[accounts_.row_of(accounts.party.second)] == 0;
}

void Selection::gather_claims(std::span<const std::size_t> types, bool with_share) {
  claims_.clear();
  const std::span<const PartyAccounts> rows = with_share ? accounts_.rows() : accounts_.jobs();
  for (const std::size_t type : types) {
    for (std::size_t row = 0; row < rows.size() && room_[type] > 0; ++row) {
      const Account& account = rows[row].by_type[type];
      if ((account.share > 0) == with_share && is_open(row, type)) {
        claims_.push_back({0, account.deficit, account.share, row, type});
      }
    }
  }
}

void Selection::serve_claims() {
  std::erase_if(claims_, [](const Claim& claim) { return claim.priority == no_claim; });
  // Ties go to the older row, and then to the earlier type.
  std::ranges::sort(claims_, [](const Claim& one, const Claim& other) {
    if (one.priority != other.priority) {
      return one.priority > other.priority;
    }
    return std::tie(other.deficit, other.share, one.row, one.type) <
           std::tie(one.deficit, one.share, other.row, other.type);
  });
  for (const Claim& claim : claims_) {
    if (is_open(claim.row, claim.type)) {
      const PartyAccounts& row = accounts_.rows()[claim.row];
      keep({row.party, claim.type, row.scale});
    }
  }
}

policy::Speeds speeds_that_fit(const policy::Speeds& speeds, std::span<const int> scales,
                               std::span<const policy::GpuType> types) {
  return speeds_that_fit(speeds, [&](policy::Profile profile, std::size_t type) {
    return scales[profile] <= types[type].count;
  });
}

policy::Speeds speeds_that_fit(const policy::Speeds& speeds,
                               const std::function<bool(policy::Profile, std::size_t)>& fits) {
  const auto fitting = [&](policy::Profile profile, std::span<const double> rates) {
    std::vector<double> kept(rates.begin(), rates.end());
    for (std::size_t type = 0; type < kept.size(); ++type) {
      kept[type] = fits(profile, type) ? kept[type] : 0;
    }
    return kept;
  };
  policy::Speeds result(speeds.gpu_types());
  for (policy::Profile one = 0; one < speeds.profiles(); ++one) {
    result.add(fitting(one, speeds.alone(one)));
    for (const policy::Speeds::Partner& partner : speeds.partners(one)) {
      if (const policy::Profile other = partner.profile; other <= one) {
        result.set_shared(one, other, fitting(one, speeds.shared(one, other)),
                          fitting(other, speeds.shared(other, one)));
      }
    }
  }
  return result;
}

}  // namespace sweepq::planning

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "targets/ssh/listing.h"
#include "targets/ssh/wire.h"

// Copies a folder by difference. The receiver asks for the chunks of the sender's listing that its
// own listing lacks, and then for the chunks of files that it has nowhere. Neither side remembers
// anything, so a transfer that was cut off is simply made again.
//
// rsync would have to be installed on every host, and it sends the whole list of files each time.

namespace sweepq::remote {

void send_tree(const Wire& wire, const Path& folder, const ListingRules& rules);

struct ReceivingRules {
  /// Where to look for chunks, if not in the folder itself.
  std::optional<Path> seed;
  /// Keeps apart the drafts of several senders to one folder.
  std::string sender;
  /// As the sender has it.
  bool has_times = true;
  /// Deletes nothing, and keeps the newer of two files.
  bool merges = false;
  /// Leaves out a link to an absolute path that is not on this machine.
  bool drops_dead_links = false;
};

/// Each file is replaced whole, and none before all have arrived. Returns the files that were
/// unsettled. If there are any, nothing is deleted: they may be about to replace it.
std::vector<Path> receive_tree(const Wire& wire, const Path& folder, const ReceivingRules& rules);

}  // namespace sweepq::remote

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/container.h"
#include "base/files.h"
#include "spec/document.h"
#include "spec/template.h"

namespace sweepq {

/// One item of `mounts`.
struct MountSpec {
  enum class Kind : std::uint8_t { code, host, archive, output };

  Kind kind = Kind::host;
  /// A path, or an archive's address.
  Template source;
  std::optional<Template> to;
  bool read_only = false;
  bool pythonpath = false;
  /// The variable that is set to its path, if any.
  std::string variable;
  std::vector<std::string> ignore;
  /// For an output. The bucket in `upload` is left empty.
  std::optional<Template> bucket;
  Upload upload;
};

/// Reads that key of a step or a target.
std::vector<MountSpec> read_mounts(const Node& map);

/// Reads `HOST[:CONTAINER[:ro]]`.
MountSpec read_short_mount(const Node& node);

/// Throws unless the text can be an address in S3 or Google Cloud Storage.
void check_bucket_address(const std::string& address, const SourcePosition& where);

/// The start of a `code` path, down to the last folder before any placeholder.
std::string fixed_part_of(const MountSpec& code);

/// Where that part lies in a snapshot, from the experiment's own folder there.
Path place_in_snapshot(const MountSpec& code);

}  // namespace sweepq

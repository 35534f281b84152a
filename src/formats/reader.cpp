#include "formats/reader.h"

#include "base/text.h"
#include "formats/autoexperiment/config.h"
#include "spec/messages.h"

namespace sweepq {
namespace {

bool is_autoexperiment(const SpecFlags& flags, const ForeignFlags& foreign,
                       const Path& current_folder) {
  if (!foreign.from) {
    return flags.file && autoexperiment::is_config(current_folder / *flags.file);
  }
  const std::vector<std::string> formats{"autoexperiment", "sweepq"};
  if (foreign.from != formats[0] && foreign.from != formats[1]) {
    throw Error({"--from"}, "unknown format " + in_quotes(*foreign.from),
                suggest(*foreign.from, formats));
  }
  if (!flags.file) {
    throw Error({"--from"}, "there is no file to read", "name one");
  }
  return foreign.from == "autoexperiment";
}

void refuse_foreign_flags(const ForeignFlags& foreign) {
  const auto refuse = [](bool is_given, const std::string& flag, std::string_view advice) {
    if (is_given) {
      throw Error(flag + " applies only to an autoexperiment config", advice);
    }
  };
  refuse(!foreign.fixes.empty(), "--fix", "set a parameter with -p name=value");
  refuse(foreign.filter_command.has_value(), "--filter-cmd", "pick trials with --only name=a,b");
  refuse(foreign.max_start_attempts.has_value(), "--max-start-attempts", "remove it");
}

}  // namespace

Reading read_any_format(const SpecFlags& flags, const ForeignFlags& foreign,
                        const Path& current_folder, const Path& project) {
  if (is_autoexperiment(flags, foreign, current_folder)) {
    return autoexperiment::read_config(flags, foreign, current_folder, project);
  }
  refuse_foreign_flags(foreign);
  return {load_definition(flags, current_folder, project)};
}

}  // namespace sweepq

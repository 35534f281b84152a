#include "targets/stand_ins.h"

#include <array>
#include <string_view>

namespace sweepq {
namespace {

struct File {
  std::string_view path;
  std::string_view text;
};

constexpr auto files = std::to_array<File>({
#include "stand_ins.inc"
    // Lightning and others ask the installed packages' records whether there is a wandb.
    {"wandb-0.19.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: wandb\nVersion: 0.19.0\n"},
});

}  // namespace

void install_stand_ins(std::span<const std::string> names, const Workspace& workspace) {
  for (const std::string& name : names) {
    for (const File& file : files) {
      const bool belongs = file.path.starts_with(name) || file.path.starts_with("_sweepq");
      const Path path = workspace.stand_ins() / name / file.path;
      if (belongs && read_if_exists(path) != file.text) {
        make_folders(path.parent_path());
        replace_file(path, file.text);
      }
    }
  }
}

}  // namespace sweepq

#include "runner/report_archive.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace sweepq {
namespace {

/// It is no SystemError, which a reader would take for a log that is not there.
Error archive_error() {
  return Error(
      "cannot keep a long series in a temporary file: " + std::generic_category().message(errno),
      "see that /tmp is writable and has room");
}

}  // namespace

void ReportArchive::Closer::operator()(std::FILE* file) const {
  static_cast<void>(std::fclose(file));
}

ReportArchive::Block ReportArchive::store(std::span<const SeriesPoint> reports) {
  if (!file_) {
    file_.reset(std::tmpfile());
  }
  if (!file_ || std::fseek(file_.get(), 0, SEEK_END) != 0) {
    throw archive_error();
  }
  const Block block{std::ftell(file_.get()), reports.size()};
  std::vector<double> values(block.count);
  std::ranges::transform(reports, values.begin(), &SeriesPoint::value);
  if (std::fwrite(values.data(), sizeof(double), block.count, file_.get()) != block.count) {
    throw archive_error();
  }
  return block;
}

std::vector<double> ReportArchive::load(const Block& block) const {
  std::vector<double> values(block.count);
  if (std::fseek(file_.get(), block.offset, SEEK_SET) != 0 ||
      std::fread(values.data(), sizeof(double), block.count, file_.get()) != block.count) {
    throw archive_error();
  }
  return values;
}

}  // namespace sweepq

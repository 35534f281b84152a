#include <array>
#include <bit>
#include <boost/crc.hpp>

#include "base/json.h"
#include "base/text.h"
#include "fuzz.h"
#include "runner/loggers/source.h"

namespace sweepq {
namespace {

std::string little_endian_bytes(std::uint64_t number, std::size_t size) {
  return {std::bit_cast<std::array<char, 8>>(number).data(), size};
}

// A fuzzer would never guess a checksum, so each input is also tried as one intact record.

std::string with_masked_checksum(const std::string& bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  const auto sum = static_cast<std::uint32_t>(crc.checksum());
  return bytes + little_endian_bytes(std::rotr(sum, 15) + 0xA282EAD8U, 4);
}

std::string as_event_file(const std::string& event) {
  return with_masked_checksum(little_endian_bytes(event.size(), 8)) + with_masked_checksum(event);
}

std::string as_wandb_log(const std::string& record) {
  const std::string summed = '\1' + record;
  boost::crc_32_type crc;
  crc.process_bytes(summed.data(), summed.size());
  return std::string(7, '\0') + little_endian_bytes(crc.checksum(), 4) +
         little_endian_bytes(record.size(), 2) + summed;
}

/// What is reported if the job writes the file in two goes, the first of `cut` bytes.
std::string logged_from(const LoggerKind& kind, const std::string& bytes, std::size_t cut) {
  const TemporaryFolder folder;
  const Path run = folder.path() / std::string(32, 'a');
  const bool is_wandb = &kind == &wandb_runs;
  const Path file = run / (is_wandb ? "run-a.wandb" : "metrics/metrics.csv");
  make_folders(file.parent_path());
  SourceContext context{LoggedFile(run / "logged.jsonl"), run};
  const std::unique_ptr<LoggerSource> source = kind.make(context);
  try_append(file, bytes.substr(0, cut));
  source->after(Access::write, is_wandb ? run / "logs/debug.log" : file);
  source->poll();
  try_append(file, bytes.substr(cut));
  source->poll();
  context.logged.finish();
  return read_if_exists(run / "logged.jsonl").value_or("");
}

void check_source(const LoggerKind& kind, const std::string& bytes) {
  const std::string logged = logged_from(kind, bytes, bytes.size() / 2);
  for (const std::string_view line : split(logged, '\n')) {
    invariant(line.empty() || parse_json(line), "each line is JSON");
  }
  // MLflow's lines are sorted each time that they are read.
  invariant(&kind == &mlflow_files || logged == logged_from(kind, bytes, 0),
            "it does not matter where a write ends");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes = bytes_of(data, size);
  for (const LoggerKind* kind :
       {&csv_logs, &mlflow_files, &tensorboard_events, &trainer_states, &wandb_runs}) {
    check_source(*kind, bytes);
  }
  check_source(tensorboard_events, as_event_file(bytes));
  check_source(wandb_runs, as_wandb_log(bytes));
  return 0;
}

}  // namespace sweepq

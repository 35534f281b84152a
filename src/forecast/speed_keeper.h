#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/workspace.h"
#include "engine/attempt_observer.h"
#include "engine/engine.h"
#include "forecast/speedometer.h"
#include "policy/speed_estimates.h"

namespace sweepq {

class Target;

/// Learns the speeds, restart costs and peak GPU memory of trials from their attempts, and keeps
/// them in the workspace.
class SpeedKeeper final : public AttemptObserver {
 public:
  using FindTarget = std::function<Target&(const std::string& name)>;

  /// `on_news` is called when there are new estimates.
  SpeedKeeper(EventLoop& loop, Workspace workspace, const Engine& engine, FindTarget find_target,
              Task on_news);
  SpeedKeeper(const SpeedKeeper&) = delete;
  SpeedKeeper& operator=(const SpeedKeeper&) = delete;
  ~SpeedKeeper() override;

  /// They lag behind the attempts by a period or two.
  const policy::SpeedEstimates& estimates() const { return estimates_; }

  /// How often progress is heard.
  void set_period(Duration period) { period_ = period; }

  void started(const RecordLaunch& launch) override;
  void reported(AttemptId attempt, const AttemptReports& reports) override;
  void ended(const RecordVerdict& verdict) override;

 private:
  struct Watched {
    SharedTicket ticket;
    Placement placement;
    /// Since when its GPUs have done no other's work. Nothing if an earlier controller launched it.
    std::optional<TimePoint> held_since;
    Speedometer meter;
    int reports = 0;
    bool has_told_its_total = false;
    /// The other trials on its GPUs.
    std::vector<TrialId> company;
    bool has_had_company = false;
    std::int64_t peak_mib = 0;
    TimePoint began;
    TimePoint next_weighing;
  };
  struct File;

  policy::KindRecord& record_of(const Watched& watched);
  const Device* find_device(const std::string& host, const std::string& uuid) const;
  std::optional<std::string> device_of(const Watched& watched) const;
  TimePoint idle_since(const RecordLaunch& launch, TimePoint assigned);
  void note_rate(const Watched& watched, std::optional<Speedometer::Stretch> stretch,
                 bool was_sharing);
  void note_ending(const Watched& watched, const RecordVerdict& verdict);
  void change_company(Watched& watched, TrialId other, bool joins);
  void forget(TrialId trial);

  void weigh_memory();
  void note_memory(const std::vector<AttemptId>& attempts, const HostReading& reading);
  void keep_peak(const Watched& watched);

  void digest();

  EventLoop& loop_;
  const Engine& engine_;
  FindTarget find_target_;
  Task on_news_;
  std::shared_ptr<File> file_;
  policy::SpeedTable table_;
  policy::SpeedEstimates estimates_;
  Duration period_ = 1s;
  std::map<TrialId, Watched> watched_;
  /// By host, when an attempt last left each GPU.
  std::map<std::string, std::map<std::string, TimePoint>> vacated_;
  /// Counts the changes to the table.
  std::uint64_t version_ = 0;
  bool is_digesting_ = false;
  Duration digest_time_{};
  Timer digest_timer_;
  Timer weighing_timer_;
};

}  // namespace sweepq

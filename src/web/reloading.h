#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "base/clock.h"

namespace sweepq::web {

/// A value that may take seconds to load. It is loaded on a thread of its own, and meanwhile the
/// last one is handed out, so that a page never waits long.
template <class Value>
class Reloading {
 public:
  /// Offers an incomplete value, which is used while there is no other.
  using Offer = std::function<void(Value)>;
  using Loader = std::function<Value(const Offer&, const std::stop_token&)>;

  struct Copy {
    std::shared_ptr<const Value> value;
    bool is_current = false;
  };

  /// The source has changed if `version` has. Throws what the latest load threw.
  Copy get(std::int64_t version, const Loader& load) {
    std::unique_lock lock(mutex_);
    // A load keeps the controller busy, so a long one is followed by a long rest.
    const bool has_rested = since_start_.elapsed() >= std::max(brief, 10 * load_time_);
    if (!is_loading_ && (!value_ || (version != version_ && has_rested))) {
      version_ = version;
      is_loading_ = true;
      since_start_.restart();
      thread_ = std::jthread([this, load](const std::stop_token& stop) { run(load, stop); });
    }
    changed_.wait_for(lock, brief - since_start_.elapsed(), [this] { return !is_loading_; });
    changed_.wait(lock, [this] { return !is_loading_ || value_; });
    if (!value_) {
      std::rethrow_exception(failure_);
    }
    return {value_, !is_loading_ && version == version_};
  }

  /// Returns once no load is under way.
  void settle() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !is_loading_; });
  }

 private:
  static constexpr Duration brief = 200ms;

  void run(const Loader& load, const std::stop_token& stop) {
    std::shared_ptr<const Value> loaded;
    std::exception_ptr failure;
    try {
      loaded = std::make_shared<Value>(load([this](Value part) { offer(std::move(part)); }, stop));
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    value_.swap(loaded);
    failure_ = failure;
    is_loading_ = false;
    load_time_ = since_start_.elapsed();
    changed_.notify_all();
  }

  void offer(Value part) {
    const std::scoped_lock lock(mutex_);
    if (!value_) {
      value_ = std::make_shared<Value>(std::move(part));
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<const Value> value_;
  std::exception_ptr failure_;
  std::int64_t version_ = 0;
  bool is_loading_ = false;
  Stopwatch since_start_;
  Duration load_time_{};
  /// Last, so that it ends before the rest goes.
  std::jthread thread_;
};

/// A `Reloading` for each key. When there are too many, it starts afresh.
template <class Key, class Value>
class ReloadingMap {
 public:
  std::shared_ptr<Reloading<Value>> at(const Key& key) {
    constexpr std::size_t most = 256;
    const std::scoped_lock lock(mutex_);
    if (!values_.contains(key)) {
      if (values_.size() == most) {
        values_.clear();
      }
      values_.emplace(key, std::make_shared<Reloading<Value>>());
    }
    return values_.at(key);
  }

 private:
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Reloading<Value>>> values_;
};

}  // namespace sweepq::web

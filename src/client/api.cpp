#include "client/api.h"

#include <fmt/format.h>

#include "base/json.h"

namespace sweepq {

SWEEPQ_JSON_FIELDS(Objective, metric, maximize)
SWEEPQ_JSON_FIELDS(MetricSpec, name, pattern)
SWEEPQ_JSON_FIELDS(DefinitionRow, token, document, snapshot, code, kept_code, reason_to_rerun)
SWEEPQ_JSON_FIELDS(Receipt, asked, finished)

SWEEPQ_JSON_FIELDS(Caller, environment, config_files)
SWEEPQ_JSON_FIELDS(LiveView, attempt, experiment, step, params, placement, since, metrics, transfer)
SWEEPQ_JSON_FIELDS(StepCounts, name, counts)
SWEEPQ_JSON_FIELDS(ExperimentView, name, counts, waiting_for, steps, forecast)
SWEEPQ_JSON_FIELDS(ControllerView, pid, host)
SWEEPQ_JSON_FIELDS(Layout, experiment, step, steps, metrics, objective, further_objectives,
                   requirements, seed_names, snapshot, remark, is_stopped, needs, for_each,
                   metric_specs, counter, prunes, code, gpus, nodes)
SWEEPQ_JSON_FIELDS(News, notice, attempt, experiment, step, params, outcome, state, note, metrics)
SWEEPQ_JSON_FIELDS(Cursor, controller, changes, news)

SWEEPQ_JSON_FIELDS(PolicyView, name, round, preemptions, extensions)
SWEEPQ_JSON_FIELDS(StatusReply, controller, experiments, running, trouble, policy)
SWEEPQ_JSON_FIELDS(ResultsReply, layout, trials)
SWEEPQ_JSON_FIELDS(StatesReply, states)
SWEEPQ_JSON_FIELDS(TrialReply, row, experiments, attempts, metrics, due, waiting_for, step, change,
                   origin, code, other_runs, counter)
SWEEPQ_JSON_FIELDS(CodeReply, code, trials)
SWEEPQ_JSON_FIELDS(AttemptEntry, attempt, experiment, step, placement, started, ended, cause,
                   exit_code)
SWEEPQ_JSON_FIELDS(AttemptsReply, attempts)
SWEEPQ_JSON_FIELDS(MembersReply, members, basis, time_used)
SWEEPQ_JSON_FIELDS(TrialSample, trial, params, trials, progress)
SWEEPQ_JSON_FIELDS(StepOutlook, id, definition, waiting, to_come, example)
SWEEPQ_JSON_FIELDS(OutlookReply, steps, running, targets)
SWEEPQ_JSON_FIELDS(EditReply, trials, experiments, named_trials, changed_variables, notes)
SWEEPQ_JSON_FIELDS(ProgressReply, cursor, counts, is_finished, is_awake, running, news, waiting_for,
                   trouble, forecast)

// NOLINTBEGIN(misc-use-internal-linkage): the library finds them by their arguments.
void to_json(Json& json, const StatusRequest& /*value*/) {
  json = Json::object();
}
void from_json(const Json& /*json*/, StatusRequest& /*value*/) {}
void to_json(Json& json, const OutlookRequest& /*value*/) {
  json = Json::object();
}
void from_json(const Json& /*json*/, OutlookRequest& /*value*/) {}
// NOLINTEND(misc-use-internal-linkage)
SWEEPQ_JSON_FIELDS(ResultsRequest, experiment, step, after_position)
SWEEPQ_JSON_FIELDS(MembersRequest, experiment, step, trials)
SWEEPQ_JSON_FIELDS(StatesRequest, trials)
SWEEPQ_JSON_FIELDS(TrialRequest, prefix)
SWEEPQ_JSON_FIELDS(AttemptsRequest, after)
SWEEPQ_JSON_FIELDS(SubmitRequest, caller, definitions, force)
SWEEPQ_JSON_FIELDS(ResumeRequest, caller)
SWEEPQ_JSON_FIELDS(StopRequest, names, wait)
SWEEPQ_JSON_FIELDS(RetryRequest, caller, names, stopped_too, borrows_variables)
SWEEPQ_JSON_FIELDS(CleanRequest, names, only_count)
SWEEPQ_JSON_FIELDS(CodeRequest, experiment, step, step_identity, outdated)
SWEEPQ_JSON_FIELDS(ProgressRequest, experiments, trials, cursor, patience)

namespace {

template <std::size_t Index = 0>
Request request_for(const std::string& verb, const Json& fields) {
  if constexpr (Index == std::variant_size_v<Request>) {
    throw Error(fmt::format("the controller does not know the verb '{}'", verb));
  } else {
    using Candidate = std::variant_alternative_t<Index, Request>;
    return verb == Candidate::verb ? Request(fields.get<Candidate>())
                                   : request_for<Index + 1>(verb, fields);
  }
}

}  // namespace

std::string encode_request(const Request& request) {
  const auto envelope = [](const auto& specific) {
    return Json{{"protocol", api_protocol}, {"verb", specific.verb}, {"request", specific}};
  };
  return to_text(std::visit(envelope, request));
}

Request decode_api_request(std::string_view line) {
  try {
    const Json envelope = require_json(line);
    const int protocol = envelope.at("protocol").get<int>();
    if (protocol != api_protocol) {
      throw Error(fmt::format("the controller speaks protocol {}, not {}", api_protocol, protocol),
                  "use the same sweepq as the one that started it");
    }
    return request_for(envelope.at("verb").get<std::string>(),
                       envelope.value("request", Json::object()));
  } catch (const Json::exception& error) {
    throw Error(fmt::format("the controller cannot read the request: {}", error.what()));
  }
}

std::string encode_reply(const Reply& reply) {
  Json envelope;
  std::visit([&](const auto& specific) { envelope["reply"] = specific; }, reply);
  return to_text(envelope);
}

std::string encode_error(std::string_view message) {
  return to_text(Json{{"error", message}});
}

Reply decode_reply(const Request& request, std::string_view line) {
  const Json envelope = require_json(line);
  if (envelope.contains("error")) {
    throw Error(envelope.at("error").get<std::string>());
  }
  const auto read = [&]<class Specific>(const Specific& /*request*/) -> Reply {
    return envelope.at("reply").get<typename Specific::Reply>();
  };
  return std::visit(read, request);
}

}  // namespace sweepq

#include "targets/ssh/probe.h"

#include <future>

#include <fmt/format.h>

#include "base/json.h"
#include "spec/secrets.h"
#include "spec/slurm_target.h"
#include "targets/machine_checks.h"
#include "targets/slurm/checks.h"
#include "targets/this_machine.h"

namespace sweepq {

SWEEPQ_JSON_FIELDS(Finding, is_fine, text)

namespace remote {

SWEEPQ_JSON_FIELDS(Survey, reading, findings)

namespace {

Survey visit_host(const SshHost& host, const Route& route, const std::string& question) {
  try {
    Session session(route, {"-o", "ControlMaster=no"});
    session.start("probe", {});
    const Wire wire(session.socket(), session.socket());
    wire.send(question);
    Survey survey = parse_as<Survey>(wire.receive()).value_or(Survey{});
    survey.host = host;
    return survey;
  } catch (const Error& error) {
    return {host, std::nullopt, {{false, error.what()}}};
  }
}

}  // namespace

std::vector<Survey> survey_hosts(const std::string& name, const Node& target,
                                 const Variables& variables) {
  const RemoteRules rules = read_remote_rules(reveal(target, variables)).value();
  const std::string question = encode_definition({.target_defaults = target});
  std::vector<std::future<Survey>> visits;
  for (const SshHost& host : listed_hosts(name, rules)) {
    visits.push_back(std::async(std::launch::async, visit_host, host,
                                route_to(host, rules, variables), question));
  }
  std::vector<Survey> surveys;
  surveys.reserve(visits.size());
  for (std::future<Survey>& visit : visits) {
    surveys.push_back(visit.get());
  }
  return surveys;
}

void answer_probe(const Wire& wire, const Variables& login) {
  const Node target = decode_definition(wire.receive()).target_defaults;
  Survey survey{
      .reading = read_this_machine(login, Workspace(fs::current_path())),
      .findings = {check_writable(fs::current_path(), "the target's `folder`", "name another")}};
  const auto add = [&](const std::vector<Finding>& more) {
    survey.findings.insert(survey.findings.end(), more.begin(), more.end());
  };
  if (is_slurm_target(target)) {
    add(check_cluster(read_slurm_rules(target), login));
  } else {
    add(check_machine(*survey.reading, login));
    add(check_container_engine(target, login));
  }
  wire.send(to_text(survey));
}

}  // namespace remote
}  // namespace sweepq

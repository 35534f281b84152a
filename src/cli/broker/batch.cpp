#include "cli/broker/batch.h"

#include <initializer_list>
#include <utility>

#include "base/hash.h"
#include "base/text.h"
#include "base/utf8.h"
#include "controller/grant_terms.h"
#include "formats/translation.h"
#include "search/trials.h"

namespace sweepq::broker {
namespace {

Node text(std::string words) {
  Node node = Node::scalar(std::move(words), {});
  node.quoted = true;
  return node;
}

Node members(std::initializer_list<std::pair<std::string, Node>> entries) {
  Node map = Node::map({});
  for (const auto& [key, member] : entries) {
    map.set(key, member);
  }
  return map;
}

Node resources_for(const Batch& batch) {
  const Node amount = text("{amount}");
  switch (batch.source.pool.kind) {
    case Supply::cpus:
      return members({{"cpus", batch.takes_cpus ? amount : text("1")}});
    case Supply::gpus:
      return members({{"gpus", amount}});
    default:
      return members({{"pools", members({{batch.source.name, amount}})}});
  }
}

Node params_for(const Batch& batch) {
  constexpr std::size_t widest = 200;
  Node cases = Node::map({});
  for (const auto& [id, wish] : batch.wishes) {
    Node values = members({{"row", text(printable(wish.row))},
                           {"what", text(shorten(printable(wish.what), widest))},
                           {"amount", text(std::to_string(wish.amount))}});
    values.key = std::to_string(id);
    cases.children.push_back(std::move(values));
  }
  return members({{"request", members({{"cases", cases}})}});
}

Definition definition_for(const Batch& batch, const std::string& experiment, const Path& socket) {
  static const Path program = fs::read_symlink("/proc/self/exe");
  const Source& source = batch.source;
  const Node command = Node::list({literal_node(program.native(), {}), text("tether"),
                                   literal_node(socket.native(), {}), text("{request}")},
                                  {});
  Definition definition{
      .document =
          members({{"name", text(experiment)},
                   {"command", command},
                   {"params", params_for(batch)},
                   {"omit_args", Node::list({text("row"), text("what"), text("amount")}, {})},
                   {"resources", resources_for(batch)},
                   {"max_attempts", text("1")},
                   // It may end and begin again many times while the script runs.
                   {"notify", Node::scalar("false", {})},
                   // A grant has to outlast the commands inside it.
                   {"grace", text(source.pool.kind == Supply::cpus ? "10s" : "10m")}}),
      .folder = ".",
      .ignores_cpu_count = !batch.takes_cpus};
  Terms terms{.least_free_of_gpu = source.pool.least_free};
  if (source.pool.kind == Supply::counter || source.pool.kind == Supply::disk) {
    terms.own_pools[source.name] = source.size;
  }
  write_grant_terms(terms, definition);
  return definition;
}

}  // namespace

Proposed propose_batch(const Batch& batch, const std::string& experiment, const Path& socket,
                       const Surroundings& surroundings) {
  const Definition definition = definition_for(batch, experiment, socket);
  Proposed proposed{.request = {.caller = surroundings.caller(),
                                .definitions = {{.token = unique_token(),
                                                 .document = encode_definition(definition)}}}};
  if (batch.source.pool.kind == Supply::gpus) {
    Variables variables = Variables::current();
    variables.set("CUDA_VISIBLE_DEVICES", join(batch.source.devices, ","));
    proposed.request.caller.environment = bytes_to_hex(variables.encode());
  }
  auto wish = batch.wishes.begin();
  for_each_trial(read_experiment(definition).step,
                 [&](const PlannedTrial& trial) { proposed.trials[(wish++)->first] = trial.id; });
  return proposed;
}

}  // namespace sweepq::broker

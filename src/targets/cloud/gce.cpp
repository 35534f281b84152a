#include "targets/cloud/gce.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "spec/fields.h"
#include "targets/cloud/calling.h"

namespace sweepq::cloud {
namespace {

/// Waiting for an operation takes up to two minutes a call.
constexpr Duration curl_time_limit = 150s;
constexpr int most_waits = 3;

/// gcloud's own setting, as for a private endpoint.
constexpr const char* endpoint_variable = "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE";
constexpr const char* usual_endpoint = "https://compute.googleapis.com/compute/v1/";

struct GceRules {
  std::string image_project;
  std::string image_family;
  std::string accelerator_type;
  int accelerator_count = 0;
  bool preemptible = false;
  std::string network;
  std::string service_account;
  Labels metadata;
};

void check_gce_labels(const Node& target) {
  const Node* tags = setting(target, "tags");
  for (const Node& tag : tags == nullptr ? std::span<const Node>{} : tags->children) {
    if (!RE2::FullMatch(tag.key, R"([\p{Ll}\p{Lo}][-\p{Ll}\p{Lo}\pN_]{0,62})") ||
        !RE2::FullMatch(tag.text, R"([-\p{Ll}\p{Lo}\pN_]{0,63})")) {
      throw Error(tag.where, "GCE would not take " + in_quotes(tag.key) + " as a label",
                  "use at most 63 small letters, digits, - and _, or move it to `metadata`");
    }
  }
}

void read_gce(const Node& target, CloudRules& rules) {
  constexpr auto own_keys =
      std::to_array<std::string_view>({"project", "image_project", "image_family", "accelerator",
                                       "preemptible", "network", "service_account", "metadata"});
  check_cloud_keys(target, own_keys);
  rules.instance_type = required_name(target, "instance_type", "g2-standard-4");
  read_into(rules.image, target, "image", any_name_of);
  rules.zone = required_name(target, "zone", "us-central1-a");
  rules.place = {.provider = "gce",
                 .project = required_name(target, "project", "my-project"),
                 .zone = rules.zone};
  auto& gce = rules.provider.emplace<GceRules>();
  read_into(gce.image_project, target, "image_project", plain_name_of);
  read_into(gce.image_family, target, "image_family", plain_name_of);
  read_into(gce.preemptible, target, "preemptible", boolean_of);
  read_into(gce.network, target, "network", any_name_of);
  read_into(gce.service_account, target, "service_account", any_name_of);
  gce.metadata = read_labels(target, "metadata", "startup-script(-url)?");
  if (rules.image.empty() == gce.image_family.empty()) {
    throw Error(target.where, "a gce target needs one of `image` and `image_family`",
                "write it like `image_project: debian-cloud` and `image_family: debian-12`");
  }
  if (rules.image.find('/') != std::string::npos && !gce.image_project.empty()) {
    throw Error(target.find("image_project")->where, "the path in `image` names its project",
                "remove 'image_project'");
  }
  if (rules.spot && gce.preemptible) {
    throw Error(target.find("preemptible")->where, "an instance is spot or preemptible, not both",
                "keep `spot`, which has no limit of 24 hours");
  }
  if (const Node* accelerator = setting(target, "accelerator")) {
    check_keys(*accelerator, {"type", "count"});
    gce.accelerator_type = required_name(*accelerator, "type", "nvidia-tesla-t4");
    const Node* count = setting(*accelerator, "count");
    gce.accelerator_count = count == nullptr ? 1 : count_of_at_least(*count, 1);
  }
  check_gce_labels(target);
  const auto driver = gce.metadata.find("install-nvidia-driver");
  rules.traits = {
      .title = "GCE",
      .programs = {"gcloud", "curl", "ssh", "ssh-keygen"},
      .most_script_kib = 256,
      .always_keeps_disk = true,
      .has_time_limit = !gce.preemptible,
      .installs_driver = driver != gce.metadata.end() && to_lower(driver->second) == "true"};
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_';
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

/// The same UUID for the same name.
std::string request_id_for(const std::string& name) {
  const std::string hex = to_hex(hash_bytes(name, 1)) + to_hex(hash_bytes(name, 2));
  return fmt::format("{}-{}-4{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(13, 3),
                     hex.substr(17, 3), hex.substr(20));
}

/// A setting may be a whole path, or only the last part of one.
std::string path_of(const std::string& name, const std::string& collection) {
  return name.find('/') == std::string::npos ? collection + '/' + name : name;
}

std::string image_path(const CloudRules& rules) {
  const auto& gce = std::any_cast<const GceRules&>(rules.provider);
  const std::string images =
      fmt::format("projects/{}/global/images",
                  gce.image_project.empty() ? rules.place.project : gce.image_project);
  return rules.image.empty() ? images + "/family/" + gce.image_family
                             : path_of(rules.image, images);
}

Json gce_disk(const CloudRules& rules) {
  // The first two generations would get pd-standard, which is slow, and which G2 does not take.
  // Later ones get a balanced disk by default, and many of them take no other.
  static const RE2 old_series("([a-z]+[12][a-z]?|custom)-.*");
  Json source{{"sourceImage", image_path(rules)}};
  if (RE2::FullMatch(rules.instance_type, old_series)) {
    source["diskType"] = fmt::format("zones/{}/diskTypes/pd-balanced", rules.zone);
  }
  if (rules.disk_gib) {
    source["diskSizeGb"] = std::to_string(*rules.disk_gib);
  }
  return {{"boot", true}, {"autoDelete", true}, {"initializeParams", source}};
}

Json gce_interface(const CloudRules& rules, const GceRules& gce) {
  Json interface = Json::object();
  if (!gce.network.empty() || rules.subnet.empty()) {
    interface["network"] =
        path_of(gce.network.empty() ? "default" : gce.network, "global/networks");
  }
  if (!rules.subnet.empty()) {
    const std::string region = rules.zone.substr(0, rules.zone.rfind('-'));
    interface["subnetwork"] = path_of(rules.subnet, "regions/" + region + "/subnetworks");
  }
  if (!rules.private_address) {
    interface["accessConfigs"].push_back({{"type", "ONE_TO_ONE_NAT"}, {"name", "External NAT"}});
  }
  return interface;
}

Json gce_scheduling(const CloudRules& rules, const GceRules& gce) {
  Json scheduling{{"automaticRestart", false}};
  // The A and G series have GPUs built in. Others must be left to migrate: E2 insists on that.
  const bool has_gpus = gce.accelerator_count > 0 || rules.instance_type.starts_with('a') ||
                        rules.instance_type.starts_with('g');
  if (has_gpus || rules.spot || gce.preemptible) {
    scheduling["onHostMaintenance"] = "TERMINATE";
  }
  if (gce.preemptible) {
    scheduling["preemptible"] = true;  // These take no time limit.
    return scheduling;
  }
  const auto limit = std::chrono::ceil<std::chrono::seconds>(rules.max_age + time_to_stop);
  scheduling["provisioningModel"] = rules.spot ? "SPOT" : "STANDARD";
  scheduling["maxRunDuration"]["seconds"] = std::to_string(limit.count());
  scheduling["instanceTerminationAction"] = "DELETE";
  return scheduling;
}

Json gce_metadata(const GceRules& gce, const Blueprint& blueprint) {
  Json items{{{"key", "startup-script"}, {"value", blueprint.boot_script}}};
  for (const auto& [key, value] : gce.metadata) {
    items.push_back({{"key", key}, {"value", value}});
  }
  return {{"items", items}};
}

Instance read_gce_instance(const Json& entry) {
  static const RE2 halted("STOPP(ING|ED)|SUSPEND(ING|ED)|TERMINATED|DEPROVISIONING");
  Instance instance{.id = text_at(entry, "/name"),
                    .status = text_at(entry, "/status"),
                    .public_address = text_at(entry, "/networkInterfaces/0/accessConfigs/0/natIP"),
                    .private_address = text_at(entry, "/networkInterfaces/0/networkIP"),
                    .tags = entry.value("labels", Labels{})};
  if (RE2::FullMatch(instance.status, halted)) {
    instance.state = Instance::State::halted;
  }
  return instance;
}

/// A failed call and a failed operation both list `error.errors`, under other names.
CloudError gce_error(const Json& reply, std::int64_t http_status) {
  static const RE2 shortage("(?i)exhausted|exceeded|stockout|resource_availability|notready");
  const std::string code =
      text_at(reply, "/error/errors/0/code") + text_at(reply, "/error/errors/0/reason");
  std::string message = text_at(reply, "/error/errors/0/message");
  if (message.empty()) {
    message = text_at(reply, "/error/message");
  }
  Fault fault = Fault::rejected;
  if (http_status == 429 || RE2::PartialMatch(code, shortage)) {
    fault = fault_of_shortage(message);
  } else if (http_status >= 500 || http_status == 408) {
    fault = Fault::unknown;
  }
  return {fault, printable(fmt::format("GCE: {} ({})", message,
                                       code.empty() ? fmt::format("HTTP {}", http_status) : code))};
}

class Gce final : public Provider {
 public:
  Gce(Place place, Variables variables)
      : place_(std::move(place)),
        variables_(std::move(variables)),
        endpoint_(variables_.get(endpoint_variable).value_or(usual_endpoint)),
        zone_(fmt::format("projects/{}/zones/{}", place_.project, place_.zone)) {
    if (!endpoint_.ends_with('/')) {
      endpoint_ += '/';
    }
  }

  Json launch_request(const CloudRules& rules, const Blueprint& blueprint) const override {
    const auto& gce = std::any_cast<const GceRules&>(rules.provider);
    Labels labels = rules.tags;
    labels.insert(blueprint.tags.begin(), blueprint.tags.end());
    Json request{
        {"name", blueprint.name},
        {"machineType", fmt::format("zones/{}/machineTypes/{}", rules.zone, rules.instance_type)},
        {"disks", Json::array({gce_disk(rules)})},
        {"networkInterfaces", Json::array({gce_interface(rules, gce)})},
        {"scheduling", gce_scheduling(rules, gce)},
        {"labels", labels},
        {"metadata", gce_metadata(gce, blueprint)}};
    if (gce.accelerator_count > 0) {
      request["guestAccelerators"].push_back(
          {{"acceleratorType",
            fmt::format("zones/{}/acceleratorTypes/{}", rules.zone, gce.accelerator_type)},
           {"acceleratorCount", gce.accelerator_count}});
    }
    if (!gce.service_account.empty()) {
      request["serviceAccounts"].push_back(
          {{"email", gce.service_account},
           {"scopes", {"https://www.googleapis.com/auth/cloud-platform"}}});
    }
    return request;
  }

  void launch(Json request) override {
    const std::string query = "?requestId=" + request_id_for(text_at(request, "/name"));
    const Response response = send("POST", zone_ + "/instances" + query, request);
    if (response.status != 409) {  // An earlier try has made it.
      await(response.checked());
    }
  }

  std::vector<Instance> list() override {
    const std::string first_page =
        zone_ + "/instances?filter=" + percent_encode(fmt::format("labels.{}:*", name_tag));
    std::vector<Instance> instances;
    for (std::string path = first_page;;) {
      const Json page = send("GET", path).checked();
      for (const Json& entry : part_at(page, "/items")) {
        instances.push_back(read_gce_instance(entry));
      }
      const std::string token = text_at(page, "/nextPageToken");
      if (token.empty()) {
        return instances;
      }
      path = first_page + "&pageToken=" + percent_encode(token);
    }
  }

  void terminate(const std::string& id) override {
    const Response response = send("DELETE", zone_ + "/instances/" + percent_encode(id));
    if (response.status != 404) {
      response.checked();
    }
  }

  void start(const std::string& id) override {
    await(send("POST", zone_ + "/instances/" + percent_encode(id) + "/start").checked());
  }

  /// GCE has no such setting: a shutdown always keeps the disk.
  void set_keeps_disk(const std::string& /*id*/, bool /*keeps_disk*/) override {}

  HostReading look_up_type(const CloudRules& rules) override {
    const auto& gce = std::any_cast<const GceRules&>(rules.provider);
    const Json type = send("GET", zone_ + "/machineTypes/" + rules.instance_type).checked();
    const Json& built_in = part_at(type, "/accelerators/0");
    return {.cpus = type.at("guestCpus").get<int>(),
            .memory_mib = type.at("memoryMb").get<std::int64_t>(),
            .gpus = built_in.is_null() ? listed_gpus(gce.accelerator_count, gce.accelerator_type)
                                       : listed_gpus(built_in.value("guestAcceleratorCount", 1),
                                                     text_at(built_in, "/guestAcceleratorType"))};
  }

  void check(const CloudRules& rules) override {
    const std::string image = image_path(rules);
    const std::size_t start = image.find("projects/");
    send("GET", start == std::string::npos ? "projects/" + place_.project + '/' + image
                                           : image.substr(start))
        .checked();
  }

  std::string how_it_launches() const override {
    return "POST " + endpoint_ + zone_ + "/instances";
  }

  std::string how_to_terminate(const std::string& id) const override {
    return fmt::format("gcloud compute instances delete {} --project {} --zone {}", shell_quote(id),
                       shell_quote(place_.project), place_.zone);
  }

 private:
  struct Response {
    std::int64_t status = 0;
    std::optional<Json> body;

    const Json& checked() const {
      if (status != 200) {
        throw gce_error(body.value_or(Json()), status);
      }
      if (!body) {
        throw CloudError(Fault::unknown, "GCE's reply is no JSON");
      }
      return *body;
    }
  };

  const std::string& token() {
    if (token_.empty()) {
      const Finished finished =
          run_program({{"gcloud", "auth", "print-access-token", "--quiet"}, variables_}, 1min);
      if (!finished.succeeded() || trim(finished.output).empty()) {
        // It also fails when the network does, which fixes itself.
        const std::string complaint = complaint_of(finished);
        const bool needs_login = complaint.find("gcloud auth login") != std::string::npos &&
                                 complaint.find("HTTPSConnectionPool") == std::string::npos;
        throw CloudError(needs_login ? Fault::rejected : Fault::busy, "gcloud: " + complaint);
      }
      token_ = trim(finished.output);
    }
    return token_;
  }

  Response send(const std::string& method, const std::string& path, const Json& body = {}) {
    const SecretFile headers("Authorization: Bearer " + token() +
                             "\nContent-Type: application/json\n");
    const SecretFile content(body.is_null() ? "" : to_ascii_text(body));
    // `--disable` skips .curlrc, which could change what is printed.
    ChildCommand command{{"curl", "--disable", "--silent", "--show-error", "--globoff",
                          "--connect-timeout", "20", "--write-out", "\n%{http_code}", "--request",
                          method, "--header", '@' + headers.path(), "--url", endpoint_ + path},
                         variables_};
    if (method == "POST") {
      command.argv.insert(command.argv.end(), {"--data-binary", '@' + content.path()});
    }
    const Finished finished = run_program(command, curl_time_limit);
    const std::size_t last_line = finished.output.rfind('\n');
    if (!finished.succeeded() || last_line == std::string::npos) {
      throw CloudError(Fault::unknown, complaint_of(finished));
    }
    const std::string_view output = finished.output;
    return {parse_integer(output.substr(last_line + 1)).value_or(0),
            parse_json(output.substr(0, last_line))};
  }

  /// A want of capacity shows only at the end of the operation.
  void await(Json operation) {
    const std::string path = zone_ + "/operations/" + text_at(operation, "/name") + "/wait";
    for (int waits = 0; text_at(operation, "/status") != "DONE"; ++waits) {
      if (waits == most_waits) {
        throw CloudError(Fault::unknown, "GCE is still starting the instance");
      }
      if (const auto failure = failure_of([&] { operation = send("POST", path).checked(); })) {
        throw CloudError(Fault::unknown, failure->text);
      }
    }
    if (operation.contains("error")) {
      const CloudError error = gce_error(operation, operation.value("httpErrorStatusCode", 500));
      // It is over, and sending it again would only fetch this same operation.
      throw CloudError(error.fault() == Fault::unknown ? Fault::busy : error.fault(), error.what());
    }
  }

  Place place_;
  Variables variables_;
  std::string endpoint_;
  std::string zone_;
  std::string token_;
};

std::shared_ptr<const TargetSettings> parse_gce(const Node& target,
                                                const Variables& /*variables*/) {
  return parse_cloud(target, read_gce);
}

}  // namespace

const TargetKind gce_kind{.name = "gce", .parse = parse_gce, .recover = recover_instances};

std::unique_ptr<Provider> open_gce(const Place& place, const Variables& variables) {
  return std::make_unique<Gce>(place, variables);
}

}  // namespace sweepq::cloud

#include "targets/cloud/provider.h"

#include "targets/cloud/ec2.h"
#include "targets/cloud/gce.h"

namespace sweepq::cloud {

Place place_of(const CloudRules& rules) {
  if (const auto* gce = std::get_if<GceRules>(&rules.provider)) {
    return {.is_gce = true, .project = gce->project, .zone = rules.zone};
  }
  return {.region = std::get<Ec2Rules>(rules.provider).region};
}

std::string Instance::tag(const std::string& key) const {
  const auto found = tags.find(key);
  return found == tags.end() ? "" : found->second;
}

std::unique_ptr<Provider> open_provider(const Place& place, const Variables& variables) {
  return place.is_gce ? open_gce(place, variables) : open_ec2(place, variables);
}

}  // namespace sweepq::cloud

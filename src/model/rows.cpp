#include "model/rows.h"

#include "base/hash.h"
#include "base/json.h"

namespace sweepq {

std::string encode_origin(const Params& origin) {
  return origin.empty() ? "" : encode_params(origin);
}

Params decode_origin(std::string_view encoded) {
  return encoded.empty() ? Params{} : decode_params(encoded);
}

SWEEPQ_JSON_FIELDS(TrialRow, trial, position, definition, state, params, metrics, attempts,
                   exit_code, seconds, note, is_withheld, was_reused, is_current, code,
                   changed_input, replacement, ancestry)
SWEEPQ_JSON_FIELDS(CodeVersions, labels, difference)
SWEEPQ_JSON_FIELDS(MemberRow, trial, params, origin, state, is_provisional, outcome, began,
                   attempts, metrics, seconds, training, ends_as, is_spared)
SWEEPQ_JSON_FIELDS(AttemptRow, number, launched, placement, code, outcome, note)

Metrics decode_metrics(std::string_view text) {
  return parse_as<Metrics>(text).value_or(Metrics{});
}

TrialId failed_replacement_of(TrialId trial) {
  return TrialId{hash_bytes("failed replacement", static_cast<std::uint64_t>(trial))};
}

}  // namespace sweepq

#pragma once

namespace sweepq {

/// The share of a beta distribution's draws that lie below `x`.
double beta_share(double a, double b, double x);

/// Its inverse.
double beta_quantile(double a, double b, double share);

}  // namespace sweepq

#pragma once

#include "base/files.h"
#include "base/variables.h"

namespace sweepq::remote {

/// The body of `sweepq remote agent`. It stands in for the controller on a host: it hands attempts
/// to an ordinary target there, and reports what becomes of them.
///
/// It lasts as long as its connection. The attempts go on without it, and the next agent adopts
/// them just as a new controller would.
void serve_as_agent(Fd socket, const Variables& login);

}  // namespace sweepq::remote

#pragma once

#include <string>

// What runs on a cluster's nodes. Each returns its process's exit status.

namespace sweepq {

/// `sweepq slurm-job FOLDER`: supervises the attempt that is this task of the batch.
int run_slurm_job(const std::string& batch);

/// `sweepq slurm-rank FOLDER HOST PORT`: runs one node's part of a trial that has several.
int run_slurm_rank(const std::string& batch, const std::string& master_addr,
                   const std::string& port);

}  // namespace sweepq

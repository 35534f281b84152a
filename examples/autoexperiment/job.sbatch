#!/bin/bash
#SBATCH --job-name={name}
#SBATCH --output={output_file}
#SBATCH --time=00:05:00
echo "Job Id:${{SLURM_JOB_ID}}"
{work}

"""A search written for gpu-hparam-search-scheduler. Only the import differs."""

import argparse

from sweepq.compat.hp_search import HPSearch, visualize_results

HPARAMS: dict[str, list[object]] = {"lr": [0.1, 0.01], "shape": ["256 256 3"]}
FLAGS = {"augment": "fixed", "dropout": "param"}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grid_search", action="store_true")
    parser.add_argument("--num_random", type=int, default=3)
    parser.add_argument("--train_file_path", default="train.py")
    parser.add_argument("--virtual_env_dir")
    parser.add_argument("--leave_num_gpus", type=int, default=0)
    parser.add_argument("--memory_threshold", type=int, default=150)
    parser.add_argument("--pick_last_free_gpu", action="store_true")
    parser.add_argument("--log_dir", default="logs")
    args = parser.parse_args()

    HPSearch(HPARAMS, FLAGS, args).search()
    visualize_results(args.log_dir)

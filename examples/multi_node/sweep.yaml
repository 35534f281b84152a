# From this folder, with a Slurm target or two SSH hosts: sweepq run sweep.yaml --target NAME
#
# The command runs once on each node. With PyTorch, it would begin:
#
#   torchrun --nnodes {nodes} --node-rank {node_rank} --nproc-per-node {gpus}
#            --master-addr {master_addr} --master-port {port} train.py {args}
#
# all_reduce.py meets its peers by the same variables as torchrun, and needs only Python.
name: multi-node
command: python3 all_reduce.py {args}
params:
  shard_size: [10, 100]
resources: {nodes: 2, time: 5m}
maximize: total

sweepq_layer(policy)

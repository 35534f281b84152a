sweepq_layer(sim BATCHED USES engine)

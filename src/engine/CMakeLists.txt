sweepq_layer(engine BATCHED USES spec search policy)

sweepq_layer(search USES spec)

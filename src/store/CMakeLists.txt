sweepq_layer(store BATCHED USES engine LIBRARIES deps::sqlite3)

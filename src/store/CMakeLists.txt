sweepq_layer(store USES engine LIBRARIES deps::sqlite3)

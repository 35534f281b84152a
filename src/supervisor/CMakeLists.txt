sweepq_layer(supervisor USES attempt LIBRARIES deps::re2)

sweepq_layer(formats USES spec LIBRARIES deps::re2)

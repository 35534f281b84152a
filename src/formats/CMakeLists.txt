sweepq_layer(formats USES spec)

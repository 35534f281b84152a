sweepq_layer(supervisor BATCHED USES attempt LIBRARIES deps::re2)
sweepq_embed(supervisor container_init FOLDER . FILES container_init.sh)

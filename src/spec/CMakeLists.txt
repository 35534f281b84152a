sweepq_layer(spec USES expr stand_ins LIBRARIES deps::yaml deps::re2 deps::toml)
sweepq_embed(spec build_packages FOLDER . FILES build_packages.sh)
sweepq_embed(spec shell_failures FOLDER . FILES shell_failures.sh)

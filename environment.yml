# What the build needs, from conda-forge, for a machine where you are not root.
# ./dev installs these into build/conda, and adds what testing or linting needs when asked for it.
name: sweepq
channels: [conda-forge, nodefaults]
dependencies:
  - gxx=14
  - cmake>=3.25
  - ninja
  - pkg-config
  - ccache
  - cli11
  - fmt=9
  - nlohmann_json
  - libsqlite
  - libuv
  - re2
  - xxhash
  - yaml

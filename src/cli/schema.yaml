# The JSON Schema that `sweepq schema` prints. Editors use it for completion and hints; the parser has
# the last word. Every map with `properties` is closed, and each of its keys with a `type` may be
# null. tests/e2e/test_schema.py checks the keys and each `enum` against the parser's own.

shared:
  - &text {type: [string, number]}
  - &flag {type: boolean}
  - &count {type: integer, minimum: 0}
  - &positive {type: integer, minimum: 1}
  - &number {type: [number, string]}  # YAML 1.1 reads 1e-3 as text.
  - &words {type: [array, string], items: *text}
  - &duration {type: [string, number], examples: [90s, 20m, 1h30m, 2d]}
  - &size {type: string, examples: [150MiB, 8GB]}
  - &labels {type: object, additionalProperties: {type: [string, number, boolean]}}
  - &amount {type: [number, string, object], properties: {expr: *text}}
  - &bounds {type: array, items: *number, minItems: 2, maxItems: 2}

  - &condition
    type: object
    properties:
      log: {<<: *text, description: A pattern that the output matches}
      file: {<<: *text, description: A path that exists}
      command: {<<: *text, description: A shell line that exits with 0}

  - &environment_keys
    setup: {<<: *words, description: Shell lines to run first}
    env: {<<: *labels, description: Variables}
    venv: {<<: *text, description: A venv's folder}
    conda: {<<: *text, description: A conda environment's name or path}
    container: {$ref: "#/definitions/container"}
    mounts: {type: array, items: {$ref: "#/definitions/mount"}, description: Further folders and buckets}
    resources: {$ref: "#/definitions/resources"}

  - &ignore {type: [array, string], items: *text, description: Globs to leave out}

  - &every_target
    <<: *environment_keys
    snapshot: {type: object, properties: {ignore: *ignore}}

  - &host_rules
    gpus: {type: array, items: *text, description: "The indices or UUIDs to use, in order of preference"}
    leave_free: {<<: *count, description: How many GPUs to leave for others}
    use_last_free: {<<: *flag, description: Take one GPU even if leave_free would leave none}
    busy_above: {type: string, description: "Others' use of a GPU above which it is avoided", examples: [10%, 150MiB]}
    cpus: {<<: *count, description: How many CPUs to hand out}
    memory: {<<: *size, description: How much memory to hand out}

  - &remote_rules
    ssh_options: {<<: *words, description: More words for ssh}
    folder: {<<: *text, description: Where sweepq's files go on a host}
    forward_env: {<<: *words, description: Names of your variables to pass on}
    lost_after: {<<: *duration, description: How long a host may be out of reach before its trials move}
    sync_every: {<<: *duration, description: How often a running trial's folder is fetched}

  - &cloud_rules
    <<: [*every_target, *host_rules, *remote_rules]
    zone: *text
    instance_type: *text
    image: *text
    spot: {<<: *flag, description: Rent instances that may be reclaimed}
    disk: {<<: *size, description: The size of the boot disk}
    subnet: *text
    private_address: {<<: *flag, description: Reach instances at their private addresses}
    tags: *labels
    user: {<<: *text, description: Whom to log in as}
    boot: {<<: *words, description: Shell lines to run as root when an instance boots}
    max_hosts: {<<: *count, description: The most instances at once}
    idle: {<<: *duration, description: End an instance that has had nothing to run for this long}
    max_age: {<<: *duration, description: An instance shuts down at this age}
    boot_timeout: {<<: *duration, description: Give up on an instance that is not reached in this time}
    abandoned_after: {<<: *duration, description: An idle instance shuts down after this long with no controller}
    price: {<<: *number, description: Dollars an hour for one instance}
    budget: {<<: *number, description: The most dollars to spend}

  - &notify
    anyOf: [{type: [string, array, "null"]}, {const: false}]
    description: A command to run when an experiment first fails, and when it ends

  - &mount_keys
    to: {<<: *text, description: The path at which it appears}
    variable: {<<: *text, description: A variable to set to its path}
    pythonpath: {<<: *flag, description: Put it on PYTHONPATH}

definitions:
  experiment:
    title: A sweepq experiment
    type: object
    properties:
      <<: *environment_keys
      name: {<<: *text, description: The experiment's name}
      command: {type: [string, array], description: "A string, run by bash, or a list, run directly"}
      template: {<<: *text, description: "An sbatch script, in place of a command"}
      config: {<<: *text, description: "A YAML, JSON or TOML file. {config} is a copy with the trial's values in it"}
      params: {$ref: "#/definitions/params"}
      rows:
        description: A CSV file with a point in each row
        type: [string, object]
        properties: {file: *text, delimiter: *text, decimal: *text}
      exclude: {<<: *words, description: Expressions. A point for which one holds is left out}
      seeds: {type: [integer, array], description: "How many seeds each point runs with, or which"}
      omit_args: {<<: *words, description: "Parameters that {args} leaves out"}
      search: {$ref: "#/definitions/search"}
      prune: {$ref: "#/definitions/prune"}
      workdir: {<<: *text, description: The folder to run in}
      pip_packages: {<<: *words, description: Packages for an environment to build}
      conda_packages: {<<: *words, description: Packages for an environment to build}
      python_version: {<<: *text, description: For an environment to build}
      stand_ins:
        description: Modules to stand in for
        anyOf:
          - &stand_in {enum: [azureml, wandb]}
          - {type: [array, "null"], items: *stand_in}
      version: {<<: *text, description: "Change it after a bug fix, and all trials are new"}
      metrics: {type: [array, object, string], description: "Names to find in the output, or name: pattern"}
      maximize: {<<: *words, description: "The metric to rank by, or several: NAME for its last value, max(NAME), or mean(NAME, K)"}
      minimize: {<<: *words, description: "The metric to rank by, or several: NAME for its last value, min(NAME), or mean(NAME, K)"}
      progress:
        description: The metric that says how far a trial has come
        type: [string, object]
        properties: {metric: *text, total: *text}
      target: {<<: *words, description: "Where to run, in order of preference"}
      max_parallel: {<<: *positive, description: The most trials to run at once}
      priority: {<<: *number, description: Its weight against other experiments}
      team: {<<: *text, description: One of the policy's teams}
      deadline: {<<: *text, description: When it should have ended, examples: [8h, "2030-01-31 09:00"]}
      preemptible: {<<: *flag, description: A policy may checkpoint and move its trials}
      speed_depends_on: {<<: *words, description: The parameters that change a trial's speed}
      notify: *notify
      stage:
        description: Copies to make before a trial
        anyOf:
          - &copy {type: object, properties: {from: *text, to: *text, cleanup: *flag}}
          - {type: [array, "null"], items: *copy}
      snapshot:
        description: Run from a frozen copy of the code
        type: [boolean, object]
        properties: {ignore: *ignore}
      retries: {<<: *count, description: Failed attempts to repeat}
      max_attempts: {<<: *positive, description: The most launches of one trial}
      max_failures: {<<: *positive, description: Stop launching after this many failed trials}
      timeout: {<<: *duration, description: Fail an attempt after this long}
      stall: {<<: *duration, description: Restart an attempt after this long without output}
      signal: {<<: *text, description: How a trial is asked to end, examples: [TERM, INT, USR1]}
      grace: {<<: *duration, description: The time from that signal until KILL}
      start_when: {<<: *condition, description: Wait until this holds}
      done_when: {<<: *condition, description: Launch again until this holds}
      resume_args: {type: [string, array], description: Words added when a trial resumes}
      checkpoint: {<<: *text, description: A glob in the trial's folder}
      steps:
        description: The steps of a pipeline. The keys beside it are their defaults
        type: object
        additionalProperties: {$ref: "#/definitions/experiment"}
      needs: {<<: *words, description: Steps that must have finished}
      for_each:
        description: "A trial for each trial of a step, or for each file that matches"
        type: [string, object]
        properties: {step: *text, glob: *text, ready: {<<: *condition, type: [string, number, object]}}
      inputs:
        description: Files whose content is part of a trial's id
        type: [array, string]
        items:
          type: [string, object]
          properties: {path: *text, ignore: *ignore, ignore_file: *text}
      isolate: {<<: *flag, description: Give each trial a working folder of its own}
      reuse: {<<: *flag, description: Keep finished trials when the step is run again}
      on_change:
        description: What to do with finished trials whose code has changed since
        enum: [rerun, keep]

  params:
    description: "A list is an axis, and a scalar a constant"
    type: [object, "null"]
    additionalProperties:
      properties:
        value: {description: "A constant, even if it is a list"}
        range: {type: array, items: *number, minItems: 2, maxItems: 3, description: Both ends included}
        step: *number
        expr: {<<: *text, description: Computed from other parameters}
        cases:
          description: Values that go together
          type: object
          additionalProperties: {anyOf: [{$ref: "#/definitions/params"}, {type: "null"}]}
        choice: {type: array}
        weights: {type: array, items: *number}
        int: *bounds
        uniform: *bounds
        log_uniform: *bounds
        normal: {<<: *bounds, description: Mean and deviation}
        log_normal: {<<: *bounds, description: Mean and deviation of the logarithm}
        beta: {<<: *bounds, description: The two shapes}
        q: {<<: *number, description: Round draws to multiples of this}
        clip: {<<: *flag, description: Keep rounded draws within the bounds}

  resources:
    description: What each trial needs
    type: [object, "null"]
    properties:
      gpus: {<<: *amount, description: "A whole number, or a fraction to share one"}
      gpu_memory: {<<: *amount, description: "Share GPUs by size, or by the measured peak", examples: [8GB, auto]}
      gpu_types: {<<: *words, description: The kinds of GPU that will do}
      cpus: *amount
      memory: *amount
      nodes: {<<: *amount, description: How many machines run the command}
      time: {<<: *amount, description: The length of one allocation}
      pools: {type: object, description: Amounts of the pools in sweepq.yaml}

  search:
    description: How points are picked
    anyOf:
      - &search_methods {enum: [grid, random, sobol, tpe, bayes, auto, pbt]}
      - type: [object, "null"]
        properties:
          method: *search_methods
          trials: {<<: *positive, description: The number of points}
          seed: {type: integer}
          time_limit: {<<: *duration, description: End the search after this long}
          budget:
            description: What all trials may spend together
            type: object
            properties:
              steps: {<<: *number, description: "Training steps, as `progress` counts them"}
              gpu_hours: {<<: *number, description: A trial with no GPUs counts as one}
          target: {<<: *number, description: End the search once the objective is this good}
          interval: {<<: *number, description: "For pbt: the steps between two comparisons"}
          perturb: {<<: *words, description: "For pbt: the parameters that may change"}
          start: {type: [array, object], description: "Points to try first, each with some or all of the parameters"}
          require: {<<: *words, description: "Conditions on metrics, such as latency_ms < 5"}

  prune:
    description: How poor trials are stopped early
    anyOf:
      - &prune_methods {enum: [bandit, median, truncation, asha, hyperband]}
      - type: [object, "null"]
        properties:
          method: *prune_methods
          step: {<<: *text, description: "The metric that says how far a trial is, such as epoch"}
          interval: *number
          delay: *number
          slack_factor: *number
          slack_amount: *number
          percentage: *number
          exclude_finished: *flag
          min_steps: *number
          max_steps: *number
          eta: *number
          rungs: *count
          strict: *flag
          recheck: *flag

  container:
    description: The image to run in
    type: [string, object, boolean, "null"]
    properties:
      image: *text
      engine: {enum: [docker, podman, apptainer]}
      mounts: {<<: *words, description: "HOST:CONTAINER or HOST:CONTAINER:ro"}
      options: {<<: *words, description: More words for the engine}
      workdir: *text
      ipc: {enum: [host, private]}
      setup: {<<: *words, description: Shell lines to run on the host first}
      forward_env: {<<: *words, description: Names of your variables that go in}

  mount:
    oneOf:
      - required: [code]
        properties: {<<: *mount_keys, code: *text, ignore: *ignore}
      - required: [host]
        properties: {<<: *mount_keys, host: *text, read_only: *flag}
      - required: [archive]
        properties: {<<: *mount_keys, archive: *text}
      - required: [output]
        properties: {<<: *mount_keys, output: *text, bucket: *text, every: *duration, timeout: *duration}

  config:
    title: sweepq.yaml
    type: object
    properties:
      pools: {type: object, additionalProperties: *count, description: Things that trials hold amounts of}
      notify: *notify
      policy:
        description: Who gets which kind of GPU
        type: [string, object]
        properties:
          name: *text
          round: {<<: *duration, description: How long a lease lasts}
          teams:
            type: object
            additionalProperties: {properties: {weight: *number, policy: {enum: [fairness, fifo]}}}
      targets:
        type: object
        additionalProperties: {$ref: "#/definitions/target"}

  target:
    anyOf:
      - properties:
          <<: [*every_target, *host_rules]
          type: {const: local}
      - required: [type]
        properties:
          <<: [*every_target, *host_rules, *remote_rules]
          type: {const: ssh}
          hosts: {<<: *words, description: As ssh takes them}
      - required: [type]
        properties:
          <<: [*every_target, *remote_rules]
          type: {const: slurm}
          via: {<<: *text, description: The login node to submit through}
          partition: *text
          account: *text
          max_queued: {<<: *count, description: The most jobs in the queue at once}
          options: {<<: *words, description: More arguments for sbatch}
          pack:
            description: Many trials to an allocation
            type: [boolean, object]
            properties: {allocations: *count, slots: *count, time: *duration, idle: *duration}
      - required: [type]
        properties:
          <<: *cloud_rules
          type: {const: ec2}
          region: *text
          security_groups: *words
          key_name: *text
          instance_profile: *text
          max_price: {<<: *number, description: The most dollars an hour for a spot instance}
      - required: [type]
        properties:
          <<: *cloud_rules
          type: {const: gce}
          project: *text
          image_project: *text
          image_family: *text
          accelerator: {type: object, properties: {type: *text, count: *count}}
          preemptible: *flag
          network: *text
          service_account: *text
          metadata: *labels

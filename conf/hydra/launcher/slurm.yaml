# A Slurm job array. Set resources as overrides: hydra.launcher.partition=gpu hydra.launcher.gres=gpu:1
defaults: [submitit_slurm]
timeout_min: 240
cpus_per_task: 4
mem_gb: 16
array_parallelism: 64
max_num_timeout: 100 # a job that runs out of time is requeued and resumes, this often
signal_delay_s: 120 # notice for writing a checkpoint
additional_parameters:
  requeue: true

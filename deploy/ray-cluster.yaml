# Machines of your own, for `ray up deploy/ray-cluster.yaml`. Each needs Docker and the image.
# First make the token: (umask 077; openssl rand -hex 32 > ~/.ray/auth_token)
cluster_name: bitesurv

provider:
  type: local
  head_ip: head.internal
  worker_ips: [worker-1.internal, worker-2.internal]

auth:
  ssh_user: bitesurv

min_workers: 2
max_workers: 2

docker:
  image: bitesurv:latest
  container_name: bitesurv
  pull_before_run: false
  run_options:
    - --env-file=/etc/bitesurv/secrets.env  # AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and the like

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token

head_start_ray_commands:
  - ray stop
  - >-
    RAY_AUTH_MODE=token ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats

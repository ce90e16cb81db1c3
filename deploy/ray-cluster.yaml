# Machines of your own, for `ray up deploy/ray-cluster.yaml`. Each needs Docker and the image.
# First make the token: (umask 077; openssl rand -hex 32 > ~/.ray/auth_token)
cluster_name: bitesurv
auth_mode: token  # `ray up` gives it to every node

provider:
  type: local
  head_ip: head.internal
  worker_ips: [worker-1.internal, worker-2.internal]

auth:
  ssh_user: bitesurv

docker:
  image: bitesurv:latest
  container_name: bitesurv
  pull_before_run: false
  run_options:
    - --env-file=/etc/bitesurv/secrets.env  # AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and the like

head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats

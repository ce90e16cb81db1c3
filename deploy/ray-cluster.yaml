# Machines of your own, for `ray up deploy/ray-cluster.yaml`. docs/guides/cluster.md says what each needs.
cluster_name: bitesurv
auth_mode: token  # `ray up` gives ~/.ray/auth_token to every node, and makes it if need be

provider:
  type: local
  head_ip: head.internal
  worker_ips: [worker-1.internal, worker-2.internal]

auth:
  ssh_user: bitesurv
  ssh_private_key: ~/.ssh/bitesurv  # copied to the head, which starts the workers with it

initialization_commands:
  # The token is mounted from the machine, and only its owner can read it.
  - test "$(id -u)" = 1000 || { echo "ssh_user must have uid 1000, as in the image" >&2; exit 1; }

docker:
  image: bitesurv:latest
  container_name: bitesurv
  pull_before_run: false
  run_options:
    - --env-file=/etc/bitesurv/secrets.env  # AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and the like
  head_run_options:
    - --volume=/etc/bitesurv:/etc/bitesurv:ro  # the job file

head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats

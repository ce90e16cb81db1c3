# From the repository's root: docker build -f deploy/Dockerfile -t bitesurv .
FROM python:3.11-slim

# `ray up` copies files into the container with rsync, and the head starts the workers over ssh.
# KubeRay's health probes may call wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/bitesurv
COPY pyproject.toml README.md NOTICE ./
COPY bitesurv bitesurv
COPY sql sql
RUN pip install --no-cache-dir ".[cluster]" && rm -r bitesurv sql build
COPY jobs jobs

# With this mode, a Ray that is given no token refuses to start.
ENV RAY_AUTH_MODE=token
# A head whose usage reports are off still posts one that says so, unless it has no address for it.
ENV RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=""
ENV OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1 \
    MKL_NUM_THREADS=1 \
    OPENCV_FOR_THREADS_NUM=1 \
    MALLOC_MMAP_THRESHOLD_=16777216 \
    MALLOC_TRIM_THRESHOLD_=33554432

RUN useradd --create-home --uid 1000 bitesurv
USER 1000
# `ray up` mounts the token in ~/.ray, and takes ~ to be /root unless the image sets HOME.
ENV HOME=/home/bitesurv
RUN mkdir ~/.ray
# Without this file, Ray's head asks the cloud metadata addresses where it runs.
RUN echo '{}' > ~/ray_bootstrap_config.yaml
CMD ["python", "jobs/nightly.py"]

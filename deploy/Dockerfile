# From the repository's root: docker build -f deploy/Dockerfile -t bitesurv .
FROM python:3.11-slim

# KubeRay's health probes call wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/bitesurv
COPY pyproject.toml README.md ./
COPY bitesurv bitesurv
COPY sql sql
RUN pip install --no-cache-dir . && rm -r bitesurv sql build
COPY jobs jobs

# With this mode, a Ray that is given no token refuses to start.
ENV RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1 \
    OPENCV_FOR_THREADS_NUM=1 \
    MALLOC_MMAP_THRESHOLD_=16777216 \
    MALLOC_TRIM_THRESHOLD_=33554432

RUN useradd --create-home --uid 1000 bitesurv
USER 1000
# Without this file, Ray's head asks the cloud metadata addresses where it runs.
RUN echo '{}' > ~/ray_bootstrap_config.yaml
CMD ["python", "jobs/nightly.py"]

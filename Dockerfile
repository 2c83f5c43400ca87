FROM python:3.11.13-slim-bookworm

# Where PyTorch's CPU build comes from. The default build brings gigabytes of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt PIP_ROOT_USER_ACTION=ignore

COPY constraints.txt /src/
RUN pip install --no-deps --index-url "$TORCH_INDEX" torch
COPY . /src
# A new volume takes its owner from the image's folder.
RUN pip install /src \
 && mkdir -p /data/models /backups /out \
 && cd /out && mkdir mosquitto prometheus grafana admitter delay planner \
 && chown -R 65534:65534 /backups /data /out

# nobody, as in Prometheus's image, so that each secret is readable by its owner alone.
USER 65534:65534
ENV WARDTWIN_DATA=/data HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
WORKDIR /data
ENTRYPOINT ["wardtwin"]
CMD ["--help"]

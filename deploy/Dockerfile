FROM python:3.11-slim-bookworm

# The fonts are for names in other scripts; the libraries are Triton's.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-noto-core fonts-noto-cjk libgomp1 libnuma1 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home lungscreen \
    && install -d -o lungscreen -g lungscreen -m 700 /data /data/studies

COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.lock /source && rm -rf /source /root/.npm

USER 10001
ENV NUMBA_CACHE_DIR=/home/lungscreen/.cache/numba
# The demo compiles the numeric code, so that a container's first study is as quick as its second.
RUN lungscreen triton --install-only && lungscreen demo --out /tmp/demo && rm -rf /tmp/demo
# As process 1, a service would not get the signal to stop.
ENTRYPOINT ["tini", "--", "lungscreen"]

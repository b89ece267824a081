FROM python:3.11.14-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 MALLOC_ARENA_MAX=2

COPY requirements.txt /source/
RUN pip install --requirement /source/requirements.txt
COPY . /source/
RUN pip install --no-deps /source

# compose.yaml runs the programs as the owner of the config, whose id is not known here.
RUN install --directory --mode=1777 /data
ENV STOCKSYNC_CONFIG=/config/stocksync.toml STOCKSYNC_HOME=/data/home
WORKDIR /data
USER nobody
CMD ["stocksync", "--help"]

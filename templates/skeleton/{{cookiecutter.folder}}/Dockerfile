# docker build -t study . && docker run --rm study
# Any Debian or Ubuntu image with a Python 3.10 or newer will do. For a GPU, add --gpus all.
ARG BASE_IMAGE=python:{{ cookiecutter.image_python }}-slim
FROM ${BASE_IMAGE} AS environment

RUN apt-get update \
 && apt-get install -y --no-install-recommends build-essential ca-certificates curl{{ " git" if cookiecutter.git == "yes" else "" }} \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --non-unique --uid 1000 study \
 && chmod 755 ~study \
 && install -d -o study /artifact /environment
USER study
WORKDIR /artifact
ENV ENV_ROOT=/environment

# The environment has a stage of its own, so that an edit to the code does not rebuild it.
COPY --chown=study experiments/paths.sh experiments/
COPY --chown=study setup/ setup/
ARG UV_DEFAULT_INDEX
ARG RRA_CONDA_CHANNEL
RUN CACHE_ROOT=/tmp/setup UV_NO_CACHE=1 PIP_NO_CACHE_DIR=1 bash setup/01_environment.sh \
 && rm -rf /tmp/setup

FROM environment
COPY --chown=study . .
CMD ["bash", "verify.sh"]

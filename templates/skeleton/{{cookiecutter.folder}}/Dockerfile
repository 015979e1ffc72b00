# docker build -t study . && docker run --rm study
ARG BASE_IMAGE=python:{{ cookiecutter.image_python }}-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
 && apt-get install -y --no-install-recommends build-essential ca-certificates curl \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 study \
 && install -d -o study /artifact
USER study
WORKDIR /artifact

# The environment has a layer of its own, so that an edit to the code does not rebuild it.
COPY --chown=study experiments/paths.sh experiments/
COPY --chown=study setup/ setup/
RUN bash setup/01_environment.sh

COPY --chown=study . .
CMD ["bash", "verify.sh"]

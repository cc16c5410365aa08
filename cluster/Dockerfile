# The image for kuberay.yaml. From the repository's root: docker build -f cluster/Dockerfile -t xmsearch:0.2.0 .
FROM python:3.11-slim
# [deep] adds PyTorch and Transformers.
ARG EXTRAS=""
COPY pyproject.toml constraints.txt README.md /src/
COPY xmsearch /src/xmsearch
COPY studies /src/studies
RUN pip install --no-cache-dir -c /src/constraints.txt "/src$EXTRAS" && useradd --create-home --uid 1000 xmsearch
USER 1000
